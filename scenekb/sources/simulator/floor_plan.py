"""Rooms, doorways and walls. A plan grows a room at a time, each against an earlier one."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

import numpy as np
import shapely

from scenekb.geometry.arrays import Ints
from scenekb.geometry.box import Box
from scenekb.sources.simulator.materials import Material

GRID_M = 0.1  # wall centre lines and doorway centres lie on this grid
HALF_WALL_M = 0.06
CEILING_M = 2.6
LINTEL_M = 2.05

# The ranges of each kind's two sides, in grid cells, in the order in which a growing home gets them.
_SIDES = {
    "kitchen": ((54, 64), (48, 54)),
    "living room": ((45, 60), (38, 48)),
    "bedroom": ((40, 50), (36, 44)),
    "office": ((32, 44), (29, 36)),
    "hallway": ((50, 80), (16, 21)),
    "bathroom": ((29, 36), (25, 30)),
}
_SHARED_CELLS = 15  # the least wall that two rooms must share to have a doorway
_WALL_PAINTS = ((236, 230, 215), (214, 225, 232), (222, 230, 212), (238, 222, 208), (232, 232, 232))
_PLANKS = ((190, 150, 105), (165, 125, 90), (205, 180, 145))


@dataclass(frozen=True)
class Room:
    id: str
    kind: str
    bounds: tuple[float, float, float, float]  # x0, y0, x1, y1 of its walls' centre lines
    wall: Material
    floor: Material

    @cached_property
    def outline(self) -> shapely.Polygon:
        """The floor between its walls."""
        return shapely.box(*np.add(self.bounds, np.multiply((1, 1, -1, -1), HALF_WALL_M)))


@dataclass(frozen=True)
class Doorway:
    rooms: tuple[str, str]
    center_xy: tuple[float, float]
    width_m: float
    along: int  # the axis that its wall runs along

    def passage(self, reach_m: float = HALF_WALL_M) -> shapely.Polygon:
        """The floor in the opening, to this distance on both sides of the wall's centre line."""
        half = np.roll((self.width_m / 2, reach_m), self.along)
        return shapely.box(*(self.center_xy - half), *(self.center_xy + half))


def walls_of(room: Room, doorways: list[Doorway]) -> list[Box]:
    """The room's own half of each wall: full-height pieces, and a lintel over each of its doorways."""
    x0, y0, x1, y1 = room.bounds
    sides = [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
    openings = shapely.union_all([doorway.passage(2 * HALF_WALL_M) for doorway in doorways])
    walls = []
    for side in sides:
        strip = shapely.clip_by_rect(shapely.box(*room.bounds), *np.add(side, np.multiply((-1, -1, 1, 1), HALF_WALL_M)))
        for area, bottom_z in (strip.difference(openings), 0.0), (strip.intersection(openings), LINTEL_M):
            pieces = [piece.bounds for piece in shapely.get_parts(area) if piece.area > 0]
            walls += [Box((a, b, bottom_z), (c, d, CEILING_M)) for a, b, c, d in pieces]
    return walls


def _overlaps(cell: Ints, cells: Ints) -> Ints:
    """Per other room and axis, the length shared: zero where they touch, negative where they are apart."""
    return np.minimum(cell[1], cells[:, 1]) - np.maximum(cell[0], cells[:, 0])


def _shared_wall(cell: Ints, cells: Ints) -> Ints:
    overlaps = _overlaps(cell, cells)
    return np.where(overlaps.min(1) == 0, overlaps.max(1), 0)


def _beside(rng: np.random.Generator, neighbor: Ints, size: Ints) -> Ints:
    across = rng.integers(2)
    along, low = 1 - across, np.zeros(2, int)
    low[across] = rng.choice([neighbor[1, across], neighbor[0, across] - size[across]])
    flush = neighbor[0, along], neighbor[1, along] - size[along]
    low[along] = rng.choice(flush) + rng.choice([0, int(rng.integers(-20, 21))])
    return np.array([low, low + size])


def _attach(rng: np.random.Generator, cells: Ints, size: Ints) -> Ints:
    """Of a few places where the room fits, the one that shares most wall, which keeps a home compact."""
    fits: list[tuple[int, Ints]] = []
    while len(fits) < 4:
        cell = _beside(rng, cells[rng.integers(len(cells))], rng.permutation(size))
        shared = _shared_wall(cell, cells)
        if _overlaps(cell, cells).min(1).max() <= 0 and shared.max() >= _SHARED_CELLS:
            fits.append((shared.sum(), cell))
    return max(fits, key=lambda fit: fit[0])[1]


def _doorway(rng: np.random.Generator, rooms: tuple[str, str], a: Ints, b: Ints) -> Doorway:
    low, high = np.maximum(a[0], b[0]), np.minimum(a[1], b[1])
    along = int(np.argmax(high - low))
    width = rng.choice([8, 9, 9, 10, 11, 14] if (high - low).max() > 30 else [8, 9, 10])
    margin = (width + 1) // 2 + 2
    center = low.copy()
    center[along] = rng.integers(low[along] + margin, high[along] - margin + 1)
    x, y = (center * GRID_M).tolist()
    return Doorway(rooms, (x, y), float(width * GRID_M), along)


def make_room(rng: np.random.Generator, room_id: str, kind: str, bounds: tuple[float, float, float, float]) -> Room:
    planks = Material(_PLANKS[rng.integers(len(_PLANKS))], "planks", 1.2)
    floor = Material((205, 200, 190), "tiles", 1.2) if kind in ("kitchen", "bathroom") else planks
    return Room(room_id, kind, bounds, Material(_WALL_PAINTS[rng.integers(len(_WALL_PAINTS))]), floor)


def generate_plan(rng: np.random.Generator, room_count: int) -> tuple[list[Room], list[Doorway]]:
    kinds = rng.permutation(list(islice(cycle(_SIDES), room_count))).tolist()
    kinds.sort(key=lambda kind: kind != "hallway" or room_count > len(_SIDES))  # a flat grows around its hallway
    cells = np.zeros((room_count, 2, 2), int)
    rooms: list[Room] = []
    doorways = []
    for number, kind in enumerate(kinds):
        size = np.array([rng.integers(*side) for side in _SIDES[kind]])
        cells[number] = _attach(rng, cells[:number], size) if number else [(0, 0), rng.permutation(size)]
        rooms.append(make_room(rng, f"room_{number + 1}", kind, tuple((cells[number].ravel() * GRID_M).tolist())))
        neighbors = rng.permutation(np.flatnonzero(_shared_wall(cells[number], cells[:number]) >= _SHARED_CELLS))
        for rank, other in enumerate(neighbors):
            if rank == 0 or "hallway" in (kind, kinds[other]) or rng.random() < 0.3:
                doorways.append(_doorway(rng, (rooms[other].id, rooms[number].id), cells[other], cells[number]))
    return rooms, doorways
