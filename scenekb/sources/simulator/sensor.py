"""The simulated camera and its faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from scenekb.geometry.arrays import Pose
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from

_FOCAL_PER_WIDTH = 0.7  # 71 by 56 degrees
_NOISY_RANGE_M = 6.0
_LEVER_M = 2.0  # a pose's turn is as wrong as its position, for things at this distance


@dataclass(frozen=True)
class Sensor:
    width: int = 320  # images are 4:3
    depth_noise: float = 0.0  # 1 is a structured-light camera: about 3 mm at 1 m, 16 mm at 3 m
    pose_noise_m: float = 0.0  # the standard deviation on each axis, drawn anew for each frame
    drift: float = 0.0  # the share by which odometry overstates each step and each turn

    @property
    def camera(self) -> Camera:
        height, focal = self.width * 3 // 4, self.width * _FOCAL_PER_WIDTH
        return Camera(self.width, height, focal, focal, (self.width - 1) / 2, (height - 1) / 2)

    def measured_depth(self, depth_m: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        """With noise, there is also no return from far away, or from half of the pixels on a depth edge."""
        if not self.depth_noise:
            return depth_m
        step_m = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        lost = (depth_m > _NOISY_RANGE_M) | ((step_m > 0.06 * depth_m) & (rng.random(depth_m.shape) < 0.5))
        sigma_m = self.depth_noise * (0.001 + 0.0017 * depth_m**2)
        return np.where(lost, np.float32(np.nan), depth_m + sigma_m * rng.standard_normal(depth_m.shape, np.float32))

    def drifted(self, tour: Sequence[Pose]) -> list[Pose]:
        """The first pose is true."""
        poses, heading_rad = list(tour[:1]), 0.0
        for before, pose in pairwise(tour):
            step_m = Rotation.from_euler("z", heading_rad).apply((1 + self.drift) * (pose - before)[:3, 3])
            heading_rad += self.drift * Rotation.from_matrix(pose[:3, :3] @ before[:3, :3].T).as_rotvec()[2]
            turn = Rotation.from_euler("z", heading_rad).as_matrix()
            poses.append(pose_from(turn @ pose[:3, :3], poses[-1][:3, 3] + step_m))
        return poses

    def measured_pose(self, pose: Pose, rng: np.random.Generator) -> Pose:
        turn, shift = rng.normal(0, self.pose_noise_m, (2, 3))
        return pose @ pose_from(Rotation.from_rotvec(turn / _LEVER_M).as_matrix(), shift)
