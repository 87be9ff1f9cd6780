"""Keyframes' poses after a loop closure, from the path that SLAM has corrected."""

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import separation

_WORTH_M, _WORTH_DEG = 0.05, 2.0  # a correction makes the service fuse every keyframe again


class Closures:
    """Odometry is smooth, so a keyframe keeps its odometric pose relative to the path's pose nearest in time."""

    def __init__(self) -> None:
        self._odom_T_cameras: dict[int, Pose] = {}
        self._world_T_cameras: dict[int, Pose] = {}

    def add(self, stamp_ns: int, world_T_camera: Pose, odom_T_camera: Pose) -> None:
        self._world_T_cameras[stamp_ns], self._odom_T_cameras[stamp_ns] = world_T_camera, odom_T_camera

    def corrected(self, world_T_odoms: dict[int, Pose]) -> dict[int, Pose]:
        """Every keyframe's new pose, or nothing if none has moved enough to matter."""
        if not world_T_odoms:
            return {}
        stamps_ns = np.array(sorted(world_T_odoms))
        nearest = np.searchsorted(stamps_ns[:-1] + np.diff(stamps_ns) // 2, list(self._odom_T_cameras))
        poses = {
            stamp_ns: world_T_odoms[int(stamps_ns[row])] @ odom_T_camera
            for row, (stamp_ns, odom_T_camera) in zip(nearest, self._odom_T_cameras.items(), strict=True)
        }
        shifts = (separation(pose, self._world_T_cameras[stamp_ns]) for stamp_ns, pose in poses.items())
        if not any(distance_m > _WORTH_M or angle_deg > _WORTH_DEG for distance_m, angle_deg in shifts):
            return {}
        self._world_T_cameras = dict(poses)
        return poses
