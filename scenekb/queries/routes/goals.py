"""Where to stand to reach an object."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import CELL_M, FREE, OPEN, WALL, Grid, Tile, cell_of, center_m, line_cells, tiles_between
from scenekb.ingest.space.shapes import shape_from
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes.terrain import Terrain, radius_cm
from scenekb.queries.things import thing_nodes
from scenekb.scene.object_records import footprint_of

DEFAULT_RADIUS_M = 0.25
DEFAULT_ARM_M = 0.75  # how far past its own edge a robot reaches, unless it says
_STANDOFF_M = 0.15
_APART_M = 0.4  # between two poses that are offered
_MAX_HALF_SIZE_M = 5.0
_PENALTY_M = 1.0
_BATCH = 48


class Body(NamedTuple):
    radius_m: float
    reach_m: float  # from its centre, along the floor

    @classmethod
    def of(cls, radius_m: float, reach_m: float | None) -> "Body":
        return cls(radius_m, radius_m + DEFAULT_ARM_M if reach_m is None else reach_m)


@dataclass(frozen=True, eq=False)
class Target:
    floor: str
    center_xy: Floats
    footprint: shapely.Geometry
    room: shapely.Geometry | None

    def tiles(self, within_m: float) -> list[Tile]:
        bounds = np.reshape(self.footprint.bounds, (2, 2))
        low, high = np.clip(bounds, self.center_xy - _MAX_HALF_SIZE_M, self.center_xy + _MAX_HALF_SIZE_M)
        # With a margin that holds the places from which the cells are reached.
        return tiles_between(self.floor, cell_of(low - within_m - 1), cell_of(high + within_m + 1))


def goal_poses(
    reader: MapReader,
    object_ids: Collection[str],
    robot_radius_m: float = DEFAULT_RADIUS_M,
    reach_m: float | None = None,
) -> dict[str, GoalPose]:
    """In the map frame. An object that cannot be reached from known free space has none."""
    terrain, body = Terrain(reader), Body.of(robot_radius_m, reach_m)
    known: dict[str, GoalPose | None] = reader.cached(("goals", body), dict)
    for key, target in targets_of(reader, terrain, [key for key in object_ids if key not in known]).items():
        places, needed_cm = terrain.places(target.tiles(body.reach_m)), radius_cm(body.radius_m)
        on_a_way = np.array([(x, y) for _, x, y, links in places if max(links.values(), default=0) >= needed_cm], int)
        cells = standing_cells(terrain, target, body, on_a_way.reshape(-1, 2), 1)
        known[key] = facing(cells[0], target.center_xy, terrain.heights[target.floor]) if cells else None
    return {key: pose for key in object_ids if (pose := known.get(key))}


def targets_of(reader: MapReader, terrain: Terrain, object_ids: list[str]) -> dict[str, Target]:
    """What a robot is carrying has no place to go to."""
    if not object_ids or not terrain.heights:
        return {}
    containers = reader.edges(["CONTAINS"], targets=object_ids)
    rooms = reader.records("room", {edge.source for edge in containers})
    outlines = {thing: shape_from(rooms[room])[1] for room, _, thing in containers if room in rooms}
    return {
        key: Target(
            floor_at(terrain.heights, node["position"][2]),
            np.array(node["position"][:2]),
            footprint_of(node),
            outlines.get(key),
        )
        for key, node in thing_nodes(reader, object_ids).items()
        if "carried_by" not in node
    }


def standing_cells(terrain: Terrain, target: Target, body: Body, places: Ints, count: int) -> list[Ints]:
    """The best few cells that are joined to one of `places`, have the target in reach, and have no wall before it."""
    tiles = target.tiles(body.reach_m)
    cells = _joined(terrain.grid("clearance", tiles), radius_cm(body.radius_m), places)
    low, high = np.reshape(target.footprint.bounds, (2, 2))
    cells = cells[((center_m(cells) >= low - body.reach_m) & (center_m(cells) <= high + body.reach_m)).all(1)]
    points = shapely.points(center_m(cells))
    distances_m = shapely.distance(points, target.footprint)
    elsewhere = ~shapely.contains_xy(target.room, center_m(cells)) if target.room else np.ones(len(cells), bool)
    costs_m = np.abs(distances_m - body.radius_m - _STANDOFF_M) + _PENALTY_M * elsewhere
    order = np.argsort(costs_m + 0.3 * np.linalg.norm(center_m(cells) - target.center_xy, axis=1), kind="stable")
    order = order[(distances_m[order] >= body.radius_m) & (distances_m[order] <= body.reach_m)]
    plan, chosen = terrain.grid("cells", tiles), list[Ints]()
    while len(order) and len(chosen) < count:
        rows = order[:_BATCH]
        if len(rows := rows[_is_in_view(plan, points[rows], elsewhere[rows], target.footprint)]):
            chosen.append(cells[rows[0]])
            order = order[np.linalg.norm(cells[order] - chosen[-1], axis=1) * CELL_M >= _APART_M]
        else:
            order = order[_BATCH:]
    return chosen


def facing(cell: Ints, center_xy: ArrayLike, floor_z: float) -> GoalPose:
    x, y = center_m(cell).round(3).tolist()
    dx, dy = np.subtract(center_xy, (x, y))
    return GoalPose(position=(x, y, floor_z), yaw_rad=round(float(np.arctan2(dy, dx)), 4))


def _joined(clearance: Grid, needed_cm: int, places: Ints) -> Ints:
    """The cells that the robot can reach from these places without leaving the grid."""
    count, labels = cv2.connectedComponents((clearance.values >= needed_cm).view(np.uint8), connectivity=8)
    reached = np.zeros(count, bool)
    reached[Grid(labels, clearance.corner).at(places)] = True
    reached[0] = False
    return np.argwhere(reached[labels]) + clearance.corner


def _is_in_view(plan: Grid, points: Any, elsewhere: Bools, footprint: shapely.Geometry) -> Bools:
    """Whether no wall stands between each point and the nearest edge of the footprint.

    From another room, all the way must have been seen to be open. Within the room, a shelf or a counter counts as a
    wall too, so the way may end in one if the object lies too deep in it to border on the floor.
    """
    lines = shapely.get_coordinates(shapely.shortest_line(points, footprint)).reshape(-1, 2, 2)
    starts, ends = lines[:, 0], lines[:, 1]
    before = ends - (ends - starts) * CELL_M / np.maximum(np.linalg.norm(ends - starts, axis=1, keepdims=True), CELL_M)
    crossed = plan.at(line_cells(starts / CELL_M - 0.5, before / CELL_M - 0.5))
    is_wall, is_open = crossed & WALL > 0, crossed & OPEN > 0
    in_view = np.where(elsewhere, is_open.all(1), ~is_wall.any(1))
    ends_in_wall = ~elsewhere & ~(np.maximum.accumulate(is_wall, axis=1) & is_open).any(1)
    if (ends_in_wall & ~in_view).any():
        in_plan = footprint & shapely.box(*plan.corner * CELL_M, *(plan.corner + plan.values.shape) * CELL_M)
        rim = shapely.get_coordinates(in_plan.buffer(CELL_M, quad_segs=2).segmentize(CELL_M))
        return in_view | (ends_in_wall & ~(plan.at(cell_of(rim)) & FREE).any())
    return in_view
