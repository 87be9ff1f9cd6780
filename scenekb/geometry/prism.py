"""BiMoSG's object shape: a footprint polygon, extruded between two heights."""

from dataclasses import dataclass

import numpy as np
import shapely

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box


@dataclass(frozen=True, slots=True, eq=False)
class Prism:
    footprint_xy: Floats  # n x 2, an open ring; need not be convex
    bottom_z: float
    top_z: float

    @classmethod
    def of_box(cls, box: Box) -> "Prism":
        (x0, y0, z0), (x1, y1, z1) = box
        return cls(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float), z0, z1)

    @property
    def polygon(self) -> shapely.Polygon:
        return shapely.Polygon(self.footprint_xy)

    @property
    def volume_m3(self) -> float:
        return self.polygon.area * (self.top_z - self.bottom_z)
