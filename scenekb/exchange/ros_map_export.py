"""An occupancy grid as the YAML file and PGM image that map_server reads."""

import base64
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import yaml


def cells_of(grid: dict[str, Any]) -> np.ndarray:
    """Row by row, from the lowest y."""
    return np.frombuffer(zlib.decompress(base64.b64decode(grid["data"])), np.int8).reshape(grid["height"], -1)


def write_ros_map(path: Path, grid: dict[str, Any]) -> list[Path]:
    """`grid` is an answer of GET /maps/{map}/occupancy. Returns the two files."""
    cells, image = cells_of(grid)[::-1], path.with_suffix(".pgm")
    PIL.Image.fromarray(np.select([cells == 0, cells == 100], [254, 0], 205).astype(np.uint8)).save(image)
    description = {
        "image": image.name,
        "mode": "trinary",
        "resolution": grid["resolution_m"],
        "origin": grid["origin"],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    path.write_text(yaml.safe_dump(description, default_flow_style=None, sort_keys=False, allow_unicode=True), "utf-8")
    return [path, image]
