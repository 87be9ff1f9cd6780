from typing import Annotated

import typer

from scenekb.cli.commands.edit import parse_attributes
from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable

app = typer.Typer()


@app.command()
def objects(
    map_name: MapOption,
    name: Annotated[str | None, typer.Option(help="Only those with this name.")] = None,
    where: Annotated[list[str] | None, typer.Option(metavar="ATTRIBUTE=VALUE", help="Only those with this.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List objects with their names and attributes: scenekb objects --where owner=Ana --map lab"""
    found = connect().map(map_name).objects(name, parse_attributes(where or []))
    if as_json:
        return emit(found)
    for thing in found:
        said = [f"{field}={value}" for field, value in thing.get("attributes", {}).items()]
        named = [repr(thing["name"])] if "name" in thing else []
        carried = [f"held by {thing['carried_by']}"] if "carried_by" in thing else []
        typer.echo(printable("  ".join([thing["id"], thing["label"], *named, *carried, *said])))
    return None
