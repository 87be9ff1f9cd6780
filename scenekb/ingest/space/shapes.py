"""Plane shapes of one kind, each on a floor: stored, and found by where they are."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import shapely

from scenekb.geometry.arrays import Bools, Ints
from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.ingest.space.grid import CELL_M, TILE, Tile, cell_of, center_m, tiles_between
from scenekb.scene.map_state import MapState


class Shapes:
    def __init__(self, state: MapState, kind: str) -> None:
        self._state, self._kind = state, kind

    @cached_property
    def _index(self) -> BoxIndex:
        records = self._state.records(self._kind)
        return BoxIndex({key: _box(floor, bounds) for key, (floor, bounds, _) in records.items()})

    def __bool__(self) -> bool:
        return self._state.record("count", self._kind, 0) > 0

    def get(self, key: str) -> shapely.Geometry:
        return shape_from(self._state.record(self._kind, key))[1]

    def floor(self, key: str) -> str:
        return self._state.record(self._kind, key)[0]

    def put(self, key: str, floor: str, shape: shapely.Geometry) -> None:
        self._count(self._state.record(self._kind, key) is None)
        self._index.put(key, _box(floor, shape.bounds))
        self._state.put_record(self._kind, key, (floor, shape.bounds, shape.wkb))

    def drop(self, key: str) -> None:
        self._count(-1)
        self._index.discard(key)
        self._state.drop_record(self._kind, key)

    def in_bounds(self, floor: str, bounds: Iterable[float], margin: float) -> dict[str, shapely.Geometry]:
        x0, y0, x1, y1 = bounds
        box = _box(floor, (x0 - margin, y0 - margin, x1 + margin, y1 + margin))
        return {key: self.get(key) for key in self._index.overlapping(box)}

    def near(self, floor: str, shape: shapely.Geometry, distance: float = 0.0) -> dict[str, shapely.Geometry]:
        found = self.in_bounds(floor, shape.bounds, distance)
        shapely.prepare(shape)
        return {key: other for key, other in found.items() if shapely.dwithin(shape, other, distance)}

    def _count(self, change: int) -> None:
        self._state.put_record("count", self._kind, self._state.record("count", self._kind, 0) + change)


def shape_from(record: Any) -> tuple[str, shapely.Geometry]:
    return record[0], shapely.from_wkb(record[2])


def polygons_in(shape: shapely.Geometry) -> list[shapely.Polygon]:
    return [part for part in shapely.get_parts(shape) if isinstance(part, shapely.Polygon) and not part.is_empty]


def tiles_touching(floor: str, shape_m: shapely.Geometry) -> list[Tile]:
    tiles = tiles_between(floor, *cell_of(np.reshape(shape_m.bounds, (2, 2))))
    return tiles if len(tiles) <= 4 else [tile for tile in tiles if shape_m.intersects(tile.square_m)]


def cells_touching(tile: Tile, shape_m: shapely.Geometry) -> Bools:
    """Those that share more than an edge with it."""
    part_m, reach_m = shape_m & tile.square_m, CELL_M / 2 - 1e-4
    touching = cells_within(tile, part_m)
    # What holds no cell's middle can still cut its corner, or be thinner than it.
    near = np.argwhere(cells_within(tile, part_m.buffer(0.75 * CELL_M)) & ~touching)
    middles_m = center_m(near + tile.corner).T
    shapely.prepare(part_m)
    touching[tuple(near.T)] = shapely.intersects(part_m, shapely.box(*middles_m - reach_m, *middles_m + reach_m))
    return touching


def cells_within(tile: Tile, shape_m: shapely.Geometry) -> Bools:
    """Those whose middle it holds."""
    shapely.prepare(shape_m)
    return shapely.intersects_xy(shape_m, *center_m(np.indices((TILE, TILE)) + tile.corner[:, None, None]))


def outline_of(mask: Bools, corner: Ints) -> shapely.Geometry:
    """The exact area of the cells, in cell coordinates."""
    # OpenCV traces the centres of border pixels. At twice the resolution, those round to the cells' corners.
    doubled = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    groups: dict[int, list[Ints]] = {}
    for number, contour in enumerate(contours):
        parent = tree[0, number, 3]
        groups.setdefault(number if parent < 0 else parent, []).append((contour[:, 0, ::-1] + 1) // 2 + corner)
    polygons = [shapely.Polygon(shell, holes) for shell, *holes in groups.values()]
    return shapely.union_all(shapely.make_valid(polygons, method="structure", keep_collapsed=False))


def _box(floor: str, bounds: Iterable[float]) -> Box:
    """The third axis is the floor's number, so that one index keeps floors apart."""
    x0, y0, x1, y1 = bounds
    return Box((x0, y0, int(floor[1:])), (x1, y1, int(floor[1:])))
