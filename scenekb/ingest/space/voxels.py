"""Evidence about space in 5 cm voxels. It is kept apart from floors, so a floor that is found late loses nothing."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.geometry.poses import invert
from scenekb.ingest.space.depth_view import DepthView
from scenekb.ingest.space.grid import CELL_M, TILE, Cells, Tile, cell_of, center_m
from scenekb.ingest.space.tile_store import deflate, inflate
from scenekb.scene.map_state import MapState

# The low bits of a voxel: 0 unknown, 1 empty, and above that solid, by how many clear views it takes to empty it.
EVIDENCE, EMPTY, _MOST_SOLID = 7, 1, 4
LEVEL, TRAVELLED = 8, 16
LEVEL_CELLS = 4  # level surfaces are counted in squares of this side

_BLOCK = np.array([TILE, TILE, 32])
_CARVE_MARGIN_M = 0.08
_CARRIER_RADIUS_M = 0.3

Key = tuple[int, int, int]


class Sight(NamedTuple):
    """What one view did to the voxels."""

    columns: Ints  # n x 2: the cells above which it saw empty space
    new_levels_m: Floats  # the height of each square of level surface that no view had shown
    changed_m3: float


class Voxels:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self._open: dict[Key, Cells] = {}

    def add(self, view: DepthView) -> Sight:
        surface = cell_of(view.surface)
        solid = [(key, at, self._edit(key)[at] & EVIDENCE) for key, at, _ in _by_block(surface)]
        seen, changed = [np.zeros((0, 2), int)], 0
        for key, columns, z_range in _blocks_in_view(view):
            clear = _is_clear(view, columns, z_range)
            if (any_clear := clear.any(1)).any():
                seen.append(columns[any_clear])
                changed += self._carve(key, columns[any_clear], z_range, clear[any_clear])
        # Written last, so that a voxel which holds a point is solid though a ray passes through its centre.
        for key, at, before in solid:
            block = self._edit(key)
            block[at] = block[at] & ~np.uint8(EVIDENCE) | np.clip(before + 1, EMPTY + 1, _MOST_SOLID)
        return Sight(np.concatenate(seen), self._mark_levels(view.level), changed * CELL_M**3)

    def add_travel(self, start: Floats, end: Floats) -> None:
        """A camera does not see the floor under it, but whatever carries it fits there."""
        reach = int(_CARRIER_RADIUS_M / CELL_M)
        disc = np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= reach) - reach
        path = cell_of(np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / CELL_M)))
        for key, at, _ in _by_block((path[:, None] + np.pad(disc, ((0, 0), (0, 1)))).reshape(-1, 3)):
            self._edit(key)[at] |= TRAVELLED

    def flush(self) -> list[Key]:
        """Stores the blocks that were edited, and returns their keys."""
        edited, self._open = self._open, {}
        for key, block in edited.items():
            self._state.put_record("voxels", _name(key), deflate(block))
        return list(edited)

    def stored(self) -> list[Key]:
        names = (name.split() for name in self._state.records("voxels"))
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

    def columns(self, tile_x: int, tile_y: int, bottom: int, top: int) -> Cells:
        """One tile's voxels between two heights, in cells."""
        first, last = bottom // _BLOCK[2], (top - 1) // _BLOCK[2]
        stacked = np.concatenate([self._load((tile_x, tile_y, z)) for z in range(first, last + 1)], axis=2)
        return stacked[..., bottom - first * _BLOCK[2] : top - first * _BLOCK[2]]

    def _load(self, key: Key) -> Cells:
        body = self._state.record("voxels", _name(key))
        return np.zeros(_BLOCK, np.uint8) if body is None else inflate(body).reshape(_BLOCK)

    def _edit(self, key: Key) -> Cells:
        if key not in self._open:
            self._open[key] = self._load(key).copy()
        return self._open[key]

    def _carve(self, key: Key, columns: Ints, z_range: range, clear: Bools) -> int:
        block, bottom = self._edit(key), z_range.start % _BLOCK[2]
        at = (*(columns % TILE).T, slice(bottom, bottom + len(z_range)))
        before = block[at]
        evidence = before & EVIDENCE
        block[at] = before + (clear & (evidence == 0)) - (clear & (evidence > EMPTY))
        return int(np.count_nonzero(clear & (evidence != EMPTY)))

    def _mark_levels(self, points: Floats) -> Floats:
        cells = cell_of(points)
        cells[:, :2] -= cells[:, :2] % LEVEL_CELLS
        heights = [np.zeros(0)]
        for key, at, rows in _by_block(cells):
            block = self._edit(key)
            heights.append(points[rows[block[at] & LEVEL == 0], 2])
            block[at] |= LEVEL
        return np.concatenate(heights)


