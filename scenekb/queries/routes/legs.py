"""The stretches of a route, checked against the grid for one robot on one floor."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.graph import MCP_Geometric

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.space.grid import CELL_M, KEEP_OUT, OCCUPIED, TILE, Grid, line_cells, tiles_between
from scenekb.ingest.space.places import distance_cm
from scenekb.queries.routes.terrain import Terrain

_UNDOCK = round(0.6 / CELL_M)
_DETOUR_MARGINS = (10, TILE // 2, 2 * TILE)
_COMFORT_CM = 5
_SHORT_CUT_ROUNDS = 4
_NEAREST_PLACES = 12


@dataclass(frozen=True)
class Legs:
    terrain: Terrain
    floor: str
    needed_cm: int

    def undocked(self, start: Ints) -> Ints | None:
        """The nearest cell where the robot is known to fit.

        It may stand against a wall, or on floor that no camera saw. So its first steps need only lead away from
        known obstacles.
        """
        clearance = self._window("clearance", start, start, _UNDOCK)
        if clearance.at(start) >= self.needed_cm:
            return start
        fitting = np.argwhere(clearance.values >= self.needed_cm) + clearance.corner
        lines, barred = line_cells(start[None], fitting), self._barred(start)
        room_cm = Grid(distance_cm(barred.values), barred.corner).at(lines)
        leads_away = room_cm >= np.minimum(np.maximum.accumulate(room_cm, axis=1), self.needed_cm)
        fitting = fitting[(leads_away & ~barred.at(lines)).all(1)]
        return fitting[np.linalg.norm(fitting - start, axis=1).argmin()] if len(fitting) else None

    def touches_nothing(self, cell: Ints) -> bool:
        """Whether a robot there is clear of known obstacles and keep-outs. The ground may be unknown."""
        barred = self._barred(cell)
        return bool(Grid(distance_cm(barred.values), barred.corner).at(cell) >= self.needed_cm)

    def joined(self, cell: Ints, places: Ints) -> Ints:
        """Rows of `places` that are near and in straight reach; if none is, the nearest that a bent way reaches."""
        distances = np.hypot(*(places - cell).T)
        near = np.flatnonzero(distances <= 1.5 * TILE)
        near = near[np.argsort(distances[near], kind="stable")]
        straight = near[:_NEAREST_PLACES]
        if len(straight := straight[self._are_clear(cell[None], places[straight], self.needed_cm)]):
            return straight
        clearance = self._window("clearance", cell, cell, 3 * TILE // 2)
        parts = Grid(cv2.connectedComponents((clearance.values >= self.needed_cm).view(np.uint8))[1], clearance.corner)
        return near[parts.at(places[near]) == parts.at(cell)][:1]

    def through(self, stops: Ints) -> Ints | None:
        """Corners of a way past these stops on which the robot fits, or None if the grid has none."""
        stops = stops[np.r_[True, np.diff(stops, axis=0).any(1)]]
        blocked = np.flatnonzero(~self._are_clear(stops[:-1], stops[1:], self.needed_cm))
        pieces = np.split(stops, blocked + 1)
        for number, leg in reversed(list(enumerate(blocked, 1))):
            if (bends := self._detour(stops[leg], stops[leg + 1])) is None:
                return None
            pieces.insert(number, bends)
        return self._shortened(np.concatenate(pieces))

    def is_clear_from(self, xy_m: Sequence[float], cell: Ints) -> bool:
        return bool(self._are_clear(np.array([xy_m]) / CELL_M - 0.5, cell[None], self.needed_cm)[0])

    def _detour(self, start: Ints, end: Ints) -> Ints | None:
        for margin in _DETOUR_MARGINS:
            clearance = self._window("clearance", start, end, margin)
            costs = np.where(clearance.values >= self.needed_cm + _COMFORT_CM, 1.0, 2.0)
            search = MCP_Geometric(np.where(clearance.values >= self.needed_cm, costs, np.inf))
            goal = tuple(end - clearance.corner)
            if np.isfinite(search.find_costs([start - clearance.corner], [goal])[0][goal]):
                return _bends(np.array(search.traceback(goal)) + clearance.corner, clearance, self.needed_cm)
        return None

    def _shortened(self, cells: Ints) -> Ints:
        """Leaves out corners that the robot can cut with room to spare. Every other one is tried at once."""
        for parity in (1, 2) * _SHORT_CUT_ROUNDS:
            corners = np.arange(parity, len(cells) - 1, 2)
            corners = corners[np.linalg.norm(cells[corners + 1] - cells[corners - 1], axis=1) <= 2 * TILE]
            needless = self._are_clear(cells[corners - 1], cells[corners + 1], self.needed_cm + _COMFORT_CM)
            cells = np.delete(cells, corners[needless], axis=0)
        return cells

    def _are_clear(self, starts: Floats | Ints, ends: Ints, needed_cm: int) -> Bools:
        if not len(ends):
            return np.zeros(0, bool)
        return self.terrain.clearance_along(self.floor, starts, ends).min(1) >= needed_cm

    def _barred(self, around: Ints) -> Grid:
        cells = self._window("cells", around, around, TILE)
        return Grid(cells.values & (OCCUPIED | KEEP_OUT) > 0, cells.corner)

    def _window(self, kind: str, a: Ints, b: Ints, margin: int) -> Grid:
        low, high = np.minimum(a, b) - margin, np.maximum(a, b) + margin
        grid = self.terrain.grid(kind, tiles_between(self.floor, low, high))
        (x0, y0), (x1, y1) = low - grid.corner, high - grid.corner + 1
        return Grid(grid.values[x0:x1, y0:y1], low)


def _bends(path: Ints, clearance: Grid, needed_cm: int) -> Ints:
    """Few cells of a path, without its ends, between which straight lines are as good."""
    kept = [0]
    while kept[-1] < len(path) - 1:
        is_clear = clearance.along(path[kept[-1], None], path[kept[-1] + 1 :]).min(1) >= needed_cm
        kept.append(kept[-1] + 1 + int(np.flatnonzero(is_clear).max(initial=0)))
    return path[kept[1:-1]]
