from typing import Annotated

import typer

from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say
from scenekb.errors import InvalidInput

app = typer.Typer()


@app.command()
def inspect(
    map_name: MapOption,
    phrase: Annotated[str | None, typer.Argument(help="The name of a thing to look for.")] = None,
    at: Annotated[str | None, typer.Option(metavar="ID", help="The object or vicinity to look at.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Take a slow second look at stored pictures: scenekb inspect "open book" --map home"""
    if not (phrase or at):
        raise InvalidInput("Say what to look for, or give an object's or a vicinity's id with --at.")
    scene = connect().map(map_name)
    say(
        "Looking." if phrase else "Looking. This can take a minute, and the first time it downloads a captioner (1 GB)."
    )
    seen = scene.post("inspect", {"id": at, "phrase": phrase})
    if as_json:
        return emit(seen)
    typer.echo(printable(seen["text"]))
    for caption in seen["captions"]:
        doubt = "" if caption["label"] else " (not borne out)"
        typer.echo(printable(f"  {caption['id']} is captioned “{caption['text']}”{doubt}"))
    return None
