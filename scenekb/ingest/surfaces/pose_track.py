"""Keeps one run's poses on the map: a correction that is carried from each keyframe to the next."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.poses import invert, pose_from, transform
from scenekb.ingest.surfaces.registration import Fit
from scenekb.ingest.tuning import POSES, Poses

TRACK = "pose_track"  # the kind of its record
_MEMORY = 0.75  # of the running mean of shifts


class Track(NamedTuple):
    refined_T_given: Pose
    usual_shift_m: float = 0.0
    corrections: int = 0
    adjusted_at: tuple[int, int] = (0, 0)  # the count of corrections and the keyframe, when the whole run last was

    def applied_to(self, map_T_other: Pose, origin: Floats) -> Pose:
        """The track's own coordinates count from the surfaces' `origin`."""
        shift = pose_from(np.eye(3), origin)
        return shift @ self.refined_T_given @ invert(shift) @ map_T_other

    def after(self, fit: Fit | None, keyframe: int, visit_start: int, tuning: Poses = POSES) -> "Track":
        """`fit` is of the scan as this track placed it."""
        if fit is None or fit.agreement < tuning.least_agreement:
            return self
        usual_shift_m = _MEMORY * self.usual_shift_m + (1 - _MEMORY) * min(fit.shift_m, 2 * tuning.restless_m)
        is_long_known = fit.born < max(visit_start, keyframe - tuning.long_known)
        is_restless = usual_shift_m > tuning.restless_m
        least_m = tuning.close_m if is_restless or (is_long_known and self.corrections) else tuning.sound_m
        if fit.shift_m < least_m:
            return self._replace(usual_shift_m=usual_shift_m)
        correction = fit.new_T_old @ self.refined_T_given
        if is_restless and not is_long_known:
            correction = _leaked(correction, fit.center, tuning)
        return Track(correction, usual_shift_m, self.corrections + 1, self.adjusted_at)


def with_drift(map_T_world: Pose, deployment: str, record: Callable[[str, str], Any]) -> Pose:
    """Where the deployment's world lies in the map as its robot is now."""
    track = record(TRACK, deployment)
    return Track(*track).applied_to(map_T_world, record("objects", "origin")) if track else map_T_world


def _leaked(correction: Pose, center: Floats, tuning: Poses) -> Pose:
    turn, move_m = Rotation.from_matrix(correction[:3, :3]).as_rotvec(), transform(correction, center) - center
    kept = 1 - min(tuning.leak, tuning.most_leak_m / (np.linalg.norm([*turn, *move_m]) + 1e-9))
    rotation = Rotation.from_rotvec(kept * turn).as_matrix()
    return pose_from(rotation, center + kept * move_m - rotation @ center)
