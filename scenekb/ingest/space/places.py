"""Places along the Voronoi diagram of free space, and the ways between them."""

from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.space.flooding import widest_ways
from scenekb.ingest.space.grid import CELL_M, FREE, KEEP_OUT, OCCUPIED, Cells, Grid, dilated, small_parts
from scenekb.ingest.space.voronoi import find_ridge

MAX_CLEARANCE_CM = 250
MIN_CLEARANCE_CM = 10
_SPACING_M = (0.35, 1.5)
_MAX_SHIFT = 3  # cells that a place may move and keep its id
_PINHOLE_M = 0.1


class Link(NamedTuple):
    a: int
    b: int
    clearance_cm: int  # at the narrowest of the widest way between them, which may bend
    meeting: tuple[int, int]  # a cell on that way, counted from the grid's corner


def clearance_cm(cells: Cells) -> Cells:
    """The distance to the nearest cell that is kept out of, or is not known to be free."""
    blocked = cells & (FREE | KEEP_OUT) != FREE
    blocked &= ~small_parts(blocked, _PINHOLE_M) | (cells & (OCCUPIED | KEEP_OUT) > 0)
    return distance_cm(blocked)


def distance_cm(blocked: Bools) -> Cells:
    """From anywhere in a cell to anywhere in the nearest blocked one, so never more than the true distance."""
    distances = cv2.distanceTransform((~dilated(blocked, 1)).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.minimum(distances * (100 * CELL_M) + 1e-3, MAX_CLEARANCE_CM).astype(np.uint8)


def choose_places(clearance: Grid, wanted: Bools, fixed: Ints, earlier: Ints) -> tuple[Ints, Ints]:
    """Cells within `wanted`, spaced from each other and from `fixed`; and for each a row of `earlier`, or -1.

    Narrows come first, so that a way through a door runs down its middle. Earlier places come next, to keep their ids.
    """
    cells, is_narrows = _candidates(clearance.values, wanted)
    cells = cells + clearance.corner
    heirs = np.full(len(cells), -1)
    if len(cells) and len(earlier):
        shifts, nearest = KDTree(cells).query(earlier, distance_upper_bound=_MAX_SHIFT + 0.1)
        heirs[nearest[np.isfinite(shifts)]] = np.flatnonzero(np.isfinite(shifts))
    room = clearance.at(cells).astype(int)
    order = np.lexsort((np.where(is_narrows, room, -room), heirs < 0, ~is_narrows))
    everything = np.concatenate([fixed, cells[order]])
    chosen = order[_spread(everything, _spacing(clearance.at(everything)), len(fixed))]
    return cells[chosen], heirs[chosen]


def link_places(clearance: Grid, cells: Ints) -> list[Link]:
    """The ways between neighbouring places, but for those that two shorter ones, each as wide, make needless."""
    ways = widest_ways(clearance.values, cells - clearance.corner, MIN_CLEARANCE_CM)
    lengths = np.linalg.norm(cells[ways[:, 0]] - cells[ways[:, 1]], axis=1)
    links = []
    widths: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for a, b, width, x, y in ways[np.argsort(lengths, kind="stable")].tolist():
        if not any(min(widths[a][c], widths[b][c]) >= width for c in widths[a].keys() & widths[b].keys()):
            links.append(Link(a, b, width, (x, y)))
        widths[a][b] = widths[b][a] = width
    return links


def _spacing(clearances_cm: Cells) -> Floats:
    """In cells. Two places this far apart have discs that meet, so no wall can lie between them."""
    return np.clip(clearances_cm * 0.02, *_SPACING_M) / CELL_M


def _candidates(clearance: Cells, wanted: Bools) -> tuple[Ints, Bools]:
    """Cells on the diagram, and whether each is the narrowest point of a passage."""
    usable = wanted & (clearance >= MIN_CLEARANCE_CM)
    ridge = find_ridge(clearance > 0, 100)
    facing = np.full(clearance.shape, 255, np.uint8)
    passage = tuple(ridge.cells[ridge.angles_deg >= 155].T)
    facing[passage] = clearance[passage]
    narrows = (facing == cv2.erode(facing, np.ones((9, 9), np.uint8))) & (facing < 100)
    # In a hall the diagram depends on walls too far away for a local update, so a lattice stands in for it.
    chosen = np.zeros(clearance.shape, bool)
    chosen[::16, ::16] = True
    at_limit = clearance == MAX_CLEARANCE_CM
    chosen &= at_limit
    chosen[tuple(ridge.cells.T)] |= ~at_limit[tuple(ridge.cells.T)]
    return np.argwhere(chosen & usable), narrows[chosen & usable]


def _spread(cells: Ints, spacing: Floats, fixed_count: int) -> list[int]:
    """Takes cells in order, skipping those too near one taken. Counted from the first that is not fixed."""
    tree, skipped, taken = KDTree(cells), np.zeros(len(cells), bool), []
    for index in range(len(cells)):
        if index < fixed_count or not skipped[index]:
            near = np.array(tree.query_ball_point(cells[index], spacing[index]))
            skipped[near[np.linalg.norm(cells[near] - cells[index], axis=1) < spacing[near]]] = True
            taken.append(index - fixed_count)
    return taken[fixed_count:]
