"""Coloured points from stored keyframes, as context for the graph."""

import numpy as np

from scenekb.geometry.poses import transform
from scenekb.geometry.thinning import one_per_cell
from scenekb.scene.frame import Keyframe
from scenekb.scene.points import POINT

_COLUMNS = 160
_FARTHEST_M = 5.0
_CELL_M = 0.03


def colored_points(keyframes: list[Keyframe]) -> np.ndarray:
    """In the map frame, one to a cell."""
    points = np.concatenate([np.empty(0, POINT), *map(_points_of, keyframes)])
    return points[one_per_cell(points["position_m"], _CELL_M)]


def _points_of(keyframe: Keyframe) -> np.ndarray:
    frame = keyframe.frame
    step = max(1, frame.depth_camera.width // _COLUMNS)
    depth_m = frame.depth_m[::step, ::step]
    in_camera = frame.depth_camera.strided(step).back_project(depth_m)[depth_m < _FARTHEST_M].astype(float)
    pixels = np.rint(frame.color_camera.project(transform(frame.color_T_depth, in_camera)))
    seen = ((pixels >= 0) & (pixels < (frame.color_camera.width, frame.color_camera.height))).all(1)
    points = np.empty(seen.sum(), POINT)
    points["position_m"] = transform(keyframe.map_T_camera, in_camera[seen])
    points["rgb"] = frame.color[*pixels[seen].astype(int).T[::-1]]
    return points
