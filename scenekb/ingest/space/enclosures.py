"""The connected spaces that remain when every doorway is closed. Shapes here are in cell coordinates."""

from collections.abc import Iterable

import numpy as np
import shapely

from scenekb.geometry.arrays import Ints
from scenekb.ingest.space.doorways import MIN_ROOM_M2, close, find_doorways, find_islands, interior
from scenekb.ingest.space.grid import CELL_M, Grid, Tile, in_batches, small_parts, tiles_between, with_neighbors
from scenekb.ingest.space.shapes import Shapes, outline_of, polygons_in
from scenekb.ingest.space.tile_store import TileStore
from scenekb.scene.map_state import MapState

_SPECK_M = 0.3
_POCKET_REACH = 0.6 / CELL_M
_OUTLINE_SLACK = 2  # how far a room's smoothed outline strays from its enclosure
_MAX_SHADOW = 12 / CELL_M**2


class Enclosures:
    def __init__(self, state: MapState) -> None:
        self._state, self.shapes = state, Shapes(state, "enclosure")
        self._cells, self._insides = TileStore(state, "cells"), TileStore(state, "inside")

    def renew_doorways(self, changed: set[Tile]) -> set[Tile]:
        """After the cells of these tiles have changed. Returns the tiles whose doorways did.

        The far side of a desk can lie two tiles from the gap beside it, and a closed doorway is a wall to the next.
        """
        recut, done, due = set[Tile](), set[Tile](), set(with_neighbors(with_neighbors(changed)))
        while due:
            known = [tile for tile in due if self._cells.get(tile).any() or len(self.doorways([tile]))]
            recut.update(*map(self._find_doorways, in_batches(known)))
            done |= due
            due = set(with_neighbors(recut)) - done
        return recut

    def _find_doorways(self, tiles: list[Tile]) -> set[Tile]:
        """A doorway belongs to the tile of its middle."""
        found: dict[Tile, list[list[list[int]]]] = {tile: [] for tile in tiles}
        cells = Grid.gather(with_neighbors(tiles), self._cells.get)
        wider = Grid.gather(with_neighbors(with_neighbors(tiles)), self._cells.get)
        (x, y), (width, height) = cells.corner - wider.corner, cells.values.shape
        islands = find_islands(wider.values)[x : x + width, y : y + height]
        for jambs in find_doorways(cells.values, islands) + cells.corner:
            found.get(Tile.at(tiles[0].floor, jambs.sum(0) // 2), []).append(jambs.tolist())
        changed = {tile for tile in tiles if sorted(found[tile]) != self._state.record("doorways", tile.key, [])}
        for tile in changed:
            self._state.put_record("doorways", tile.key, sorted(found[tile]))
        return changed

    def doorways(self, tiles: Iterable[Tile]) -> Ints:
        found = [jambs for tile in tiles for jambs in self._state.record("doorways", tile.key, ())]
        return np.array(found, int).reshape(-1, 2, 2)

    def update(self, floor: str, tiles: list[Tile]) -> shapely.Geometry:
        """Traces what changed in these tiles and joins it to the rest. Returns the area that matters to, in metres."""
        gained, lost = [], []
        for batch in in_batches(tiles):
            inside = self._inside(with_neighbors(batch))
            before = Grid(inside.values.copy(), inside.corner)
            for tile in batch:
                before.part(tile)[:] = self._insides.get(tile)
                self._insides.put(tile, inside.part(tile))
            gained += polygons_in(outline_of(inside.values > before.values, inside.corner))
            lost += polygons_in(outline_of(inside.values < before.values, inside.corner))
        if not gained and not lost:
            return shapely.Polygon()
        area = shapely.union_all(gained + lost)
        earlier = self.shapes.near(floor, area)
        for key in earlier:
            self.shapes.drop(key)
        parts = polygons_in(shapely.union_all([*earlier.values(), *gained]) - shapely.union_all(lost))
        for part in parts:
            self.shapes.put(self._state.new_id("enclosure"), floor, part.simplify(0))
        # A pocket is part of some room's outline, though it does not touch that room's enclosure.
        pockets = [shape.envelope.buffer(_POCKET_REACH, 1) for shape in earlier.values() if _is_pocket(shape)]
        return shapely.transform(shapely.union_all([area, *pockets]), lambda xy: xy * CELL_M)

    def spaces_near(self, floor: str, area_m: shapely.Geometry) -> list[shapely.Geometry]:
        """Each room-sized enclosure that a change in this area can affect, whole and in metres."""
        area = shapely.transform(area_m, lambda xy: xy / CELL_M)
        near = self.shapes.near(floor, area, _OUTLINE_SLACK)
        for pocket in filter(_is_pocket, self.shapes.near(floor, area, _POCKET_REACH).values()):
            near |= self._hosts(floor, pocket)
        return [self._whole(floor, key, shape) for key, shape in sorted(near.items()) if not _is_pocket(shape)]

    def _inside(self, tiles: list[Tile]) -> Grid:
        cells = Grid.gather(tiles, self._cells.get)
        mask = interior(cells.values)
        inside = (mask & ~small_parts(mask, _SPECK_M)).astype(np.uint8)
        for jambs in self.doorways(tiles):
            close(inside, jambs - cells.corner)
        return Grid(inside, cells.corner)

    def _hosts(self, floor: str, pocket: shapely.Polygon) -> dict[str, shapely.Polygon]:
        return {key: big for key, big in self.shapes.near(floor, pocket, _POCKET_REACH).items() if not _is_pocket(big)}

    def _whole(self, floor: str, key: str, shape: shapely.Polygon) -> shapely.Geometry:
        """A pocket that furniture cuts off joins the nearest room. A hole with no door is furniture or its shadow."""
        holes = [
            ring for ring in shape.interiors if shapely.Polygon(ring).area > _MAX_SHADOW or self._has_door(floor, ring)
        ]
        parts = [shapely.Polygon(shape.exterior, holes)]
        for pocket in filter(_is_pocket, self.shapes.near(floor, shape, _POCKET_REACH).values()):
            if min((pocket.distance(host), other) for other, host in self._hosts(floor, pocket).items())[1] == key:
                parts.append(pocket)
        smooth = shapely.union_all(parts).simplify(0.9)  # a slanting wall is one edge, not a staircase of cells
        # A wall's face lies somewhere inside the wall's first cell.
        grown = smooth.buffer(0.4, join_style="mitre", mitre_limit=1.5)
        return shapely.set_precision(shapely.transform(grown, lambda xy: xy * CELL_M), 0.001)

    def _has_door(self, floor: str, ring: shapely.LinearRing) -> bool:
        low, high = np.reshape(ring.bounds, (2, 2))
        middles = self.doorways(tiles_between(floor, low, high)).mean(1) + 0.5
        return bool(shapely.contains_xy(shapely.Polygon(ring), middles).any())


def _is_pocket(shape: shapely.Polygon) -> bool:
    """Too small for a room, or too thin: a ray through a window, or the gap behind a shelf."""
    return shape.area * CELL_M**2 < MIN_ROOM_M2 or shape.area / shape.exterior.length * CELL_M < 0.12
