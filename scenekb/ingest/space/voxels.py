"""Evidence about space in 5 cm voxels. It is kept apart from floors, so a floor that is found late loses nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.geometry.poses import pose_from
from scenekb.ingest.space.carving import EMPTY, EVIDENCE, TRAVELLED, integrate, mark_levels
from scenekb.ingest.space.depth_view import DepthView
from scenekb.ingest.space.grid import CELL_M, TILE, Cells, Grid, Tile, cell_of, center_m
from scenekb.ingest.space.tile_store import deflate, inflate
from scenekb.scene.map_state import MapState

_BLOCK = np.array([TILE, TILE, 32])
_CARRIER_RADIUS_M = 0.3

Key = tuple[int, ...]
Records = Callable[[str, str], Any]


class Sight(NamedTuple):
    """What one view did to the voxels."""

    columns: Grid  # the cells above which it saw empty space
    new_levels_m: Floats  # the height of each square of level surface that no view had shown
    changed_m3: float


class Voxels:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self._open: dict[Key, Cells] = {}

    def add(self, view: DepthView, came_from: Floats) -> Sight:
        trail = _trail(came_from, view.position)
        extremes = [extreme(part, axis=0) for part in (trail, cell_of(view.bounds_m)) for extreme in (np.min, np.max)]
        bounds = np.array([np.min(extremes, axis=0) - 1, np.max(extremes, axis=0) + 1])
        with self._editing(bounds) as (voxels, corner):
            projection = view.projection @ pose_from(CELL_M * np.eye(3), center_m(corner))
            surface = cell_of(view.surface) - corner
            seen, changed = integrate(voxels, bounds - corner, projection, view.clear_m, surface)
            is_new = mark_levels(voxels, surface[view.is_level])
            voxels[tuple((trail - corner).T)] |= TRAVELLED
        return Sight(Grid(seen, corner[:2]), view.surface[view.is_level, 2][is_new], changed * CELL_M**3)

    def sweep(self, tile: Tile, columns: Bools, floor_z: float, above_m: tuple[float, float]) -> None:
        """A body has stood on these cells, and filled the space between these two heights above them."""
        ground, bottom, top = cell_of(floor_z + np.array([0, *above_m])).tolist()
        bounds = np.array([[*tile.corner, ground], [*tile.corner + TILE - 1, max(top, bottom)]])
        with self._editing(bounds) as (voxels, corner):
            floor, body = voxels[..., ground - corner[2]], voxels[..., bottom - corner[2] : top - corner[2] + 1]
            floor[columns] = floor[columns] & ~np.uint8(EVIDENCE) | EMPTY + 1
            body[columns] = body[columns] & ~np.uint8(EVIDENCE) | EMPTY | TRAVELLED

    def flush(self) -> list[Key]:
        """Stores the blocks that were edited, and returns their keys."""
        edited, self._open = self._open, {}
        for key, block in edited.items():
            self._state.put_record("voxels", _name(key), deflate(block))
        return list(edited)

    def forget(self) -> None:
        self._open = {}
        for key in self.stored():
            self._state.drop_record("voxels", _name(key))

    def stored(self) -> list[Key]:
        names = (name.split() for name in self._state.record_keys("voxels"))
        return [(int(x), int(y), int(z)) for x, y, z in names]

    def tiles_of(self, keys: list[Key], heights: Mapping[str, float]) -> set[Tile]:
        """The tiles of each floor that these blocks bear on."""
        tall_m = _BLOCK[2] * CELL_M
        return {
            Tile(floor, x, y)
            for floor, floor_z in heights.items()
            for x, y, z in keys
            if -tall_m - 0.5 < z * tall_m - floor_z < 2.5
        }

    def _load(self, key: Key) -> Cells:
        return self._open[key] if key in self._open else _stored(self._state.record, key)

    @contextmanager
    def _editing(self, bounds: Ints) -> Iterator[tuple[Cells, Ints]]:
        """The blocks that hold these cells as one array, and its corner."""
        first, last = bounds // _BLOCK
        voxels, parts = np.empty((last - first + 1) * _BLOCK, np.uint8), []
        for key in product(*map(range, first, last + 1)):
            start = (key - first) * _BLOCK
            part, block = voxels[tuple(map(slice, start, start + _BLOCK))], self._load(key)
            part[:] = block
            parts.append((key, part, block))
        yield voxels, first * _BLOCK
        self._open |= {key: part.copy() for key, part, block in parts if not np.array_equal(part, block)}


def columns_of(record: Records, tile: Tile, bottom: int, top: int) -> Cells:
    """One tile's stored voxels between two heights, in cells."""
    first, last = bottom // _BLOCK[2], (top - 1) // _BLOCK[2]
    stacked = np.concatenate([_stored(record, (tile.x, tile.y, z)) for z in range(first, last + 1)], axis=2)
    return stacked[..., bottom - first * _BLOCK[2] : top - first * _BLOCK[2]]


def _stored(record: Records, key: Key) -> Cells:
    body = record("voxels", _name(key))
    return np.zeros(_BLOCK, np.uint8) if body is None else inflate(body).reshape(_BLOCK)


def _name(key: Key) -> str:
    return " ".join(map(str, key))


def _trail(start: Floats, end: Floats) -> Ints:
    """A camera does not see the floor under it, but whatever carries it fits there."""
    reach = round(_CARRIER_RADIUS_M / CELL_M)
    disc = np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) < reach) - reach
    path = cell_of(np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / CELL_M)))
    return (path[:, None] + np.pad(disc, ((0, 0), (0, 1)))).reshape(-1, 3)
