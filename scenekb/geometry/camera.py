"""The pinhole camera: x right, y down, z forward; pixel centres at whole numbers."""

from dataclasses import dataclass

import numpy as np

from scenekb.geometry.arrays import Floats


@dataclass(frozen=True, slots=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def resized(self, width: int, height: int) -> "Camera":
        sx, sy = width / self.width, height / self.height
        return Camera(width, height, self.fx * sx, self.fy * sy, sx * (self.cx + 0.5) - 0.5, sy * (self.cy + 0.5) - 0.5)

    def strided(self, step: int) -> "Camera":
        """The camera of `image[::step, ::step]`."""
        width, height = -(-self.width // step), -(-self.height // step)
        return Camera(width, height, self.fx / step, self.fy / step, self.cx / step, self.cy / step)

    def back_project(self, depth_m: Floats) -> Floats:
        """Points (height, width, 3) in the camera's frame; NaN where depth is."""
        x = ((np.arange(self.width) - self.cx) / self.fx).astype(depth_m.dtype)
        y = ((np.arange(self.height) - self.cy) / self.fy).astype(depth_m.dtype)
        return np.stack([depth_m * x, depth_m * y[:, None], depth_m], axis=-1)

    def project(self, points_camera: Floats) -> Floats:
        """Pixels (..., 2) as column and row; NaN for points that are not in front of the camera."""
        z = np.where(points_camera[..., 2] > 1e-6, points_camera[..., 2], np.nan)
        return np.stack(
            [points_camera[..., 0] / z * self.fx + self.cx, points_camera[..., 1] / z * self.fy + self.cy], axis=-1
        )
