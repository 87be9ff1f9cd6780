from typing import Annotated

import typer

from scenekb.cli.answers import FrameOption, RadiusOption, TextArgument, answer_each
from scenekb.cli.session import JsonOption, MapOption, connect

app = typer.Typer()


@app.command()
def find(
    text: TextArgument,
    map_name: MapOption,
    limit: Annotated[int, typer.Option(help="The most matches to give.")] = 10,
    tasks: Annotated[str | None, typer.Option(help="Search this task set's task objects.")] = None,
    deployment: FrameOption = None,
    radius_m: RadiusOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find things that match a description, best first: scenekb find "red mug" --map home"""
    scene = connect().map(map_name)
    answer_each(
        text, lambda one: dict(scene.find(one, limit, tasks, deployment=deployment, robot_radius_m=radius_m)), as_json
    )
