"""Objects as obstacles, where depth alone would miss them: things that are low, imported, or put down unseen."""

from collections.abc import Mapping

import numpy as np
import shapely

from scenekb.geometry.box import Box
from scenekb.ingest.relations.forms import is_building, is_opening
from scenekb.ingest.space.flattening import ROBOT_HEIGHT_M, SEEN_ABOVE_M
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import CELL_M, TILE, Cells, Tile, blocked
from scenekb.ingest.space.shapes import cells_touching
from scenekb.ingest.space.tile_store import TileStore
from scenekb.scene.graph import Properties
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import footprint_of, object_properties
from scenekb.scene.objects import SceneChanges

STEP_HEIGHT_M = 0.04
# Depth has the true shape of a taller thing that it saw, where a footprint also covers the floor around it.
_LEFT_TO_DEPTH_M = 0.2


class Obstacles:
    def __init__(self, state: MapState) -> None:
        self._state = state

    def follow(self, changes: SceneChanges, heights: Mapping[str, float]) -> set[Tile]:
        """Returns the tiles in which an obstacle has come, gone or changed."""
        changed = []
        for key, old in changes.objects.items() if heights else ():
            things = old, self._state.objects.get(key)
            before, after = (thing and _obstacle(object_properties(thing), heights) for thing in things)
            if before != after:
                self._state.drop_record("driven through", key)
                changed += [obstacle for obstacle in (before, after) if obstacle]
        if not changed:
            return set()
        # Among those that are known, since an imported object may be of any size, and anywhere.
        known = TileStore(self._state, "cells").tiles()
        corners_m = np.reshape([tile.corner for tile in known], (-1, 2)).T * CELL_M
        squares = shapely.STRtree(shapely.box(*corners_m, *corners_m + TILE * CELL_M))
        bounds_m = [(min(xy[::2]), min(xy[1::2]), max(xy[::2]), max(xy[1::2])) for _, xy in changed]
        touching = squares.query(shapely.box(*np.transpose(bounds_m))).T.tolist()
        return {known[tile] for obstacle, tile in touching if known[tile].floor == changed[obstacle][0]}

    def drive_through(self, swept_m: shapely.Geometry, floor_z: float, height_m: float) -> None:
        """A thing is not where a robot's body has been, unless the robot can pass under it."""
        for key, node in self._within(swept_m, floor_z, floor_z + height_m).items():
            if node["box_min"][2] < floor_z + height_m and (crossed_m := swept_m & footprint_of(node).envelope).area:
                self._state.put_record("driven through", key, (self._driven(key) | crossed_m.buffer(0.05)).wkb)

    def laid_over(self, cells: Cells, tile: Tile, heights: Mapping[str, float]) -> Cells:
        floor_z, shapes_m = heights[tile.floor], []
        for key, node in self._within(tile.square_m, floor_z, floor_z + ROBOT_HEIGHT_M).items():
            if (obstacle := _obstacle(node, heights)) and obstacle[0] == tile.floor:
                shapes_m.append(footprint_of(node) - self._driven(key))
        if not shapes_m:
            return cells
        return blocked(cells, cells_touching(tile, shapely.union_all(shapes_m)) & (cells > 0))

    def _driven(self, key: str) -> shapely.Geometry:
        return shapely.from_wkb(self._state.record("driven through", key)) or shapely.Polygon()

    def _within(self, area_m: shapely.Geometry, bottom_z: float, top_z: float) -> dict[str, Properties]:
        x0, y0, x1, y1 = area_m.bounds
        keys = self._state.object_index.overlapping(Box((x0, y0, bottom_z), (x1, y1, top_z)))
        return {key: self._state.graph.nodes[key].properties for key in keys}


def _obstacle(node: Properties, heights: Mapping[str, float]) -> tuple[str, list[float]] | None:
    """Its floor, and its footprint as the node has it."""
    floor = floor_at(heights, node["position"][2])
    bottom_m, top_m = node["box_min"][2] - heights[floor], node["box_max"][2] - heights[floor]
    is_flat = top_m <= STEP_HEIGHT_M or (top_m - bottom_m <= STEP_HEIGHT_M and top_m < SEEN_ABOVE_M)
    is_in_depth = node["deployments"] and not node.get("reported") and top_m > _LEFT_TO_DEPTH_M
    # A wall's box spans its doorways.
    is_structure = is_building(node["label"]) or is_opening(node["label"])
    if is_flat or is_in_depth or is_structure or bottom_m >= ROBOT_HEIGHT_M or node.get("carried_by"):
        return None
    return floor, node["footprint_xy"]
