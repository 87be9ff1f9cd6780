"""A map_T_world given as a text file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scenekb.errors import InvalidInput

PoseFileOption = Annotated[
    Path | None, typer.Option("--map-from-world", help="A text file with this run's 4 x 4 map_T_world.")
]


def read_pose(path: Path) -> Any:
    from scenekb.scene.frame_codec import checked_pose
    from scenekb.sources.text import read_numbers

    if (numbers := read_numbers(path)).size != 16:
        raise InvalidInput(f"{path} holds {numbers.size} numbers. Give the 16 of a 4 x 4 matrix, row by row.")
    return checked_pose(str(path), numbers)
