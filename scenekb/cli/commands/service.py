"""Run the service."""

import signal
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from scenekb.cli.commands.view import offer_viewer
from scenekb.cli.session import JsonOption, connect, emit, say
from scenekb.errors import Unavailable

app = typer.Typer()

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@app.command()
def up() -> None:
    """Start the local service in the background, and return when it is ready."""
    from scenekb.client import Client
    from scenekb.services import daemon
    from scenekb.settings import load_settings

    address = daemon.start(load_settings(), say)
    typer.echo(f"The service and its viewer are running at {address.url}")
    with Client(address.url, address.token) as client, suppress(Unavailable):  # it runs, even with a database down
        offer_viewer(client)


@app.command()
def down() -> None:
    """Stop the local service and its databases. Maps are kept."""
    from scenekb.services import daemon
    from scenekb.settings import load_settings

    typer.echo("The service has stopped." if daemon.stop(load_settings()) else "The service is not running.")


@app.command()
def status(
    as_json: JsonOption = False,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 unless both databases answer it.")] = False,
) -> None:
    """Report on the service, without starting it."""
    report = _report()
    if as_json:
        emit(report)
    else:
        for name, value in report.items():
            typer.echo(f"{name}: {value}")
    if check and not (report.get("postgres") and report.get("neo4j")):
        raise typer.Exit(1)


@app.command()
def serve() -> None:
    """Run the service in the foreground, until Ctrl-C or SIGTERM."""
    from scenekb.services.logs import log_to
    from scenekb.settings import load_settings

    log_to(sys.stderr)
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:  # respects nohup
            signal.signal(number, _leave)

    from scenekb.api import server

    server.serve(load_settings())


def _leave(*_: object) -> None:
    """Unwind, so that the databases are stopped. Only a second Ctrl-C cuts that short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL if number == signal.SIGINT else signal.SIG_IGN)
    sys.exit(0)


def _report() -> dict[str, Any]:
    from scenekb.services.presence import presence
    from scenekb.settings import load_settings

    settings = load_settings()
    local: dict[str, Any] = {}
    if not settings.url:
        service = presence(settings.home)
        local = {"home": str(settings.home), "pid": service.pid} if service else {"home": str(settings.home)}
        if not service or not service.address:
            return {"service": "starting or stopping" if service else "not running", **local}
    with connect() as client:
        return {"service": "running", "url": client.url, **local, **client.status()}
