"""A thing in a home, with its true geometry."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import shapely

from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.box import Box, Point
from scenekb.geometry.poses import pose_from, transform
from scenekb.sources.simulator.catalog import kind_of, parts_of


def upright_pose(position: Point, yaw_deg: float) -> Pose:
    cos, sin = math.cos(math.radians(yaw_deg)), math.sin(math.radians(yaw_deg))
    return pose_from(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), position)


@cache
def _hull(label: str, color: str) -> tuple[Floats, float]:
    """The footprint's corners in the thing's own frame, and its height."""
    vertices = np.concatenate([part.vertices for part in parts_of(label, color)])
    corners = shapely.get_coordinates(shapely.multipoints(vertices[:, :2]).convex_hull)
    return np.pad(corners, ((0, 0), (0, 1))), float(vertices[:, 2].max())


@dataclass(frozen=True)
class Thing:
    id: str
    label: str
    color: str
    position: Point  # of the centre of its underside
    yaw_deg: float = 0.0  # at 0 its front faces +y
    holder: str | None = None  # the id of what it is on or in; None on the floor or a wall

    @property
    def home_T_thing(self) -> Pose:
        return upright_pose(self.position, self.yaw_deg)

    @cached_property
    def footprint(self) -> shapely.Polygon:
        return shapely.Polygon(transform(self.home_T_thing, _hull(self.label, self.color)[0])[:, :2])

    @cached_property
    def box(self) -> Box:
        x0, y0, x1, y1 = self.footprint.bounds
        return Box((x0, y0, self.position[2]), (x1, y1, self.position[2] + _hull(self.label, self.color)[1]))

    @property
    def is_container(self) -> bool:
        return kind_of(self.label).inner_floor_m is not None

    @property
    def surface_z(self) -> float:
        """The height at which it holds things."""
        inner_floor_m = kind_of(self.label).inner_floor_m
        return self.box.max[2] if inner_floor_m is None else self.position[2] + inner_floor_m

    def carried(self, by: Pose) -> "Thing":
        """After a motion that keeps it upright."""
        x, y, z = transform(by, np.array(self.position, float)).tolist()
        return replace(self, position=(x, y, z), yaw_deg=self.yaw_deg + math.degrees(math.atan2(by[1, 0], by[0, 0])))
