"""Boxes at any rotation."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.box import Box
from scenekb.geometry.poses import pose_from

_TOLERANCE_M = 1e-9
_YAWS = np.radians(np.arange(90))
_SAMPLE = 1000
_AS_SMALL = 1.15
_LEANING_SHARE = 0.4  # of the upright box's volume. Two sides of an upright thing fit a leaning box of the same volume
_THINNEST_M = 0.03  # below this, a size is mostly noise


@dataclass(frozen=True, eq=False)
class OrientedBox:
    map_T_box: Pose  # of its centre
    size_m: Floats

    @classmethod
    def of_box(cls, box: Box) -> "OrientedBox":
        return cls(pose_from(np.eye(3), box.center), np.array(box.size))

    @classmethod
    def around(cls, points: Floats) -> "OrientedBox":
        """Upright, with x along its longer side, unless the points plainly lean. Z is up."""
        sample = points[:: len(points) // _SAMPLE + 1] - points.mean(0)
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1]
        axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
        upright, leaning = (cls._along(points, frame @ _turn_to_fit(sample @ frame)) for frame in (np.eye(3), axes))
        volumes_m3 = [(box.size_m + _THINNEST_M).prod() for box in (upright, leaning)]
        return leaning if volumes_m3[1] < _LEANING_SHARE * volumes_m3[0] else upright

    @classmethod
    def _along(cls, points: Floats, axes: Floats) -> "OrientedBox":
        along = axes.T @ points.T
        low, high = along.min(1), along.max(1)
        return cls(pose_from(axes, axes @ (low + high) / 2), high - low)

    @property
    def center(self) -> Floats:
        return self.map_T_box[:3, 3]

    def contains(self, point: Floats) -> bool:
        return bool((np.abs((point - self.center) @ self.map_T_box[:3, :3]) <= self.size_m / 2 + _TOLERANCE_M).all())

    def iou(self, other: "OrientedBox") -> float:
        shared_m3 = self._shared_m3(other)
        return shared_m3 and float(shared_m3 / (self.size_m.prod() + other.size_m.prod() - shared_m3))

    def _faces(self, origin: Floats) -> tuple[Floats, Floats]:
        """Inside is where normals @ (point - origin) <= offsets."""
        normals = np.concatenate([self.map_T_box[:3, :3].T, -self.map_T_box[:3, :3].T])
        return normals, normals @ (self.center - origin) + np.tile(self.size_m / 2, 2)

    def _shared_m3(self, other: "OrientedBox") -> float:
        """The corners of the intersection are the points where three faces meet that lie inside both boxes."""
        if (
            np.linalg.norm(self.center - other.center)
            > (np.linalg.norm(self.size_m) + np.linalg.norm(other.size_m)) / 2
        ):
            return 0.0
        normals, offsets = map(np.concatenate, zip(self._faces(self.center), other._faces(self.center), strict=True))
        triples = np.array(list(combinations(range(len(normals)), 3)))
        triples = triples[np.abs(np.linalg.det(normals[triples])) > 1e-9]
        points = np.linalg.solve(normals[triples], offsets[triples, None])[..., 0]
        corners = points[(points @ normals.T <= offsets + _TOLERANCE_M).all(1)]
        try:
            return float(ConvexHull(corners).volume) if len(corners) > 3 else 0.0
        except QhullError:  # the boxes only touch
            return 0.0


def _turn_to_fit(points: Floats) -> Floats:
    """The rotation about z of a smallest rectangle round the points, with x along its longer side.

    Two sides of a cupboard fit a rectangle on their diagonal just as well, so of those that are about as small, it is
    the one whose edges the points lie closest to.
    """
    cos, sin = np.cos(_YAWS)[:, None], np.sin(_YAWS)[:, None]
    x, y = points[:, 0], points[:, 1]
    along = np.array([cos * x + sin * y, cos * y - sin * x])
    low, high = along.min(2, keepdims=True), along.max(2, keepdims=True)
    sizes_m, gaps_m = (high - low)[..., 0], np.minimum(along - low, high - along).min(0).mean(1)
    best = np.where(sizes_m.prod(0) <= _AS_SMALL * sizes_m.prod(0).min(), gaps_m, np.inf).argmin()
    yaw = _YAWS[best] - np.pi / 2 * (sizes_m[1, best] > sizes_m[0, best])
    return np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
