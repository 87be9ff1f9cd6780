"""Doorways: short gaps between two walls, with wider space on both sides. Closing them leaves the rooms."""

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.space.grid import CELL_M, NO_LINTEL, OPEN, TILE, WALL, Cells, Grid, dilated, small_parts
from scenekb.ingest.space.voronoi import find_ridge

MIN_ROOM_M2 = 0.8
_FURNITURE_M = 0.8
_ISLAND_M = 3.2
_SMALL_ROOM_M2 = 2.0
_MIN_AREA_PER_SQUARED_DOOR = 3.0
_DOOR_THINNESS = 0.75
_MAX_WIDTH_M = 2.6
_MAX_WIDTH_WITHOUT_LINTEL_M = 1.3
_DEPTHS_M = (0.2, 0.35, 0.5, 0.65, 0.8)  # how far before and behind a gap the width of the space is measured
_REACH_M = 1.5
_MIN_WIDENING_M = 0.25
_MIN_WIDENING_BOTH_SIDES_M = 1.5
_FACING_DEG = 165
_NEIGHBORHOOD = 9


def interior(cells: Cells) -> Bools:
    """All that is inside some room. Legs, bins and pillars stand in a room and do not bound it."""
    is_open = cells & OPEN > 0
    return is_open | small_parts(~is_open, _FURNITURE_M)


def find_islands(cells: Cells) -> Ints:
    """A number for each obstacle that stands free and is no larger than a group of desks; 0 elsewhere."""
    return cv2.connectedComponents(small_parts(cells & OPEN == 0, _ISLAND_M).view(np.uint8))[1]


def find_doorways(cells: Cells, islands: Ints | None = None) -> Ints:
    """The two jambs of each doorway, as cells (n, 2, 2). Give `islands` if the cells are cut from a larger plan."""
    inside = interior(cells)
    gaps = _gaps(cells, inside)
    island_of = (find_islands(cells) if islands is None else islands)[gaps[..., 0], gaps[..., 1]]
    beside_island = island_of.max(1) > 0
    is_recess = beside_island & (island_of[:, 0] == island_of[:, 1])
    room = Grid(inside.astype(np.uint8), np.zeros(2, int))
    scores = _scores(room, gaps, beside_island) * ~is_recess
    doorways = []
    # A closed doorway is a wall to the next, so a corridor does not seem to widen into the rooms along it.
    for index in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]:
        if _scores(room, gaps[index, None], beside_island[index, None])[0] and _leaves_rooms(room.values, gaps[index]):
            close(room.values, gaps[index])
            doorways.append(gaps[index])
    return np.array(doorways, int).reshape(-1, 2, 2)


def close(inside: Cells, jambs: Ints) -> None:
    cv2.line(inside, jambs[0, ::-1].tolist(), jambs[1, ::-1].tolist(), 0)


def sides_of(jambs: Ints) -> Ints:
    """A cell just before the doorway and one just behind it."""
    span = jambs[1] - jambs[0]
    step = 3 * span[::-1] * (1, -1) / np.linalg.norm(span)
    return np.floor(jambs.mean(0) + np.array([step, -step]) + 0.5).astype(int)


def _gaps(cells: Cells, inside: Bools) -> Ints:
    """Pairs of wall cells that face each other where the way is narrowest. An unexplored narrowing is none."""
    _, left, right, _ = find_ridge(inside, _FACING_DEG)
    gaps = np.unique(np.stack([left, right], axis=1), axis=0)
    widths = np.linalg.norm(gaps[:, 1] - gaps[:, 0], axis=1)
    middles = tuple(gaps.sum(1).T // 2)
    narrowest = np.full(inside.shape, np.inf, np.float32)
    np.minimum.at(narrowest, middles, widths)
    narrowest = cv2.erode(narrowest, np.ones((_NEIGHBORHOOD, _NEIGHBORHOOD), np.uint8))
    limits_m = np.where(cells[middles] & NO_LINTEL, _MAX_WIDTH_WITHOUT_LINTEL_M, _MAX_WIDTH_M)
    narrow = widths <= np.minimum(narrowest[middles] + 0.5, limits_m / CELL_M)
    wall = dilated((cells & WALL > 0) & ~inside, 1)
    return gaps[narrow & wall[gaps[..., 0], gaps[..., 1]].all(1)]


def _scores(room: Grid, gaps: Ints, beside_island: Bools) -> Floats:
    """0 for a gap that is no doorway; highest for a narrow one in a thin wall."""
    middle, span = gaps.mean(1), gaps[:, 1] - gaps[:, 0]
    width_m = np.linalg.norm(span, axis=1) * CELL_M
    one_metre = (span / width_m[:, None])[:, None, None]
    depths_m = np.outer((1, -1), _DEPTHS_M)[..., None]
    probes = middle[:, None, None] + one_metre[..., ::-1] * (1, -1) * depths_m  # gap, side, depth, xy
    reach_m = (width_m / 2 + _REACH_M)[:, None, None]
    rays = room.along(np.stack([probes, probes]), probes + np.multiply.outer((1, -1), one_metre * reach_m[..., None]))
    widening_m = np.minimum.accumulate(rays, axis=-1).mean(-1).sum(0) * reach_m - width_m[:, None, None] + CELL_M
    sides_m = np.sort(widening_m, axis=-1)[..., -2]  # not the widest, which may look down a crack
    is_doorway = (
        (sides_m.min(1) >= _MIN_WIDENING_M)
        & (sides_m.sum(1) >= _MIN_WIDENING_BOTH_SIDES_M)
        & room.along(middle[:, None], probes[:, :, 2]).all((1, 2))
    )
    thinness = np.clip(widening_m[..., :2] / _MIN_WIDENING_M, 0, 1).mean((1, 2))
    # An island is furniture, unless the gap is just like a door: then it may be the wall between two doors.
    is_doorway &= ~beside_island | ((width_m <= _MAX_WIDTH_WITHOUT_LINTEL_M) & (thinness >= _DOOR_THINNESS))
    return is_doorway * (thinness + (_MAX_WIDTH_M + 1 - width_m) / 5)


def _leaves_rooms(inside: Cells, jambs: Ints) -> bool:
    """Whether closing this gap would shut off nothing as small as a niche. Only a narrow door makes a tiny room."""
    low = np.maximum(jambs.min(0) - TILE, 0)
    (x0, y0), (x1, y1) = low, jambs.max(0) + TILE
    near = inside[x0:x1, y0:y1].copy()
    close(near, jambs - low)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(near, connectivity=4)
    areas = stats[Grid(labels, low).at(sides_of(jambs)), cv2.CC_STAT_AREA]
    in_proportion_m2 = _MIN_AREA_PER_SQUARED_DOOR * np.sum(np.square(jambs[1] - jambs[0])) * CELL_M**2
    return bool(areas.min() * CELL_M**2 >= np.clip(in_proportion_m2, MIN_ROOM_M2, _SMALL_ROOM_M2))
