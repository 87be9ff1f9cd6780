"""The stored tiles of a map, each read when first needed and kept until the map changes."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.grid import TILE, Cells, Grid, Tile, line_cells
from scenekb.ingest.space.tile_store import tile_from


def radius_cm(radius_m: float) -> int:
    """The least stored clearance that such a robot fits."""
    return max(1, math.ceil(round(100 * radius_m, 6)))


class Terrain:
    def __init__(self, reader: MapReader) -> None:
        self._reader = reader
        self._loaded: dict[tuple[str, Tile], Any] = reader.cached("terrain", dict)
        self.heights: dict[str, float] = reader.cached("floors", lambda: reader.record("floors", "heights", {}))

    def grid(self, kind: str, tiles: list[Tile]) -> Grid:
        return Grid.gather(tiles, self._read(kind, tiles, tile_from).get)

    def places(self, tiles: list[Tile]) -> list[Any]:
        return [row for rows in self._read("places", tiles, lambda rows: rows or []).values() for row in rows]

    def clearance_along(self, floor: str, starts: Floats | Ints, ends: Floats | Ints) -> Cells:
        cells = line_cells(starts, ends)
        (tile_x, x), (tile_y, y) = np.divmod(cells[..., 0], TILE), np.divmod(cells[..., 1], TILE)
        codes = (tile_x.astype(np.int64) << 32) + tile_y
        runs = np.flatnonzero(np.diff(codes.ravel(), prepend=codes.flat[0] - 1))
        distinct, first = np.unique(codes.flat[runs], return_index=True)
        tiles = [Tile(floor, *xy) for xy in np.c_[tile_x.flat[runs[first]], tile_y.flat[runs[first]]].tolist()]
        return np.array(list(self._read("clearance", tiles, tile_from).values()))[
            np.searchsorted(distinct, codes), x, y
        ]

    def _read(self, kind: str, tiles: Iterable[Tile], decode: Callable[[Any], Any]) -> dict[Tile, Any]:
        if missing := [tile for tile in tiles if (kind, tile) not in self._loaded]:
            records = self._reader.records(kind, [tile.key for tile in missing])
            self._loaded.update({(kind, tile): decode(records.get(tile.key)) for tile in missing})
        return {tile: self._loaded[kind, tile] for tile in tiles}
