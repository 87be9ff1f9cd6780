"""Faults of a trajectory that leave a map usable, but that its owner should hear of."""

from collections.abc import Sequence

import numpy as np

from scenekb.geometry.arrays import Floats, Ints

JUMP_M, JUMP_M_PER_S = 0.5, 10.0
DRIFT_M = 0.35
STOREY_GAP_M = 1.8


def count_jumps(stamps_ns: Ints, positions_m: Floats) -> int:
    """Steps that are long, too fast for a camera, and far longer than this recording's usual step."""
    steps_m = np.linalg.norm(np.diff(positions_m, axis=0), axis=1)
    if not len(steps_m):
        return 0
    long = steps_m > max(JUMP_M, 4 * np.percentile(steps_m, 90))
    return int((long & (steps_m > JUMP_M_PER_S * np.diff(stamps_ns) / 1e9)).sum())


def floor_under(points_m: Floats, normals: Floats, up: Floats) -> float:
    """The height of the lowest level surface among one frame's flat patches, relative to the camera; NaN if none."""
    heights_m = np.sort(points_m[normals @ up > np.cos(np.radians(10))] @ up)
    return float(heights_m[2]) if len(heights_m) > 4 else np.nan


def floor_in_view(floors_under_m: Sequence[float], camera_heights_m: Floats) -> tuple[float | None, float]:
    """The camera's height above the floor, and how far the floor's own height wanders within a storey."""
    drops_m = -np.array(floors_under_m)
    if not (drops_m > 0).any():
        return None, 0.0
    # Nearer level surfaces are table tops and seats.
    above_floor_m = float(np.percentile(drops_m[drops_m > 0], 80))
    floors_m = np.sort((camera_heights_m - drops_m)[np.abs(drops_m - above_floor_m) < 0.15])
    storeys = np.split(floors_m, np.flatnonzero(np.diff(floors_m) > STOREY_GAP_M) + 1)
    return above_floor_m, max((float(storey[-2] - storey[1]) for storey in storeys if len(storey) > 3), default=0.0)
