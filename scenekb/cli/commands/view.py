from typing import TYPE_CHECKING, Annotated

import typer

from scenekb.cli.session import connect, say

if TYPE_CHECKING:
    from scenekb.client import Client

app = typer.Typer()


@app.command()
def view(
    map_name: Annotated[str | None, typer.Option("--map", "-m", help="The map to open.", envvar="SCENEKB_MAP")] = None,
) -> None:
    """Print a link that opens the viewer and signs in. It works once, within ten minutes."""
    with connect() as client:
        if map_name is not None:
            client.map(map_name).summary()
        typer.echo(client.viewer_link(map_name))


def offer_viewer(client: "Client", map_name: str | None = None) -> None:
    say(f"Open the viewer at {client.viewer_link(map_name)}")
    say("The link signs in once, within ten minutes. `scenekb view` gives another.")