def _name(key: Key) -> str:
    return " ".join(map(str, key))


def _by_block(cells: Ints) -> Iterator[tuple[Key, tuple[Ints, ...], Ints]]:
    """For each block: its key, the distinct cells in it as an index, and a row of `cells` for each."""
    if not len(cells):
        return
    low = cells.min(0) // _BLOCK
    blocks, within = np.divmod(cells - low * _BLOCK, _BLOCK)
    numbers = np.ravel_multi_index(tuple(blocks.T), blocks.max(0) + 1)
    _, rows = np.unique(numbers * _BLOCK.prod() + np.ravel_multi_index(tuple(within.T), _BLOCK), return_index=True)
    for part in np.split(rows, np.flatnonzero(np.diff(numbers[rows])) + 1):
        yield tuple((low + blocks[part[0]]).tolist()), tuple(within[part].T), part


def _blocks_in_view(view: DepthView) -> Iterator[tuple[Key, Ints, range]]:
    """For each block that rays may cross: its key, the columns under them, and the heights that they span."""
    cells = cell_of(np.vstack([view.ray_ends[::3], view.position]))
    low, high = cells.min(0), cells.max(0)
    first, last = low // _BLOCK, high // _BLOCK
    under = np.zeros((last - first + 1)[:2] * TILE, np.uint8)
    cv2.fillConvexPoly(under, cv2.convexHull((cells - first * _BLOCK)[:, [1, 0]].astype(np.int32, order="C")), 1)
    for x, y, z in product(*map(range, first, last + 1)):
        x0, y0 = (x - first[0]) * TILE, (y - first[1]) * TILE
        if len(columns := np.argwhere(under[x0 : x0 + TILE, y0 : y0 + TILE]) + np.array([x, y]) * TILE):
            yield (x, y, z), columns, range(max(low[2], z * _BLOCK[2]), min(high[2] + 1, (z + 1) * _BLOCK[2]))


def _is_clear(view: DepthView, columns: Ints, z_range: range) -> Bools:
    """Per column and height, whether the view saw past that voxel."""
    camera = view.camera
    # Shifted into a border of zeros, onto which all that is out of view is clipped.
    intrinsics = np.array([[camera.fx, 0, camera.cx + 1.5], [0, camera.fy, camera.cy + 1.5], [0, 0, 1]])
    projection = intrinsics @ invert(view.map_T_camera)[:3]
    of_column = (projection[:, :2] @ center_m(columns).T + projection[:, 3:]).astype(np.float32)
    of_height = (projection[:, 2:3] * center_m(z_range)).astype(np.float32)
    u, v, depth_m = of_column[:, :, None] + of_height[:, None, :]
    ahead_m = np.maximum(depth_m, CELL_M)
    column = np.clip(u / ahead_m, 0, camera.width + 1).astype(np.int32)
    row = np.clip(v / ahead_m, 0, camera.height + 1).astype(np.int32)
    clear_m = np.pad(view.clear_m, 1).take(row * (camera.width + 2) + column)
    return (depth_m > CELL_M) & (depth_m + _CARVE_MARGIN_M < clear_m)
