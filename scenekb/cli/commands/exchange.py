from pathlib import Path
from typing import Annotated

import typer

from scenekb.cli.session import MapOption, connect, emit, say

app = typer.Typer()


@app.command("import")
def import_file(path: Annotated[Path, typer.Argument(help="Objects JSON.")], map_name: MapOption) -> None:
    """Bring objects into a map, creating it if it is new."""
    from scenekb.sources.text import read_text

    body = read_text(path).encode()
    result = (
        connect().map(map_name).request("POST", "objects", content=body, headers={"Content-Type": "application/json"})
    )
    say(f"Imported {result['objects']} objects into map {map_name!r}.")


@app.command()
def export(map_name: MapOption) -> None:
    """Print a map's graph as JSON."""
    emit(connect().map(map_name).export())
