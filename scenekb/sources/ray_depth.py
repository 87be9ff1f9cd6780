"""Depth that is the length of the ray, as some simulators and time-of-flight cameras give it, and not its z."""

from collections.abc import Sequence

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.sources.samples import Sample

_ACROSS, _BLOCKS = 4, 8  # a patch is a quarter of the image wide, and has this many blocks each way
_MAX_ROUGHNESS = 0.004  # of the depth
_MIN_PATCHES = 8
_MIN_BULGE = 0.6


def bulges(sample: Sample) -> Floats:
    """n x 2: how each smooth patch curves, across and down. A plane gives 0, or 1 if its depth is along the ray."""
    camera = sample.camera
    side = max(1, camera.width // (_ACROSS * _BLOCKS))
    rows, columns = camera.height // side, camera.width // side
    if min(rows, columns) < _BLOCKS:
        return np.zeros((0, 2))
    points = camera.back_project(sample.depth)[: rows * side, : columns * side].astype(float)
    rays = np.dstack([points[..., :2] / points[..., 2:], 1 / points[..., 2]])
    blocks = rays.reshape(rows, side, columns, side, 3).mean((1, 3))
    windows = np.lib.stride_tricks.sliding_window_view(blocks, (_BLOCKS, _BLOCKS), (0, 1))[::3, ::3]
    patches = windows.reshape(-1, 3, _BLOCKS**2)
    x, y, nearness = np.moveaxis(patches[np.isfinite(patches).all((1, 2))], 1, 0)
    # On a plane 1 / z is linear in the pixel. Dividing that by the ray's length bends it by the same amount each way.
    nearness = nearness / nearness.mean(1, keepdims=True)
    bend = -0.5 / (1 + x**2 + y**2).mean(1, keepdims=True)
    design = np.stack([bend * x**2, bend * y**2, x * y, x, y, np.ones_like(x)], -1)
    fit = np.linalg.pinv(design) @ nearness[..., None]
    return fit[((design @ fit)[..., 0] - nearness).std(1) < _MAX_ROUGHNESS, :2, 0]


def walls_bulge(samples: Sequence[Sample]) -> bool:
    """Needs no poses. A curved wall or a pillar bends one way only, so it does not count."""
    found = np.vstack([bulges(sample) for sample in samples])
    return len(found) >= _MIN_PATCHES and bool(np.median(found, axis=0).min() > _MIN_BULGE)
