"""Axis-aligned boxes in metres."""

import math
from typing import NamedTuple

from scenekb.geometry.arrays import Floats

Point = tuple[float, float, float]


class Box(NamedTuple):
    """`np.array(box)` is 2 x 3, and `np.array(boxes)` is n x 2 x 3."""

    min: Point
    max: Point

    @classmethod
    def around(cls, points: Floats) -> "Box":
        return cls(tuple(points.min(0).tolist()), tuple(points.max(0).tolist()))

    @property
    def center(self) -> Point:
        (x0, y0, z0), (x1, y1, z1) = self
        return (x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2

    @property
    def size(self) -> Point:
        (x0, y0, z0), (x1, y1, z1) = self
        return x1 - x0, y1 - y0, z1 - z0

    @property
    def volume_m3(self) -> float:
        return math.prod(self.size)

    def grown(self, margin_m: float) -> "Box":
        (x0, y0, z0), (x1, y1, z1) = self
        return Box((x0 - margin_m, y0 - margin_m, z0 - margin_m), (x1 + margin_m, y1 + margin_m, z1 + margin_m))

    def holds(self, point: Point) -> bool:
        return self.overlaps(Box(point, point))

    def overlaps(self, other: "Box") -> bool:
        """Boxes that only touch overlap too."""
        (a, b), (c, d) = self, other
        return a[0] <= d[0] and c[0] <= b[0] and a[1] <= d[1] and c[1] <= b[1] and a[2] <= d[2] and c[2] <= b[2]
