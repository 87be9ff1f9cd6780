"""What one depth image says about space, at the resolution that 5 cm voxels need."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Pose
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, pose_from
from scenekb.scene.frame import Keyframe

RANGE_M = 4.5  # past this, a depth camera's noise is taller than a doorstep
_FOCAL_PX = 90  # neighbouring rays are then a voxel apart at that range
_NORMAL_SPAN_PX = 3


@dataclass(frozen=True, eq=False)
class DepthView:
    camera: Camera
    map_T_camera: Pose
    clear_m: Floats  # how far space is empty along each ray and those around it; 0 where nothing is known
    bounds_m: Floats  # 2 x 3, around all rays
    surface: Floats  # n x 3
    upward: Floats  # the vertical part of the normal at each point of `surface`

    @classmethod
    def of(cls, keyframe: Keyframe) -> "DepthView":
        full, pose = keyframe.frame.depth_m, keyframe.map_T_camera
        step = max(1, int(keyframe.frame.depth_camera.fx / _FOCAL_PX + 0.25))
        camera, depth_m = keyframe.frame.depth_camera.strided(step), full[::step, ::step]
        nearest_m = cv2.erode(np.fmin(full, np.float32(RANGE_M)), np.ones((2 * step + 1,) * 2, np.uint8))
        clear_m = np.ascontiguousarray(nearest_m[::step, ::step] * np.isfinite(depth_m), np.float32)
        rays = np.tensordot(pose[:3, :3], camera.back_project(np.minimum(depth_m, RANGE_M)), (1, 2))
        bounds_m = np.array([extreme.reduce(rays, (1, 2), initial=0) for extreme in (np.fmin, np.fmax)]) + pose[:3, 3]
        on_surface = (depth_m < RANGE_M) & ~_between_surfaces(depth_m)
        surface = np.stack([plane[on_surface] + at for plane, at in zip(rays, pose[:3, 3], strict=True)], axis=1)
        return cls(camera, pose, clear_m, bounds_m, surface, _upward(rays)[on_surface])

    @property
    def position(self) -> Floats:
        return self.map_T_camera[:3, 3]

    @property
    def projection(self) -> Floats:
        """From the map to pixels that have their corners, not their centres, at whole numbers."""
        camera = self.camera
        intrinsics = np.array([[camera.fx, 0, camera.cx + 0.5], [0, camera.fy, camera.cy + 0.5], [0, 0, 1]])
        return intrinsics @ invert(self.map_T_camera)[:3]

    @cached_property
    def is_level(self) -> Bools:
        return self.upward > np.cos(np.radians(15))

    def with_flat_floor(self, seen_z: float, floor_z: float) -> "DepthView":
        """Lays the floor, seen at about `seen_z`, flat at `floor_z`. The sides of a low thing stay where they are.

        A degree of tilt lifts a far floor by an ankle's height.
        """
        x, y, z = self.surface.T
        tolerance_m = 0.03 + 0.035 * np.hypot(x - self.position[0], y - self.position[1])
        on_floor = (self.upward > 0.7) & (np.abs(z - seen_z) < tolerance_m)
        if not on_floor.any():
            return self
        bounds_m = self.bounds_m.copy()
        bounds_m[:, 2] = min(bounds_m[0, 2], floor_z), max(bounds_m[1, 2], floor_z)
        return replace(self, bounds_m=bounds_m, surface=np.stack([x, y, np.where(on_floor, floor_z, z)], axis=1))

    def lowered(self, by_m: float) -> "DepthView":
        shift = np.array([0, 0, -by_m])
        pose = pose_from(np.eye(3), shift) @ self.map_T_camera
        return replace(self, map_T_camera=pose, bounds_m=self.bounds_m + shift, surface=self.surface + shift)


def _between_surfaces(depth_m: Floats) -> Bools:
    """Pixels on a depth edge that hang in the air, far from both the near side and the far side."""
    padded = np.pad(depth_m, 1, mode="edge")
    floating = np.zeros(depth_m.shape, bool)
    for before, after in (padded[:-2, 1:-1], padded[2:, 1:-1]), (padded[1:-1, :-2], padded[1:-1, 2:]):
        floating |= (np.minimum(before, after) < 0.93 * depth_m) & (np.maximum(before, after) > 1.07 * depth_m)
    return floating


def _upward(rays: Floats) -> Floats:
    """The vertical part of the normal that faces the camera, for points (3, height, width)."""
    span = _NORMAL_SPAN_PX
    padded = np.pad(rays.astype(np.float32), ((0, 0), (span, span), (span, span)), mode="edge")
    down = padded[:, 2 * span :, span:-span] - padded[:, : -2 * span, span:-span]
    right = padded[:, span:-span, 2 * span :] - padded[:, span:-span, : -2 * span]
    normals = np.cross(down, right, axis=0)
    return normals[2] / (np.sqrt(np.einsum("ijk,ijk->jk", normals, normals)) + 1e-12)
