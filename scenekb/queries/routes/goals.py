"""Where to stand to face an object."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import CELL_M, WALL, Grid, Tile, cell_of, center_m, line_cells, tiles_between
from scenekb.ingest.space.shapes import shape_from
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes.terrain import Terrain, radius_cm

DEFAULT_RADIUS_M = 0.25
MAX_GAP_M = 1.75  # between the robot's edge and the object
_STANDOFF_M = 0.15
_MAX_HALF_SIZE_M = 5.0
_PENALTY_M = 1.0
_BATCH = 48


@dataclass(frozen=True, eq=False)
class Target:
    floor: str
    center_xy: Floats
    footprint: shapely.Geometry
    room: shapely.Geometry | None

    def tiles(self, radius_m: float) -> list[Tile]:
        bounds = np.reshape(self.footprint.bounds, (2, 2))
        low, high = np.clip(bounds, self.center_xy - _MAX_HALF_SIZE_M, self.center_xy + _MAX_HALF_SIZE_M)
        return tiles_between(self.floor, cell_of(low - MAX_GAP_M - radius_m), cell_of(high + MAX_GAP_M + radius_m))


def goal_poses(
    reader: MapReader, object_ids: Collection[str], robot_radius_m: float = DEFAULT_RADIUS_M
) -> dict[str, GoalPose]:
    """In the map frame. An object with no known free space near it has none."""
    terrain, needed_cm = Terrain(reader), radius_cm(robot_radius_m)
    known: dict[str, GoalPose | None] = reader.cached(("goals", needed_cm), dict)
    for key, target in targets_of(reader, terrain, [key for key in object_ids if key not in known]).items():
        places = terrain.places(target.tiles(robot_radius_m))
        on_a_way = np.array([(x, y) for _, x, y, links in places if max(links.values(), default=0) >= needed_cm], int)
        cell = standing_cell(terrain, target, robot_radius_m, on_a_way.reshape(-1, 2))
        known[key] = None if cell is None else facing(cell, target.center_xy, terrain.heights[target.floor])
    return {key: pose for key in object_ids if (pose := known.get(key))}


def targets_of(reader: MapReader, terrain: Terrain, object_ids: list[str]) -> dict[str, Target]:
    if not object_ids or not terrain.heights:
        return {}
    containers = reader.edges(["CONTAINS"], targets=object_ids)
    rooms = reader.records("room", {edge.source for edge in containers})
    outlines = {thing: shape_from(rooms[room])[1] for room, _, thing in containers if room in rooms}
    return {
        key: Target(
            floor_at(terrain.heights, node["position"][2]),
            np.array(node["position"][:2]),
            shapely.multipoints(np.reshape(node["footprint_xy"], (-1, 2))).convex_hull,
            outlines.get(key),
        )
        for key, node in reader.nodes("Object", object_ids).items()
    }


def standing_cell(terrain: Terrain, target: Target, radius_m: float, places: Ints) -> Ints | None:
    """The best cell where the robot fits, that is joined to one of `places`, and that no wall parts from it."""
    tiles = target.tiles(radius_m)
    cells = _joined(terrain.grid("clearance", tiles), radius_cm(radius_m), places)
    from_center_m = np.linalg.norm(center_m(cells) - target.center_xy, axis=1)
    near = from_center_m <= shapely.minimum_bounding_radius(target.footprint) + radius_m + MAX_GAP_M
    cells, from_center_m = cells[near], from_center_m[near]
    points = shapely.points(center_m(cells))
    gaps_m = shapely.distance(points, target.footprint) - radius_m
    elsewhere = ~shapely.contains_xy(target.room, center_m(cells)) if target.room else np.ones(len(cells), bool)
    costs_m = np.abs(gaps_m - _STANDOFF_M) + 0.3 * from_center_m + _PENALTY_M * elsewhere
    order = np.argsort(costs_m, kind="stable")
    order = order[(gaps_m[order] >= 0) & (gaps_m[order] <= MAX_GAP_M)]
    walls = terrain.grid("cells", tiles)
    for start in range(0, len(order), _BATCH):
        rows = order[start : start + _BATCH]
        hidden = _is_hidden(walls, points[rows], target.footprint)
        rows = np.r_[rows[~hidden], rows[hidden & ~elsewhere[rows]]]
        if len(rows):
            return cells[rows[0]]
    return None


def facing(cell: Ints, center_xy: ArrayLike, floor_z: float) -> GoalPose:
    x, y = center_m(cell).round(3).tolist()
    dx, dy = np.subtract(center_xy, (x, y))
    return GoalPose(position=(x, y, floor_z), yaw_rad=round(float(np.arctan2(dy, dx)), 4))


def _joined(clearance: Grid, needed_cm: int, places: Ints) -> Ints:
    """Every other cell of the space that the robot can reach from these places without leaving the grid."""
    count, labels = cv2.connectedComponents((clearance.values >= needed_cm).view(np.uint8), connectivity=8)
    reached = np.zeros(count, bool)
    reached[Grid(labels, clearance.corner).at(places)] = True
    reached[0] = False
    return 2 * np.argwhere(reached[labels[::2, ::2]]) + clearance.corner


def _is_hidden(cells: Grid, points: Any, footprint: shapely.Geometry) -> Bools:
    """Whether a wall stands between each point and the nearest edge of the footprint."""
    starts, ends = np.moveaxis(
        shapely.get_coordinates(shapely.shortest_line(points, footprint)).reshape(-1, 2, 2), 1, 0
    )
    ends = ends - (ends - starts) * CELL_M / np.maximum(np.linalg.norm(ends - starts, axis=1, keepdims=True), CELL_M)
    return (cells.at(line_cells(starts / CELL_M - 0.5, ends / CELL_M - 0.5)) & WALL).any(1)
