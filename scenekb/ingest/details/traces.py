"""Whether a thing too small for the surfels is still there, by the colours where it lay."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.geometry.poses import invert, transform
from scenekb.ingest.surfaces.association import tolerance_m
from scenekb.ingest.surfaces.surfels import LIGHTNESS
from scenekb.scene.frame import Keyframe

TRACE = "trace"  # the kind of its record, by the thing's id

_SAMPLE = 64
_POSE_ERROR_M = 0.025
_CONTRAST = 12.0
_FARTHER = 1.5  # times the range that it was found from
_THERE, _GONE = 0.5, 0.2  # shares of its points


class Trace(NamedTuple):
    points: Floats  # in the map frame
    rgb: Image  # of each point
    backdrop_rgb: Floats  # what lay round it
    range_m: float
    doubt: int = 0  # views in a row that lack it


def is_shown(trace: Trace, keyframe: Keyframe) -> bool | None:
    """None if the keyframe cannot tell."""
    frame, step = keyframe.frame, len(trace.points) // _SAMPLE + 1
    points = transform(invert(keyframe.map_T_camera), trace.points[::step])
    in_depth, range_m = frame.depth_camera.project(points), points[:, 2]
    in_color = frame.color_camera.project(transform(frame.color_T_depth, points))
    reach_px = _POSE_ERROR_M * frame.color_camera.fx / max(range_m.min(), 0.1)
    is_framed = _framed(in_depth, frame.depth_m, 0) and _framed(in_color, frame.color, reach_px)
    if not is_framed or range_m.mean() > _FARTHER * trace.range_m:
        return None
    beyond_m = frame.depth_m[*in_depth.round().astype(int).T[::-1]] - range_m
    if np.mean(beyond_m < -tolerance_m(range_m.mean())) > _GONE:
        return None
    own, backdrop = _lab(trace.rgb[::step]), _lab(trace.backdrop_rgb)
    stands_out = np.linalg.norm(own - backdrop, axis=1) > _CONTRAST
    if stands_out.mean() < _GONE:
        return False if np.mean(beyond_m > tolerance_m(range_m.mean())) > 1 - _GONE else None
    shifts = np.array(list(product(np.linspace(-reach_px, reach_px, 9), repeat=2)))
    seen = _lab(frame.color[*(in_color[stands_out] + shifts[:, None]).round().astype(int).T[::-1]].swapaxes(0, 1))
    # Against the backdrop and not a fixed gap, so that other light changes little.
    is_own = np.linalg.norm(seen - own[stands_out], axis=2) < np.linalg.norm(seen - backdrop, axis=2)
    share = is_own.mean(1).max()
    return True if share > _THERE else False if share < _GONE else None


def _framed(pixels: Floats, image: np.ndarray, margin_px: float) -> bool:
    return bool(((pixels >= margin_px) & (pixels <= np.subtract(image.shape[1::-1], 1 + margin_px))).all())


def _lab(rgb: np.ndarray) -> Floats:
    lab = cv2.cvtColor(np.reshape(rgb, (1, -1, 3)).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return lab.reshape(np.shape(rgb)) * (LIGHTNESS, 1, 1)
