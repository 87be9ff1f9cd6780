"""Where each deployment's camera has been. A pose that leaps from there is doubted until later frames bear it out.

A first frame has nothing to leap from, and is the likeliest to be wrong, so it is doubted too.
"""

import math
from typing import NamedTuple

from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState

RECORDS = ("trail", "doubted")

_STEP_M, _SPEED_M_PER_S, _LONGEST_PAUSE_S = 5.0, 5.0, 20.0
_BORNE_OUT_BY = 3  # frames in a row that agree
_MOST_DOUBTED = 64
_END_LASTS = 32  # frames. Two recordings that are sent at once, under one name, give a trail two ends


class Fix(NamedTuple):
    keyframe: int
    timestamp_ns: int
    position_m: list[float]

    def is_a_step_from(self, other: "Fix") -> bool:
        pause_s = min(abs(self.timestamp_ns - other.timestamp_ns) / 1e9, _LONGEST_PAUSE_S)
        return math.dist(self.position_m, other.position_m) <= _STEP_M + _SPEED_M_PER_S * pause_s


class Doubt(NamedTuple):
    reason: str
    borne_out: list[int]  # keyframes, this one among them; or none


class Trail:
    def __init__(self, state: MapState, deployment: str) -> None:
        self._state, self._deployment = state, deployment
        self._ends = [(Fix(*fix), age) for fix, age in state.record("trail", deployment, [])]
        doubted, self._in_a_row = state.record("doubted", deployment, ([], 0))
        self._doubted = [Fix(*fix) for fix in doubted]

    def follow(self, keyframe: Keyframe) -> Doubt | None:
        fix = Fix(keyframe.id, keyframe.frame.timestamp_ns, keyframe.frame.world_T_camera[:3, 3].tolist())
        # Time that passed while other frames came is no pause in which the camera could have gone far unseen.
        stamps_ns = [each.timestamp_ns for each in (*(end for end, _ in self._ends), *self._doubted[-1:])]
        before_ns = min(stamps_ns, key=lambda ns: abs(ns - fix.timestamp_ns), default=0)
        if any(fix.is_a_step_from(end._replace(timestamp_ns=before_ns)) for end, _ in self._ends):
            self._extend([fix])
            return None
        reason = "Too few frames at the start of its run agree with its pose."
        if self._ends:
            reason = f"Its pose jumps {distance_in_words(math.dist(fix.position_m, self._ends[-1][0].position_m))}."
        agrees = self._in_a_row and fix.is_a_step_from(self._doubted[-1])
        self._doubted, self._in_a_row = [*self._doubted, fix][-_MOST_DOUBTED:], self._in_a_row + 1 if agrees else 1
        if self._in_a_row >= _BORNE_OUT_BY:
            return Doubt(reason, self._extend(_way_to_last(self._doubted)))
        self._save()
        return Doubt(reason, [])

    def begin(self) -> list[int]:
        """With no more frames to wait for, the most that agree are believed."""
        ways = (_way_to_last(self._doubted[: end + 1]) for end in range(len(self._doubted)))
        return self._extend(max(ways, key=len))

    def _extend(self, way: list[Fix]) -> list[int]:
        recent = ((end, age + 1) for end, age in self._ends if age < _END_LASTS)
        others = [(end, age) for end, age in recent if math.dist(end.position_m, way[-1].position_m) > _STEP_M]
        self._ends, self._in_a_row = [*others, (way[-1], 0)], 0
        self._doubted = [fix for fix in self._doubted if fix not in way]
        self._save()
        return [fix.keyframe for fix in way]

    def _save(self) -> None:
        if self._ends:
            self._state.put_record("trail", self._deployment, self._ends)
        if self._doubted:
            self._state.put_record("doubted", self._deployment, (self._doubted, self._in_a_row))
        else:
            self._state.drop_record("doubted", self._deployment)


def not_begun(state: MapState) -> list[str]:
    """The deployments that have sent too few frames to bear out their first."""
    return [name for name in state.record_keys("doubted") if not state.record("trail", name)]


def distance_in_words(distance_m: float) -> str:
    return f"{distance_m:.0f} m" if distance_m < 2000 else f"{distance_m / 1000:,.0f} km"


def _way_to_last(fixes: list[Fix]) -> list[Fix]:
    way = [fixes[-1]]
    for fix in fixes[-2::-1]:
        if fix.is_a_step_from(way[-1]):
            way.append(fix)
    return way[::-1]
