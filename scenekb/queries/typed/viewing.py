"""Which way things face, and what left, right, front and behind then mean. All in the ground plane."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.queries.typed.relations import detour_m, gap_m
from scenekb.queries.typed.scene import Scene

_SIDE_REACH_M = 2.5
_BACKED_M = 0.3
_AXES = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])


@dataclass(frozen=True)
class Viewer:
    """As much as the query says about who is looking."""

    position: Floats | None = None
    heading: Floats | None = None

    @property
    def is_known(self) -> bool:
        return self.position is not None or self.heading is not None

    def headings(self, scene: Scene, rows: Ints) -> Floats:
        """The way that each of these objects is looked at: from its front, unless the query says otherwise."""
        if self.heading is not None:
            return np.broadcast_to(self.heading, (len(rows), 2))
        if self.position is not None:
            return unit(scene.centers[rows, :2] - self.position)
        return -fronts(scene, rows)

    def heading_to_group(self, scene: Scene, rows: Ints) -> Floats:
        if self.heading is not None:
            return self.heading
        points = scene.centers[rows, :2]
        if self.position is not None:
            return unit(points.mean(0) - self.position)
        outward = unit(points.mean(0) - scene.room_boxes[rows].mean((0, 1))[:2])
        return unit(outward - fronts(scene, rows).mean(0))


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def rightward(headings: Floats) -> Floats:
    return np.stack([headings[..., 1], -headings[..., 0]], -1)


def fronts(scene: Scene, rows: Ints) -> Floats:
    """A box has no front, but furniture turns its back to a wall and its broad side to the room."""
    size, rooms = scene.sizes[rows, :2], scene.room_boxes[rows]
    broadside = (size[:, ::-1] / np.maximum(size.sum(1, keepdims=True), 1e-9) * 2 - 1) @ np.abs(_AXES).T
    inward = unit(rooms.mean(1)[:, :2] - scene.centers[rows, :2]) @ _AXES.T
    backed = np.exp(-clearances_m(scene, rows) / _BACKED_M)
    evidence = 3 * broadside + inward + backed[:, [1, 0, 3, 2]] - backed
    weights = np.exp(4 * evidence)
    return unit(weights @ _AXES)


def has_known_front(scene: Scene, rows: Ints) -> Bools:
    """Whether each stands with a broad side to one wall, and the room before it."""
    ahead, sizes = fronts(scene, rows) @ _AXES.T, scene.sizes[rows, :2]
    side, each, clear = ahead.argmax(1), np.arange(len(rows)), clearances_m(scene, rows)
    is_broad = sizes[each, 1 - side // 2] > 1.2 * sizes[each, side // 2]
    return is_broad & (clear[each, side ^ 1] < _BACKED_M) & (clear[each, side] > _BACKED_M)


def clearances_m(scene: Scene, rows: Ints) -> Floats:
    """From each object to the nearest wall along +x, -x, +y and -y; or to the edge of its room."""
    boxes, rooms = scene.boxes[rows], scene.room_boxes[rows]
    clear = np.stack([rooms[:, 1, :2] - boxes[:, 1, :2], boxes[:, 0, :2] - rooms[:, 0, :2]], -1).reshape(-1, 4)
    if not len(scene.walls):
        return clear
    walls = scene.boxes[scene.walls[scene.nearest(rows, scene.walls)]]
    centers, sizes = scene.centers[rows, None], np.ptp(walls, axis=2)
    for side, (axis, sign) in enumerate([(0, 1), (0, -1), (1, 1), (1, -1)]):
        along = 1 - axis
        ahead_m = sign * (walls[..., axis].mean(-1) - centers[..., axis])
        spans = (walls[..., 0, along] < centers[..., along]) & (centers[..., along] < walls[..., 1, along])
        blocks = spans & (ahead_m > 0) & (sizes[..., axis] < sizes[..., along])
        to_wall_m = np.where(blocks, ahead_m, np.inf).min(1) - scene.sizes[rows, axis] / 2
        clear[:, side] = np.minimum(clear[:, side], np.maximum(to_wall_m, 0))
    return clear


def sided(scene: Scene, kind: str, rows: Ints, anchors: Ints, headings: Floats) -> Floats:
    """Left of, right of, in front of, behind or opposite anchors that are looked at along `headings`."""
    offsets = scene.centers[rows, :2] - scene.centers[anchors, :2]
    way = {"left": -rightward(headings), "right": rightward(headings), "behind": headings}.get(kind, -headings)
    cosine = (unit(offsets) * way).sum(-1)
    if kind == "opposite":
        return ((1 + cosine) / 2) ** 3 * expit((np.linalg.norm(offsets, axis=-1) - 0.6) / 0.3)
    apart_m = gap_m(scene.boxes[rows], scene.boxes[anchors]) + 2 * detour_m(scene, rows, anchors)
    return expit((cosine - (0.2 if kind in ("left", "right") else 0.4)) / 0.2) / (1 + (apart_m / _SIDE_REACH_M) ** 2)
