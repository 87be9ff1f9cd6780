from pathlib import Path
from typing import Annotated, Any

import typer

from scenekb.cli.answers import FrameOption, RadiusOption, answer_each, print_answer
from scenekb.cli.picture_file import picture_bytes
from scenekb.cli.session import JsonOption, MapOption, connect, emit
from scenekb.errors import InvalidInput

app = typer.Typer()


@app.command()
def find(
    map_name: MapOption,
    text: Annotated[str | None, typer.Argument(help="With -, one text for each line of standard input.")] = None,
    image: Annotated[Path | None, typer.Option(help="Search by this picture of one thing, in place of a text.")] = None,
    limit: Annotated[int, typer.Option(help="The most matches to give.")] = 10,
    tasks: Annotated[str | None, typer.Option(help="Search this task set's task objects.")] = None,
    look: Annotated[bool, typer.Option(help="Look closer at stored pictures if no label settles it.")] = True,
    deployment: FrameOption = None,
    radius_m: RadiusOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find things that match a description, best first: scenekb find "red mug" --map home"""
    if (text is None) == (image is None) or (image and tasks):
        raise InvalidInput("Give a description, or else --image FILE, which takes no --tasks.")
    picture, scene = picture_bytes(image) if image else None, connect().map(map_name)
    robot: dict[str, Any] = {"deployment": deployment, "robot_radius_m": radius_m}
    if picture is None:
        answer_each(text or "", lambda one: dict(scene.find(one, limit, tasks, look=look, **robot)), as_json)
    else:
        (emit if as_json else print_answer)(dict(scene.find_image(picture, limit, **robot)))
