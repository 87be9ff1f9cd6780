"""A camera's calibration, as text, or as the JSON or YAML of Open3D, OpenCV, ROS, RTAB-Map and their like."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.sources.documents import load_yaml
from scenekb.sources.limits import MAX_DESCRIPTION_BYTES, check_bytes
from scenekb.sources.pose_table import matrix_pose
from scenekb.sources.text import read_numbers, read_text

_MATRICES = ("camera_matrix", "intrinsic_matrix", "intrinsics", "intrinsic", "cam_k", "k")
_COEFFICIENTS = (("fx", "fy", "cx", "cy"), ("fx", "fy", "ppx", "ppy"), ("fl_x", "fl_y", "cx", "cy"))
_OPENCV_YAML = re.compile(r"^%YAML.*|!!opencv-matrix")  # neither is YAML as others write it
_MAX_NESTING, _MAX_ENTRIES = 3, 100


class Calibration(NamedTuple):
    intrinsics: tuple[float, ...]  # fx, fy, cx, cy
    distortion: tuple[float, ...] = ()
    body_T_camera: Pose | None = None


def read_intrinsics(path: Path) -> tuple[float, ...]:
    return read_calibration(path).intrinsics


def read_calibration(path: Path) -> Calibration:
    if path.suffix.lower() not in (".json", ".yaml", ".yml"):
        if intrinsics := _intrinsics((values := read_numbers(path)).tolist()):
            return Calibration(intrinsics)
        raise InvalidInput(f"{path} holds {len(values)} numbers. Expected a 3 x 3 or 4 x 4 matrix, or fx fy cx cy.")
    check_bytes(len(text := read_text(path)), path, MAX_DESCRIPTION_BYTES)
    try:
        document = json.loads(text) if path.suffix.lower() == ".json" else load_yaml(_OPENCV_YAML.sub("", text), path)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not valid JSON: {error}.") from None
    for fields in _mappings(document, _MAX_NESTING):
        if found := _calibration(fields):
            return found
    raise InvalidInput(f"{path} has no camera_matrix, intrinsic_matrix or K, nor fx, fy, cx and cy.")


def _mappings(document: Any, levels: int) -> Iterator[dict[str, Any]]:
    """With keys such as ORB-SLAM's Camera.fx cut to their last part."""
    if isinstance(document, dict) and levels:
        yield {str(key).lower().rpartition(".")[2]: value for key, value in document.items()}
        for value in [*document.values()][:_MAX_ENTRIES]:
            yield from _mappings(value, levels - 1)


def _calibration(fields: dict[str, Any]) -> Calibration | None:
    if mount := _numbers(fields.get("local_transform")):  # RTAB-Map, whose images are rectified
        rectified = _intrinsics(_numbers(fields.get("projection_matrix")) or _numbers(fields.get("camera_matrix")))
        return Calibration(rectified, (), matrix_pose(mount)) if rectified else None
    given = [
        *(fields.get(name) for name in _MATRICES),
        *([fields.get(name) for name in four] for four in _COEFFICIENTS),
    ]
    intrinsics = next(filter(None, (_intrinsics(_numbers(each)) for each in given)), None)
    is_opencv = fields.get("distortion_model") in (None, "plumb_bob", "rational_polynomial")
    distortion = _numbers(fields.get("distortion_coefficients") or fields.get("d")) if is_opencv else []
    return Calibration(intrinsics, tuple(distortion) if any(distortion) else ()) if intrinsics else None


def _numbers(value: Any) -> list[float]:
    """Of a list, of a list of rows, or of OpenCV's matrix; none of anything else."""
    rows = value.get("data") if isinstance(value, dict) else value
    if not isinstance(rows, list) or len(rows) > 16:
        return []
    try:
        return [float(cell) for row in rows for cell in (row[:5] if isinstance(row, list) else [row])]
    except (TypeError, ValueError, OverflowError):
        return []


def _intrinsics(values: Sequence[float]) -> tuple[float, ...] | None:
    if len(values) not in (9, 12, 16):
        return tuple(values) if len(values) == 4 else None
    matrix = np.reshape(values, (-1, 3 if len(values) == 9 else 4))
    if matrix[2, 0] and not matrix[0, 2]:  # by columns, as Open3D and MATLAB have it
        matrix = matrix.T
    return tuple(matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())
