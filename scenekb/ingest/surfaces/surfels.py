"""The map's surfaces as small oriented discs, kept in cubic tiles so that work and writes stay near the camera."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.geometry.box import Box
from scenekb.scene.map_state import MapState

SPACING_M = 0.02
TILE_M = 1.0
STRUCTURE, LOOSE = -1, -2  # as owners: wall, floor or ceiling; and what was judged to be no thing
LIGHTNESS = 0.5  # the weight of L in Lab: shadow and exposure change it far more than hue
_STRAYS_M = 0.5  # a box leaves out a few stray surfels

Tile = tuple[int, int, int]
Surfels = NDArray[Any]


def _layout(real: str) -> np.dtype[Any]:
    return np.dtype(
        [
            ("point", "<f4", 3),
            ("normal", real, 3),
            ("lab", real, 3),
            ("weight", real),
            ("range_m", real),  # the nearest that a camera has been
            ("owner", "<i4"),  # the number of the body that it is part of, STRUCTURE, LOOSE, or 0
            ("segment", "<i4"),  # its number, or 0
            ("born", "<u4"),  # the keyframe that first saw it
            ("keyframe", "<u4"),  # the last to see it in its own colour
            ("support", "i1"),  # rises when seen, falls when seen through
        ],
        align=real == "<f4",
    )


SURFEL, _STORED = _layout("<f4"), _layout("<f2")
_RAW = np.dtype((np.void, SURFEL.itemsize))
_NONE = np.zeros(0, SURFEL)


def tile_key(tile: Tile) -> str:
    return "{},{},{}".format(*tile)


def tile_of_key(key: str) -> Tile:
    x, y, z = map(int, key.split(","))
    return x, y, z


def tiles_of(points: Floats) -> tuple[list[Tile], NDArray[np.intp]]:
    """The distinct tiles, and each point's index among them."""
    cells = np.floor(points / TILE_M).astype(np.int64)
    if not len(cells):
        return [], np.zeros(0, np.intp)
    low = cells.min(0)
    shape = tuple(cells.max(0) - low + 1)
    codes, index = np.unique(np.ravel_multi_index(tuple((cells - low).T), shape), return_inverse=True)
    return [(x, y, z) for x, y, z in (np.stack(np.unravel_index(codes, shape), 1) + low).tolist()], index


def tiles_between(low: Floats, high: Floats) -> Iterable[Tile]:
    x, y, z = (range(int(a // TILE_M), int(b // TILE_M) + 1) for a, b in zip(low, high, strict=True))
    return product(x, y, z)


def tiles_around(box: Box) -> list[Tile]:
    return list(tiles_between(*np.array(box)))


class SurfelTiles:
    """Loads tiles as they are asked for. Saving rounds their values, so it is the last thing done with them."""

    def __init__(self, state: MapState) -> None:
        self._state = state
        self._open: dict[Tile, Surfels] = {}
        self._changed: set[Tile] = set()

    def __getitem__(self, tile: Tile) -> Surfels:
        if tile not in self._open:
            stored = self._state.record("surfels", tile_key(tile), b"")
            self._open[tile] = np.frombuffer(stored, _STORED).astype(SURFEL) if stored else _NONE
        return self._open[tile]

    def __setitem__(self, tile: Tile, surfels: Surfels) -> None:
        self._open[tile] = surfels
        self._changed.add(tile)

    def add(self, surfels: Surfels) -> list[Tile]:
        tiles, index = tiles_of(surfels["point"])
        for number, tile in enumerate(tiles):
            self[tile] = joined([self[tile], chosen_from(surfels, index == number)])
        return tiles

    def owned_by(self, number: int, box: Box) -> Surfels:
        return joined(chosen_from(self[tile], self[tile]["owner"] == number) for tile in tiles_around(box))

    def hand_over(self, number: int, box: Box, heir: int) -> None:
        for tile in tiles_around(box.grown(_STRAYS_M)):
            if (own := self[tile]["owner"] == number).any():
                self[tile]["owner"][own] = heir
                self._changed.add(tile)

    def remove(self, number: int, box: Box, sparing: Box | None = None) -> list[Tile]:
        """Those of one owner, in and around its box. Returns the tiles that lost some."""
        tiles = []
        for tile in tiles_around(box.grown(_STRAYS_M)):
            gone, points = self[tile]["owner"] == number, self[tile]["point"]
            if sparing:
                gone &= ((points < sparing.min) | (points > sparing.max)).any(1)
            if gone.any():
                self[tile] = chosen_from(self[tile], ~gone)
                tiles.append(tile)
        return tiles

    def save(self) -> None:
        for tile in sorted(self._changed):
            if len(surfels := self._open[tile]):
                self._state.put_record("surfels", tile_key(tile), surfels.astype(_STORED).tobytes())
            else:
                self._state.drop_record("surfels", tile_key(tile))


def joined(parts: Iterable[Surfels]) -> Surfels:
    """numpy copies records field by field; as bytes it is many times faster."""
    return np.concatenate([_NONE.view(_RAW), *(part.view(_RAW) for part in parts)]).view(SURFEL)


def chosen_from(surfels: Surfels, choice: Bools | Ints) -> Surfels:
    return surfels.view(_RAW)[choice].view(SURFEL)
