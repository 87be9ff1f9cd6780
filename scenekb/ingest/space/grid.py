"""A floor plan as cells and tiles. Arrays are indexed [x, y], and cell (0, 0) has its corner at the map's origin."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from scenekb.geometry.arrays import Bools, Floats, Ints

CELL_M = 0.05
TILE = 64  # cells; nothing that is derived from a cell looks further than this

# A cell has one state for driving and one for telling rooms apart. With neither bit of a pair, it is unknown.
FREE, OCCUPIED = 1, 2
OPEN, WALL = 4, 8  # a table is OCCUPIED and OPEN, since one sees over it
NO_LINTEL = 16  # seen to be empty well above a door's height
KEEP_OUT = 32  # by a person's word, whatever else the cell is

Cells = NDArray[np.uint8]


class Tile(NamedTuple):
    floor: str
    x: int
    y: int

    @classmethod
    def at(cls, floor: str, cell: Iterable[int]) -> "Tile":
        return cls(floor, *(int(index) // TILE for index in cell))

    @classmethod
    def from_key(cls, key: str) -> "Tile":
        floor, x, y = key.split()
        return cls(floor, int(x), int(y))

    @property
    def key(self) -> str:
        return f"{self.floor} {self.x} {self.y}"

    @property
    def corner(self) -> Ints:
        return np.array([self.x, self.y]) * TILE

    @property
    def square_m(self) -> shapely.Polygon:
        return shapely.box(*self.corner * CELL_M, *(self.corner + TILE) * CELL_M)

    def with_neighbors(self) -> list["Tile"]:
        return [Tile(self.floor, self.x + dx, self.y + dy) for dx, dy in product((-1, 0, 1), repeat=2)]


@dataclass(frozen=True, eq=False)
class Grid:
    values: NDArray[Any]
    corner: Ints  # the cell that values[0, 0] stands for

    @classmethod
    def gather(cls, tiles: Iterable[Tile], read: Callable[[Tile], Cells | None]) -> "Grid":
        """The smallest grid that holds these tiles; 0 elsewhere."""
        corners = {tile: tile.corner for tile in tiles}
        low, high = np.min(list(corners.values()), axis=0), np.max(list(corners.values()), axis=0)
        grid = cls(np.zeros(high - low + TILE, np.uint8), low)
        for tile in corners:
            if (values := read(tile)) is not None:
                grid.part(tile)[:] = values
        return grid

    def part(self, tile: Tile) -> NDArray[Any]:
        x, y = tile.corner - self.corner
        return self.values[x : x + TILE, y : y + TILE]

    def at(self, cells: Ints) -> NDArray[Any]:
        """Values at cells (..., 2); 0 outside the grid."""
        x, y = cells[..., 0] - self.corner[0], cells[..., 1] - self.corner[1]
        inside = (x >= 0) & (y >= 0) & (x < self.values.shape[0]) & (y < self.values.shape[1])
        return self.values[x * inside, y * inside] * inside

    def along(self, starts: Floats | Ints, ends: Floats | Ints) -> NDArray[Any]:
        return self.at(line_cells(starts, ends))

    def tiles(self, floor: str) -> Iterator[tuple[Tile, Cells]]:
        """The grid cut at tile borders, without tiles that hold only zeros."""
        before = self.corner % TILE
        after = -(before + self.values.shape) % TILE
        whole = Grid(np.pad(self.values, list(zip(before, after, strict=True))), self.corner - before)
        for tile in tiles_between(floor, self.corner, self.corner + self.values.shape - 1):
            if whole.part(tile).any():
                yield tile, whole.part(tile)


def cell_of(xy_m: ArrayLike) -> Ints:
    return np.floor(np.asarray(xy_m) / CELL_M).astype(np.int64)


def center_m(cells: ArrayLike) -> Floats:
    return (np.asarray(cells) + 0.5) * CELL_M


def line_cells(starts: Floats | Ints, ends: Floats | Ints) -> Ints:
    """Cells (..., samples, 2) on straight lines between cell coordinates (..., 2), under half a cell apart."""
    steps, whole = (ends - starts).astype(np.float32), np.floor(starts)
    shares = np.linspace(0, 1, 2 + int(2 * np.linalg.norm(steps, axis=-1).max(initial=0)), dtype=np.float32)
    offsets = (starts - whole).astype(np.float32)[..., None] + steps[..., None] * shares
    return np.swapaxes(np.rint(offsets).astype(np.int32) + whole.astype(np.int32)[..., None], -1, -2)


def tiles_between(floor: str, low_cell: Ints, high_cell: Ints) -> list[Tile]:
    low, high = Tile.at(floor, low_cell), Tile.at(floor, high_cell)
    return [Tile(floor, x, y) for x, y in product(range(low.x, high.x + 1), range(low.y, high.y + 1))]


def with_neighbors(tiles: Iterable[Tile]) -> list[Tile]:
    return sorted({near for tile in tiles for near in tile.with_neighbors()})


def in_batches(tiles: Iterable[Tile], side: int = 16) -> list[list[Tile]]:
    """Groups of tiles that each fit a window of bounded size."""
    batches = defaultdict(list)
    for tile in sorted(tiles):
        batches[tile.floor, (tile.x + side // 2) // side, (tile.y + side // 2) // side].append(tile)
    return list(batches.values())


def blocked(cells: Cells, where: Bools) -> Cells:
    """With an obstacle there that bounds no room."""
    return np.where(where, cells & ~np.uint8(FREE) | OCCUPIED, cells)


def small_parts(mask: Bools, max_side_m: float) -> Bools:
    """The cells of each connected part that fits in a square of this side."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)
    sides = np.maximum(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT])
    return mask & (sides <= round(max_side_m / CELL_M))[labels]


def dilated(mask: Bools, cells: int) -> Bools:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)).view(bool)
