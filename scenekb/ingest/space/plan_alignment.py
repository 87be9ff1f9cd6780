"""Where another program's floor plan lies in a map, from the walls and the free space that both show."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage, optimize

from scenekb.geometry.arrays import Floats
from scenekb.ingest.space.grid import CELL_M, FREE, OCCUPIED, WALL, Grid, center_m, dilated

_SAME_WALL_M = 0.15
_MIN_WALLS_M = 6.0
_MIN_AGREEMENT = 0.7
_RIVAL_GAP = 0.05
_COARSE_M = 0.2
_MAX_COARSE_CELLS = 500
_SEARCH_RADIUS_M = 8.0  # of the part of the map that proposes poses: a step of yaw moves its rim by a coarse cell
_YAWS = np.radians(np.arange(0, 360, 3))
_PROPOSALS = 12
_MOST_POINTS = 3000


class _Fit(NamedTuple):
    agreement: float
    plan_T_map: Floats  # x, y and yaw


def align_plan(plan: Grid, seen: Grid) -> Floats | str:
    """The plan's pose in the map as x, y and yaw, or why it has none. `seen` is what depth made of the floor."""
    match = _Match(plan, seen)
    if match.fit(np.zeros(3)).agreement >= _MIN_AGREEMENT:
        return np.zeros(3)
    if len(match.walls_m) * CELL_M < _MIN_WALLS_M:
        return f"the map shows under {_MIN_WALLS_M:g} m of wall on this floor"
    best, *others = sorted(map(match.refined, match.proposals()), key=lambda fit: -fit.agreement)
    if best.agreement < _MIN_AGREEMENT:
        return f"at best {max(best.agreement, 0):.0%} of the map agrees with it, and {_MIN_AGREEMENT:.0%} must"
    placed_m = moved(match.walls_m, best.plan_T_map)
    for rival in others:
        is_elsewhere = np.abs(moved(match.walls_m, rival.plan_T_map) - placed_m).max() > 0.5
        if is_elsewhere and rival.agreement > best.agreement - _RIVAL_GAP:
            return "it fits the map in more than one way"
    yaw = best.plan_T_map[2]
    return np.r_[moved(-best.plan_T_map[:2], np.array([0, 0, -yaw])), math.remainder(-yaw, math.tau)]


class _Match:
    def __init__(self, plan: Grid, seen: Grid) -> None:
        self._plan = Grid(np.pad(plan.values, 20), plan.corner - 20)
        is_free = seen.values & FREE > 0
        # Only the faces that a laser would see too.
        self.walls_m = _points_m(seen, (seen.values & WALL > 0) & dilated(is_free, 2))
        self._free_m = _points_m(seen, ~dilated(~is_free, 3))
        faces = (self._plan.values & OCCUPIED > 0) & dilated(self._plan.values & FREE > 0, 1)
        self._to_wall_m = cv2.distanceTransform((~faces).view(np.uint8), cv2.DIST_L2, 5) * CELL_M

    def fit(self, plan_T_map: Floats) -> _Fit:
        """The share of the map's walls that lie on the plan's, less that of its free space that is not free there."""
        cells = self._plan.at(np.floor(moved(self._free_m, plan_T_map) / CELL_M).astype(int))
        faults = self._gaps_m(plan_T_map) > _SAME_WALL_M, cells & FREE == 0
        return _Fit(1 - sum(float(fault.mean()) for fault in faults if len(fault)), plan_T_map)

    def refined(self, plan_T_map: Floats) -> _Fit:
        for scale_m in 0.3, 0.08:
            start = plan_T_map
            step = optimize.least_squares(
                lambda nudge, start=start: self._gaps_m(self._nudged(start, nudge)),
                np.ones(3),
                loss="cauchy",
                f_scale=scale_m,
                diff_step=0.005,
                max_nfev=30,
            )
            plan_T_map = self._nudged(start, step.x)
        return self.fit(plan_T_map)

    def proposals(self) -> list[Floats]:
        """The best shifts at each yaw, by correlation on a coarse grid."""
        cell_m = max(_COARSE_M, max(self._plan.values.shape) * CELL_M / _MAX_COARSE_CELLS)
        middle_m = self.walls_m[np.linalg.norm(self.walls_m - np.median(self.walls_m, 0), axis=1).argmin()]
        near = [xy[np.linalg.norm(xy - middle_m, axis=1) < _SEARCH_RADIUS_M] for xy in (self.walls_m, self._free_m)]
        half = int(_SEARCH_RADIUS_M / cell_m) + 1
        fields = [
            np.pad(cv2.resize(field, None, None, CELL_M / cell_m, CELL_M / cell_m, cv2.INTER_AREA), half)
            for field in (np.exp(-((self._to_wall_m / 0.3) ** 2)), (self._plan.values & FREE).astype(np.float32))
        ]
        found = []
        for yaw in _YAWS:
            scores = np.zeros(np.subtract(fields[0].shape, 2 * half), np.float32)
            for field, xy in zip(fields, near, strict=True):
                stamp = np.zeros((2 * half + 1,) * 2, np.float32)
                cells = np.rint(moved(xy - middle_m, np.array([0, 0, yaw])) / cell_m).astype(int) + half
                np.add.at(stamp, tuple(cells.T), 1 / max(len(xy), 1))
                scores += cv2.matchTemplate(field, stamp, cv2.TM_CCORR)
            peaks = np.argwhere(scores == cv2.dilate(scores, np.ones((5, 5), np.uint8)))
            for peak in peaks[np.argsort(-scores[tuple(peaks.T)])[:2]]:
                found.append((-scores[tuple(peak)], yaw, self._plan.corner * CELL_M + (peak + 0.5) * cell_m))
        chosen: list[tuple[float, Floats]] = []
        for _, yaw, at_m in sorted(found, key=lambda entry: entry[0]):
            is_new = all(np.cos(yaw - other) < 0.98 or np.hypot(*at_m - xy) > 1 for other, xy in chosen)
            chosen += [(yaw, at_m)] * (is_new and len(chosen) < _PROPOSALS)
        return [np.r_[at_m - moved(middle_m, np.array([0, 0, yaw])), yaw] for yaw, at_m in chosen]

    def _nudged(self, plan_T_map: Floats, nudge: Floats) -> Floats:
        """Turns about the walls' middle, not the origin. Ones change nothing, since the solver's steps are relative."""
        middle_m, yaw = self.walls_m.mean(0), plan_T_map[2] + (nudge[2] - 1) / 5
        return np.r_[moved(middle_m, plan_T_map) + nudge[:2] - 1 - moved(middle_m, np.array([0, 0, yaw])), yaw]

    def _gaps_m(self, plan_T_map: Floats) -> Floats:
        cells = moved(self.walls_m, plan_T_map) / CELL_M - 0.5 - self._plan.corner
        return ndimage.map_coordinates(self._to_wall_m, cells.T, order=1, mode="nearest").astype(float)


def _points_m(grid: Grid, mask: np.ndarray) -> Floats:
    cells = np.argwhere(mask)
    return center_m(cells[:: len(cells) // _MOST_POINTS + 1] + grid.corner).reshape(-1, 2)


def moved(xy_m: Floats, pose: Floats) -> Floats:
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    return xy_m @ np.array([[cos, sin], [-sin, cos]]) + pose[:2]
