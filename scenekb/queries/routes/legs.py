"""The straight stretches of a route that are not links between places: the first, the last, and short cuts."""

from collections.abc import Iterable

import numpy as np

from scenekb.geometry.arrays import Ints
from scenekb.ingest.space.grid import CELL_M, OCCUPIED, TILE, Grid, Tile, line_cells
from scenekb.ingest.space.places import distance_cm
from scenekb.queries.routes.network import Network, Paths
from scenekb.queries.routes.terrain import Terrain

_UNDOCK = 0.6 / CELL_M
_SHORT_CUT_MARGIN_CM = 5
_SHORT_CUT_ROUNDS = 4
_LAST_PLACES = 16


def first_places(terrain: Terrain, network: Network, floor: str, start: Ints, needed_cm: int) -> Ints:
    """The places in straight reach of the start.

    A robot may stand against a wall, or on floor that no camera saw. So its first steps need only bring it no nearer
    to a known obstacle than it is already.
    """
    near, tiles = network.near(start, TILE), Tile.at(floor, start).with_neighbors()
    if not len(near):
        return near
    cells, lines = terrain.grid("cells", tiles), line_cells(start[None], network.cells[near])
    from_obstacles = Grid(distance_cm(cells.values & OCCUPIED > 0), cells.corner)
    room_cm = from_obstacles.at(lines)
    undocking = (np.linalg.norm(lines - start, axis=-1) <= _UNDOCK) & (cells.at(lines) & OCCUPIED == 0)
    undocking &= room_cm >= np.minimum(np.maximum.accumulate(room_cm, axis=1), needed_cm)
    fits = terrain.grid("clearance", tiles).at(lines) >= needed_cm
    return near[(fits | undocking).all(1) & fits[:, -1]]


def last_leg(
    terrain: Terrain, network: Network, floor: str, paths: Paths, goals: Iterable[Ints], needed_cm: int
) -> tuple[int, Ints] | None:
    """The first of these goal cells that a reachable place has a straight way to, and the best such place."""
    reachable = np.flatnonzero(np.isfinite(paths.lengths))
    for cells in goals:
        lengths = np.hypot(*np.moveaxis(network.cells[reachable] - cells[:, None], -1, 0))
        nearest = np.argpartition(lengths, min(_LAST_PLACES, len(reachable)) - 1, axis=1)[:, :_LAST_PLACES]
        places, lengths = reachable[nearest], np.take_along_axis(lengths, nearest, 1)
        usable = lengths <= TILE
        ends = np.where(usable[..., None], network.cells[places], cells[:, None])
        usable &= terrain.clearance_along(floor, cells[:, None], ends).min(-1) >= needed_cm
        for row in np.flatnonzero(usable.any(1))[:1]:
            totals = np.where(usable[row], paths.lengths[places[row]] + lengths[row], np.inf)
            return int(places[row, totals.argmin()]), cells[row]
    return None


def shortened(terrain: Terrain, floor: str, cells: Ints, needed_cm: int) -> Ints:
    """Leaves out corners that the robot can cut with room to spare. Every other one is tried at once."""
    for parity in (1, 2) * _SHORT_CUT_ROUNDS:
        corners = np.arange(parity, len(cells) - 1, 2)
        corners = corners[np.linalg.norm(cells[corners + 1] - cells[corners - 1], axis=1) <= 2 * TILE]
        if len(corners):
            room_cm = terrain.clearance_along(floor, cells[corners - 1], cells[corners + 1]).min(1)
            cells = np.delete(cells, corners[room_cm >= needed_cm + _SHORT_CUT_MARGIN_CM], axis=0)
    return cells
