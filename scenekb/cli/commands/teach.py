from pathlib import Path
from typing import Annotated

import typer

from scenekb.cli.picture_file import picture_bytes
from scenekb.cli.session import JsonOption, MapOption, connect, emit, printable, say
from scenekb.errors import InvalidInput

app = typer.Typer()


@app.command()
def teach(
    map_name: MapOption,
    name: Annotated[str | None, typer.Argument(help="What to call it.")] = None,
    images: Annotated[list[Path] | None, typer.Option("--image", help="A picture of it. Repeat for more.")] = None,
    objects: Annotated[list[str] | None, typer.Option("--object", help="The id of one. Repeat for more.")] = None,
    one: Annotated[bool, typer.Option("--one", help="It is one thing, and not a kind of thing.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Delete this name's examples.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show what has been taught.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the map your own things: scenekb teach "part 4711" --image part.jpg --object o12 --map plant"""
    if (listing, forget, bool(images or objects)).count(True) != 1 or listing == bool(name):
        raise InvalidInput("Give a name with --image or --object, a name with --forget, or only --list.")
    pictures, scene = list(map(picture_bytes, images or ())), connect().map(map_name)
    if name and forget:
        scene.forget(name)
        return say(f"Forgot {name!r}.")
    lessons = [scene.teach(name, pictures, objects or (), one=one)] if name else scene.lessons()
    if as_json:
        return emit(lessons[0] if name else lessons)
    for lesson in lessons:
        known = ", ".join(lesson["objects"]) or "nothing mapped resembles it so far"
        typer.echo(printable(f"{lesson['name']} ({'one thing' if lesson['one'] else 'a kind'}): {known}"))
    return None
