"""Where known free space ends at space that nobody has seen."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.grid import CELL_M, FREE, OCCUPIED, WALL, Tile, center_m, dilated, in_batches, with_neighbors
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes.goals import facing
from scenekb.queries.routes.terrain import Terrain, radius_cm

_OPEN_CELLS = 11  # an unseen patch narrower than this is the shadow of a chair, not somewhere to go
_SHORTEST_M = 0.5
_STAND_WITHIN_M = 1.5


class Frontier(NamedTuple):
    position: Point
    goal: GoalPose
    length_m: float


def frontiers_of(reader: MapReader, radius_m: float, start: Point | None) -> list[Frontier]:
    """The longest for the way there come first."""

    def build() -> list[Frontier]:
        terrain, batches = Terrain(reader), in_batches(map(Tile.from_key, reader.records("places")))
        return [frontier for tiles in batches for frontier in _frontiers(terrain, tiles, radius_cm(radius_m))]

    def worth(frontier: Frontier) -> float:
        return frontier.length_m / (1 + math.dist(start, frontier.position) if start else 1)

    return sorted(reader.cached(("frontiers", radius_cm(radius_m)), build), key=worth, reverse=True)


def _frontiers(terrain: Terrain, tiles: list[Tile], needed_cm: int) -> Iterator[Frontier]:
    around, floor = with_neighbors(tiles), tiles[0].floor
    cells, floor_z = terrain.grid("cells", around), terrain.heights[floor]
    unseen = (cells.values & (FREE | OCCUPIED | WALL) == 0).view(np.uint8)
    wide = cv2.morphologyEx(unseen, cv2.MORPH_OPEN, np.ones((_OPEN_CELLS, _OPEN_CELLS), np.uint8)).view(bool)
    edges, _ = ndimage.label((cells.values & FREE > 0) & dilated(wide, 1), np.ones((3, 3)))
    places = np.array(
        [(x, y) for _, x, y, links in terrain.places(around) if max(links.values(), default=0) >= needed_cm]
    )
    if not len(places):
        return
    nearest_place, own = KDTree(places), set(tiles)
    for indices in ndimage.value_indices(edges, ignore_value=0).values():
        edge = np.column_stack(indices) + cells.corner
        distances, rows = nearest_place.query(edge)
        middle = np.argmin(distances + np.linalg.norm(edge - edge.mean(0), axis=1) / 2)
        length_m, stand = len(edge) * CELL_M, places[rows[middle]]
        if length_m >= _SHORTEST_M and distances[middle] * CELL_M <= _STAND_WITHIN_M and Tile.at(floor, stand) in own:
            x, y = center_m(edge[middle]).round(3).tolist()
            yield Frontier((x, y, floor_z), facing(stand, (x, y), floor_z), length_m)
