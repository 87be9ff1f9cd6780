"""Finding a recording's files among whatever else a folder holds."""

import os
import re
from pathlib import Path

from scenekb.errors import InvalidInput

IMAGE = r"\.(?:png|jpe?g|tiff?|bmp|pgm|ppm|webp)"
DEPTH = r"\.(?:png|tiff?|pgm|npy)"
LAST_NUMBER = re.compile(r"(\d+(?:\.\d+)?)\D*$", re.ASCII)


def names(folder: Path | None) -> list[str]:
    return sorted(os.listdir(folder)) if folder and folder.is_dir() else []  # noqa: PTH208 - ten times faster


def child(folder: Path | None, *choices: str) -> Path | None:
    """The first of these entries that exists, in any letter case."""
    present = {name.lower(): name for name in names(folder)}
    return next((folder / present[name] for name in choices if folder and name in present), None)


def required(folder: Path, name: str, format_name: str) -> Path:
    if entry := child(folder, name):
        return entry
    raise InvalidInput(f"{folder} looks like a {format_name} recording, but has no {name}.")


def numbered(folder: Path | None, before: str, after: str) -> dict[int, Path]:
    """Files by their number, padded or not. `before` and `after` are the patterns around it."""
    pattern = re.compile(rf"{before}(\d{{1,19}}){after}", re.IGNORECASE | re.ASCII)
    return {int(match[1]): folder / name for name in names(folder) if folder and (match := pattern.fullmatch(name))}
