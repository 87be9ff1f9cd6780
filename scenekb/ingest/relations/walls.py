"""Whether a wall stands between two objects."""

from functools import cache

import numpy as np
import shapely

from scenekb.geometry.arrays import Bools
from scenekb.ingest.relations.forms import Form, form_of, is_building
from scenekb.ingest.space.grid import CELL_M, WALL, Grid, cell_of, line_cells, tiles_between
from scenekb.ingest.space.tile_store import TileStore
from scenekb.scene.graph import Edge
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject

_THICKEST_M = 0.5  # a thicker box is around a wall that bends or runs askew
_FARTHEST_M = 20.0


def rehoused(state: MapState) -> set[str]:
    """The objects that have just left a room, or entered one while they are beside something in another."""
    graph, found = state.graph, set()
    for (room, kind, key), properties in graph.pending.edges.items():
        if kind == "CONTAINS" and key in state.objects:
            beside = graph.targets(key, "BESIDE") + graph.sources(key, "BESIDE")
            if properties is None or any(Edge(room, "CONTAINS", other) not in graph.edges for other in beside):
                found.add(key)
    return found


class Walls:
    def __init__(self, state: MapState, things: list[SceneObject]) -> None:
        self._graph, self._cells = state.graph, cache(TileStore(state, "cells").get)
        self._has_floors = bool(state.record("floors", "heights"))
        walls = [thing for thing in things if is_building(thing.label) and form_of(thing.label) == Form.UPRIGHT]
        self._imported = [wall for wall in walls if wall.box.size[2] > 1 and _is_thin(wall.prism.polygon)]
        self._tree = shapely.STRtree([wall.prism.polygon for wall in self._imported])

    def part(self, firsts: list[SceneObject], seconds: list[SceneObject]) -> Bools:
        parted = np.zeros(len(firsts), bool)
        if self._imported and firsts:
            parted[self._across_imported(firsts, seconds)] = True
        for row, (a, b) in enumerate(zip(firsts, seconds, strict=True)) if self._has_floors else ():
            parted[row] |= self._across_cells(a, b)
        return parted

    def _across_imported(self, firsts: list[SceneObject], seconds: list[SceneObject]) -> list[int]:
        """What hangs on a wall has its middle within it, and is on neither side."""
        ends = np.array([(a.box.center, b.box.center) for a, b in zip(firsts, seconds, strict=True)])
        return [
            row
            for row, wall in self._tree.query(shapely.linestrings(ends[..., :2]), "intersects").T.tolist()
            if not shapely.intersects_xy(self._tree.geometries[wall], ends[row, :, :2]).any()
            and self._imported[wall].box.min[2] < ends[row, :, 2].mean() < self._imported[wall].box.max[2]
        ]

    def _across_cells(self, a: SceneObject, b: SceneObject) -> bool:
        """Tall furniture counts as wall in the cells, so only things in different rooms are asked about."""
        rooms = {room for thing in (a, b) for room in self._graph.sources(thing.id, "CONTAINS", "Room")}
        ends = np.array([a.box.center[:2], b.box.center[:2]])
        if len(rooms) < 2 or np.ptp(ends, axis=0).max() > _FARTHEST_M:
            return False
        tiles = tiles_between(self._graph.sources(min(rooms), "CONTAINS")[0], *cell_of([ends.min(0), ends.max(0)]))
        return bool((Grid.gather(tiles, self._cells).at(line_cells(*(ends[:, None] / CELL_M - 0.5))) & WALL).any())


def _is_thin(footprint: shapely.Polygon) -> bool:
    return bool(footprint.is_valid and footprint.buffer(-_THICKEST_M / 2).is_empty)
