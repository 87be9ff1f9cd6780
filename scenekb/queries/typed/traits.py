"""Conditions on an object by itself: its size, and its place in the room or among its like."""

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Floats, Ints
from scenekb.queries.typed.relations import gap_m
from scenekb.queries.typed.scene import Scene
from scenekb.queries.typed.viewing import Viewer, clearances_m, rightward

NOTICEABLE_M = 0.12
_NOTICEABLE_RATIO = 0.1
COMPARISONS = {
    "larger": "largest",
    "smaller": "smallest",
    "taller": "tallest",
    "shorter": "shortest",
    "longer": "longest",
    "higher": "highest",
    "lower": "lowest",
}
_OPPOSITES = {
    "smallest": "largest", "shortest": "tallest", "lowest": "highest", "leftmost": "rightmost", "frontmost": "backmost"
}  # fmt: skip


def merit(scene: Scene, kind: str, rows: Ints, group: Ints, viewer: Viewer) -> Floats:
    """More is better, in units of the least difference that a person would go by. `group` is those compared."""
    if kind in _OPPOSITES:
        return -merit(scene, _OPPOSITES[kind], rows, group, viewer)
    log_size, centers = np.log(scene.sizes[rows] + 0.02), scene.centers[rows]
    match kind:
        case "largest":  # the two longest sides: the thickness of a flat thing's box is mostly noise
            return (log_size.sum(1) - 0.7 * log_size.min(1)) / (2 * _NOTICEABLE_RATIO)
        case "tallest":
            return log_size[:, 2] / _NOTICEABLE_RATIO
        case "longest":
            return log_size[:, :2].max(1) / _NOTICEABLE_RATIO
        case "squarest":
            return -np.abs(log_size[:, 0] - log_size[:, 1]) / _NOTICEABLE_RATIO
        case "highest":
            return centers[:, 2] / NOTICEABLE_M
        case "rightmost":
            return centers[:, :2] @ rightward(viewer.heading_to_group(scene, group)) / NOTICEABLE_M
        case "backmost":
            return centers[:, :2] @ viewer.heading_to_group(scene, group) / NOTICEABLE_M
        case "middle":
            return -np.linalg.norm(centers - np.median(scene.centers[group], 0), axis=1) / NOTICEABLE_M
    others = group[scene.nearest(rows, group)]
    gaps_m = np.where(others == rows[:, None], 1e3, gap_m(scene.boxes[rows, None], scene.boxes[others]))
    return gaps_m.min(1) / NOTICEABLE_M


def spot(scene: Scene, kind: str, rows: Ints) -> Floats:
    rooms = scene.room_boxes[rows]
    if kind == "on_floor":
        return expit((0.35 - (scene.boxes[rows, 0, 2] - rooms[:, 0, 2])) / 0.08)
    if kind == "in_corner":
        to_walls_m = clearances_m(scene, rows).reshape(-1, 2, 2).min(2)
        return 1 / (1 + (np.linalg.norm(to_walls_m, axis=1) / 0.7) ** 2)
    offsets = (scene.centers[rows] - rooms.mean(1))[:, :2] / np.maximum(np.ptp(rooms, axis=1)[:, :2] / 2, 0.01)
    return 1 / (1 + (np.linalg.norm(offsets, axis=1) / 0.5) ** 2)
