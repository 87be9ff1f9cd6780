from typing import Annotated

import typer

from scenekb.cli.answers import FrameOption, RadiusOption, TextArgument, answer_each
from scenekb.cli.session import JsonOption, MapOption, connect

app = typer.Typer()


@app.command()
def ask(
    text: TextArgument,
    map_name: MapOption,
    look: Annotated[bool, typer.Option(help="Look closer at stored pictures for what the map is unsure of.")] = True,
    deployment: FrameOption = None,
    radius_m: RadiusOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer in plain words: scenekb ask "how many mugs are on the table?" --map home"""
    scene = connect().map(map_name)
    answer_each(text, lambda one: scene.ask(one, deployment=deployment, robot_radius_m=radius_m, look=look), as_json)
