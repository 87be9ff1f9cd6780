"""Chooses keyframes from poses alone, so that other frames are never decoded or sent."""

from collections import deque

from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import separation


class KeyframeGate:
    """Passes a frame unless a recent keyframe had nearly the same view."""

    def __init__(self, distance_m: float = 0.10, angle_deg: float = 8.0, refresh_s: float = 3.0) -> None:
        self._distance_m, self._angle_deg, self._refresh_ns = distance_m, angle_deg, refresh_s * 1e9
        # Several, because the cameras of one robot take turns.
        self._recent: deque[tuple[int, Pose]] = deque(maxlen=8)

    def __call__(self, timestamp_ns: int, world_T_camera: Pose) -> bool:
        for then_ns, pose in self._recent:
            distance_m, angle_deg = separation(pose, world_T_camera)
            # A camera that stands still must go on reporting, since the scene may change.
            fresh = abs(timestamp_ns - then_ns) < self._refresh_ns
            if fresh and distance_m < self._distance_m and angle_deg < self._angle_deg:
                return False
        self._recent.append((timestamp_ns, world_T_camera))
        return True
