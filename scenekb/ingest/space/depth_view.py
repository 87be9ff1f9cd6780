"""What one depth image says about space, at the resolution that 5 cm voxels need."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Pose
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from, transform
from scenekb.scene.frame import Keyframe

RANGE_M = 4.5  # past this, a depth camera's noise is taller than a doorstep
_FOCAL_PX = 130
_NORMAL_SPAN_PX = 3


@dataclass(frozen=True, eq=False)
class DepthView:
    camera: Camera
    map_T_camera: Pose
    clear_m: Floats  # how far space is empty along each ray and those around it; 0 where nothing is known
    ray_ends: Floats  # n x 3, cut off at the range
    surface: Floats  # n x 3
    upward: Floats  # the vertical part of the normal at each point of `surface`

    @classmethod
    def of(cls, keyframe: Keyframe) -> "DepthView":
        full, pose = keyframe.frame.depth_m, keyframe.map_T_camera
        step = max(1, round(keyframe.frame.depth_camera.fx / _FOCAL_PX))
        camera, depth_m = keyframe.frame.depth_camera.strided(step), full[::step, ::step]
        points = transform(pose, camera.back_project(np.minimum(depth_m, RANGE_M)))
        nearest_m = cv2.erode(np.where(np.isnan(full), np.inf, full), np.ones((2 * step + 1,) * 2, np.uint8))
        clear_m = np.where(np.isnan(depth_m), 0, np.minimum(nearest_m[::step, ::step], RANGE_M))
        on_surface = (depth_m < RANGE_M) & ~_between_surfaces(depth_m)
        ray_ends = points[np.isfinite(depth_m)]
        return cls(camera, pose, clear_m, ray_ends, points[on_surface], _upward(points)[on_surface])

    @property
    def position(self) -> Floats:
        return self.map_T_camera[:3, 3]

    @property
    def level(self) -> Floats:
        return self.surface[self.upward > np.cos(np.radians(15))]

    def with_flat_floor(self, floor_z: float) -> "DepthView":
        """A degree of tilt lifts a far floor by an ankle's height. The sides of a low thing stay where they are."""
        tolerance_m = 0.03 + 0.035 * np.linalg.norm(self.surface[:, :2] - self.position[:2].astype(np.float32), axis=1)
        surface = self.surface.copy()
        surface[(self.upward > 0.7) & (np.abs(surface[:, 2] - floor_z) < tolerance_m), 2] = floor_z
        return replace(self, surface=surface)

    def lowered(self, by_m: float) -> "DepthView":
        shift = np.array([0, 0, -by_m], np.float32)
        pose = pose_from(np.eye(3), shift) @ self.map_T_camera
        return replace(self, map_T_camera=pose, ray_ends=self.ray_ends + shift, surface=self.surface + shift)


def _between_surfaces(depth_m: Floats) -> Bools:
    """Pixels on a depth edge that hang in the air, far from both the near side and the far side."""
    padded = np.pad(depth_m, 1, mode="edge")
    floating = np.zeros(depth_m.shape, bool)
    for before, after in (padded[:-2, 1:-1], padded[2:, 1:-1]), (padded[1:-1, :-2], padded[1:-1, 2:]):
        floating |= (np.minimum(before, after) < 0.95 * depth_m) & (np.maximum(before, after) > 1.05 * depth_m)
    return floating


def _upward(points: Floats) -> Floats:
    """The vertical part of the normal that faces the camera."""
    span = _NORMAL_SPAN_PX
    padded = np.pad(points, ((span, span), (span, span), (0, 0)), mode="edge")
    down = padded[2 * span :, span:-span] - padded[: -2 * span, span:-span]
    right = padded[span:-span, 2 * span :] - padded[span:-span, : -2 * span]
    normals = np.cross(down, right)
    return normals[..., 2] / (np.linalg.norm(normals, axis=-1) + 1e-12)
