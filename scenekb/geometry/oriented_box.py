"""Boxes at any rotation."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.box import Box
from scenekb.geometry.poses import pose_from

_TOLERANCE_M = 1e-9


@dataclass(frozen=True, eq=False)
class OrientedBox:
    map_T_box: Pose  # of its centre
    size_m: Floats

    @classmethod
    def of_box(cls, box: Box) -> "OrientedBox":
        return cls(pose_from(np.eye(3), box.center), np.array(box.size))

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
