"""Storeys, from the area of level surface at each height, and each deployment's drift against them."""

import logging
from collections.abc import Mapping

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.ingest.space.carving import LEVEL_CELLS
from scenekb.ingest.space.depth_view import DepthView
from scenekb.ingest.space.grid import CELL_M, cell_of
from scenekb.scene.map_state import MapState

log = logging.getLogger(__name__)

STOREY_M = 2.1  # two floors are at least this far apart
_MIN_AREA_M2 = 1.0
_MIN_SHARE = 0.15  # of the largest level surface within a storey above; a stair or a landing has less
_TABLE_M2, _LARGEST_TABLE_M2 = 4.0, 10.0
_HIGHEST_TABLE_M = 1.3
_OVER_TABLE_M = 1.15  # few cameras are carried higher than this above a table
_GLIMPSE_M2 = 0.15
_SETTLED_M = 0.1
_MAX_SLOPE = 0.08  # a wheelchair ramp's; stairs are far steeper
_JITTER_M = 0.02
_DRIFT_WARNING_M = 0.3


def floor_at(heights: Mapping[str, float], z: float) -> str:
    """The highest floor under this height, or else the lowest."""
    under = [floor for floor, height in heights.items() if height <= z + 0.1]
    return max(under, key=heights.__getitem__) if under else min(heights, key=heights.__getitem__)


class Floors:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self.heights: dict[str, float] = state.record("floors", "heights", {})
        self._levels: dict[int, list[float]] = state.record("floors", "levels", {})  # cell: squares, sum of heights
        self._cameras: set[int] = set(state.record("floors", "cameras", ()))
        self._declared: list[float] = state.record("floors", "declared", [])
        self._former: dict[str, float] = {}  # floors that get their ids back if they are found again

    def forget_measurements(self) -> None:
        self._levels, self._cameras, self._former = {}, set(), self.heights
        for deployment in self._state.records("drift"):
            self._state.drop_record("drift", deployment)
        self._identify()

    def add(self, new_levels_m: Floats, camera_z: float) -> None:
        cells = cell_of(new_levels_m)
        for cell in np.unique(cells).tolist():
            count, total = self._levels.get(cell, (0, 0.0))
            self._levels[cell] = [count + int(np.sum(cells == cell)), total + float(new_levels_m[cells == cell].sum())]
        self._cameras.add(int(cell_of(camera_z)))
        self._identify()

    def declare(self, z: float) -> str:
        """The floor at about this height, made if there is none."""
        if all(abs(z - height) >= STOREY_M for height in self._declared):
            self._declared.append(z)
            self._identify()
        return min(self.heights, key=lambda floor: abs(self.heights[floor] - z))

    def without_drift(self, deployment: str, view: DepthView) -> tuple[DepthView, Floats]:
        """The view with the floor in it at the floor's known height, and where the camera came from."""
        # A new deployment gets the benefit of some metres of travel, since its alignment is not exact either.
        drift_m, unchecked_m, last = self._state.record("drift", deployment, (0.0, 3.0, view.position))
        unchecked_m += float(np.linalg.norm((view.position - last)[:2]))
        floor_z = self.heights[floor_at(self.heights, view.position[2] - drift_m - 0.2)] if self.heights else np.inf
        errors_m = view.surface[view.is_level, 2] - drift_m - floor_z
        errors_m = errors_m[np.abs(errors_m) < min(0.13 + 0.02 * unchecked_m, 0.35)]
        seen_z = floor_z
        if len(errors_m) > 0.01 * view.clear_m.size:
            before_m, error_m, limit_m = drift_m, float(np.median(errors_m)), _JITTER_M + _MAX_SLOPE * unchecked_m
            drift_m, unchecked_m = drift_m + min(max(error_m, -limit_m), limit_m), 0.0
            seen_z += before_m + error_m - drift_m
            if abs(before_m) <= _DRIFT_WARNING_M < abs(drift_m):
                log.warning("The floor under deployment %r has drifted by %.2f m in height", deployment, drift_m)
        self._state.put_record("drift", deployment, (drift_m, unchecked_m, view.position.copy()))
        return view.lowered(drift_m).with_flat_floor(seen_z, floor_z), last - (0, 0, drift_m)

    def store(self) -> set[str]:
        """Returns the floors that have come, gone or moved since the last call."""
        before = self._state.record("floors", "heights", {})
        self._former = {}
        if before or self._cameras or self._declared:
            self._state.put_record("floors", "heights", self.heights)
            self._state.put_record("floors", "levels", self._levels)
            self._state.put_record("floors", "cameras", sorted(self._cameras))
            self._state.put_record("floors", "declared", self._declared)
        return {floor for floor, _ in before.items() ^ self.heights.items()}

    def _identify(self) -> None:
        found = self._measured()
        found += [z for z in self._declared if all(abs(z - height) >= STOREY_M for height in found)]
        known, self.heights = self._former | self.heights, {}
        for z in sorted(found):
            near = [floor for floor, height in known.items() if abs(height - z) < STOREY_M]
            floor = min(near, key=lambda key: abs(known[key] - z)) if near else self._state.new_id("f")
            before = known.pop(floor, np.inf)
            self.heights[floor] = before if abs(before - z) < _SETTLED_M else round(z, 3) + 0.0

    def _measured(self) -> list[float]:
        """From the bottom up, each large level surface that a camera has been above and that is not furniture."""
        if not self._levels:
            return []
        cells = np.array(sorted(self._levels))
        counts, totals = np.array([self._levels[cell] for cell in cells.tolist()]).T
        gaps_m = (cells - cells[:, None]) * CELL_M
        near = np.abs(gaps_m) < 1.5 * CELL_M
        areas_m2 = near @ counts * (LEVEL_CELLS * CELL_M) ** 2
        is_peak = areas_m2 >= (areas_m2 * (np.abs(gaps_m) < 2.5 * CELL_M)).max(1)
        largest_above_m2 = (areas_m2 * ((gaps_m >= 0) & (gaps_m < STOREY_M))).max(1)
        cameras_m = (np.array(sorted(self._cameras)) - cells[:, None]) * CELL_M
        visited = ((cameras_m > 0) & (cameras_m < STOREY_M + 0.5)).any(1)
        candidates = is_peak & visited & (areas_m2 >= np.maximum(_MIN_AREA_M2, _MIN_SHARE * largest_above_m2))
        # What has only been seen from close above must be larger than a table, the more so if something lies below it.
        below_m2 = (areas_m2 * ((gaps_m <= -0.25) & (gaps_m > -_HIGHEST_TABLE_M))).max(1)
        from_afar = ((cameras_m > _OVER_TABLE_M) & (cameras_m < STOREY_M + 0.5)).any(1)
        candidates &= from_afar | (areas_m2 > np.where(below_m2 < _GLIMPSE_M2, _TABLE_M2, _LARGEST_TABLE_M2))
        heights: list[float] = []
        for z in (near @ totals / (near @ counts))[candidates].tolist():
            if not heights or z - heights[-1] >= STOREY_M:
                heights.append(z)
        return heights
