"""What the commands share: the service, common options, and the two output streams."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenekb.errors import InvalidInput

if TYPE_CHECKING:
    from scenekb.client import Client

MapOption = Annotated[str, typer.Option("--map", "-m", help="The map's name.", envvar="SCENEKB_MAP")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def say(message: str) -> None:
    """Progress and messages go to standard error, so that standard output holds only results."""
    typer.echo(message, err=True)


def emit(result: Any) -> None:
    """One line of JSON."""
    sys.stdout.write(json.dumps(result) + "\n")
    sys.stdout.flush()


def printable(text: str) -> str:
    """Keeps a label from steering the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def connect() -> "Client":
    """The service that the settings name, or else the local one, started if need be."""
    from scenekb.client import Client
    from scenekb.services import daemon
    from scenekb.settings import load_settings

    settings = load_settings()
    if settings.url:
        if not settings.token:
            raise InvalidInput("SCENEKB_URL is set, so SCENEKB_TOKEN must be set to a token for that service.")
        return Client(settings.url, settings.token.get_secret_value())
    address = daemon.address(settings)
    if address is None:
        say("Starting the local service; `scenekb down` stops it.")
        address = daemon.start(settings, say)
    return Client(address.url, address.token)
