"""The `scenekb` command."""

import sys

import typer

from scenekb.cli import commands
from scenekb.cli.session import say
from scenekb.discovery import modules_of
from scenekb.errors import ScenekbError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="The lasting memory of a robot fleet: posed RGB-D in, a queryable 3D scene graph out.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in modules_of(commands):
        app.add_typer(module.app)
    return app


def main() -> None:
    try:
        build_app()(prog_name="scenekb")
    except (ScenekbError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
