"""One keyframe, lifted to 3D: a small image of denoised points with their normals and colours."""

from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, transform
from scenekb.ingest.compiled import compiled
from scenekb.scene.frame import Frame

PIXELS = 320 * 240  # finer depth than this is mostly noise, and costs time in every later step
NEAREST_M, FARTHEST_M = 0.15, 5.0
REACH_M = 8.0  # from the camera, at the edge of a very wide lens
_NOISE_STEP, _NOISY_PER_M2 = 5, 0.0045
COLOR_BORDER = 0.02  # undistorted images have black borders


class Scan(NamedTuple):
    """Images of one size. Points and normals are in the map frame, and mean nothing where depth is 0."""

    depth_m: Floats
    points: Floats
    normals: Floats
    lab: Floats
    camera_T_map: Pose
    intrinsics: Floats  # fx, fy, cx, cy
    was_noisy: bool

    def moved(self, new_T_old: Pose) -> "Scan":
        normals = self.normals @ new_T_old[:3, :3].T.astype(np.float32)
        camera_T_map = self.camera_T_map @ invert(new_T_old)
        return self._replace(points=transform(new_T_old, self.points), normals=normals, camera_T_map=camera_T_map)


def intrinsics_of(camera: Camera) -> Floats:
    return np.array([camera.fx, camera.fy, camera.cx, camera.cy])


def scan_of(frame: Frame, map_T_camera: Pose) -> Scan:
    step = max(1, round((frame.depth_m.size / PIXELS) ** 0.5))
    camera = frame.depth_camera.strided(step)
    raw_m = np.ascontiguousarray(frame.depth_m[::step, ::step])
    raw_m = np.where((raw_m > NEAREST_M) & (raw_m < FARTHEST_M), raw_m, np.float32(0))
    if was_noisy := (noise := noise_per_m2(raw_m)) >= _NOISY_PER_M2:
        raw_m = _denoised(raw_m, noise)
    smooth_m = _smooth_rows(np.ascontiguousarray(_smooth_rows(raw_m).T)).T
    points_camera = np.ascontiguousarray(camera.back_project(smooth_m))
    depth_m, points, normals = orient(points_camera, np.array(map_T_camera))
    pixels = _color_pixels(points_camera, np.array(frame.color_T_depth), intrinsics_of(frame.color_camera))
    size = np.array([frame.color_camera.width, frame.color_camera.height]) - 1
    columns, rows = (np.clip(pixels[i], size[i] * COLOR_BORDER, size[i] * (1 - COLOR_BORDER)) for i in (0, 1))
    columns, rows = columns.astype(np.float32), rows.astype(np.float32)
    color = cv2.blur(cv2.remap(frame.color, columns, rows, cv2.INTER_LINEAR), (3, 3))
    lab = cv2.cvtColor(color.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return Scan(depth_m, points, normals, lab, invert(map_T_camera), intrinsics_of(camera), was_noisy)


def noise_per_m2(depth_m: Floats) -> float:
    """The sensor's noise at 1 m. It grows with range squared, so it is even in inverse depth, where planes are flat."""
    grid = depth_m[::_NOISE_STEP, ::_NOISE_STEP]
    inverse = 1 / np.where(grid > 0, grid, np.nan)
    bends = np.abs(inverse[:, :-2] + inverse[:, 2:] - 2 * inverse[:, 1:-1])
    bends = bends[np.isfinite(bends)]
    return float(np.median(bends)) / (0.6745 * 6**0.5) if len(bends) else 0.0


def _denoised(depth_m: Floats, noise: float) -> Floats:
    """A stereo camera's noise comes in blotches that the usual smoothing would take for shape."""
    inverse = np.divide(1, depth_m, out=np.zeros_like(depth_m), where=depth_m > 0)
    for _ in range(2):
        inverse = cv2.bilateralFilter(inverse, 13, 2.5 * noise, 4)
    return np.divide(1, inverse, out=np.zeros_like(depth_m), where=depth_m > 0)


@compiled
def _smooth_rows(depth_m: Floats) -> Floats:
    """A mean that never crosses a depth edge. It widens with range, as noise grows faster than a pixel does."""
    height, width = depth_m.shape
    smooth = np.zeros_like(depth_m)
    for v in range(height):
        for u in range(width):
            z = depth_m[v, u]
            if z == 0:
                continue
            total, count, jump = z, 1, 0.045 + 0.004 * z * z
            for offset in range(1, min(int(1.5 + z), 5, u, width - 1 - u) + 1):
                left, right = depth_m[v, u - offset], depth_m[v, u + offset]
                # Taking neighbours in pairs keeps a slope unbiased.
                if left == 0 or right == 0 or abs(left + right - 2 * z) > jump or abs(left - right) > 4 * jump:
                    break
                total += left + right
                count += 2
            smooth[v, u] = total / count
    return smooth


@compiled
def _tangent(points: Floats, v: int, u: int, dv: int, du: int) -> tuple[float, float, float]:
    """The surface's direction along one image axis: from both sides, or at an edge from the side that continues."""
    z, z0, z1 = points[v, u, 2], points[v - dv, u - du, 2], points[v + dv, u + du, 2]
    back = ahead = 1
    if z0 == 0 or z1 == 0 or abs(z0 + z1 - 2 * z) > 0.015 + 0.008 * z * z:
        back, ahead = (1, 0) if abs(z - z0) < abs(z - z1) else (0, 1)
    v0, u0, v1, u1 = v - back * dv, u - back * du, v + ahead * dv, u + ahead * du
    return (
        points[v1, u1, 0] - points[v0, u0, 0],
        points[v1, u1, 1] - points[v0, u0, 1],
        points[v1, u1, 2] - points[v0, u0, 2],
    )


@compiled
def orient(points_camera: Floats, map_T_camera: Floats) -> tuple[Floats, Floats, Floats]:
    """Drops pixels seen edge-on: those are depth bleeding between a thing and what is behind it."""
    height, width, _ = points_camera.shape
    depth_m = np.zeros((height, width), np.float32)
    points, normals = np.zeros_like(points_camera), np.zeros_like(points_camera)
    for v in range(2, height - 2):
        for u in range(2, width - 2):
            x, y, z = points_camera[v, u, 0], points_camera[v, u, 1], points_camera[v, u, 2]
            if z == 0 or x * x + y * y + z * z > REACH_M**2:
                continue
            ax, ay, az = _tangent(points_camera, v, u, 2, 0)
            bx, by, bz = _tangent(points_camera, v, u, 0, 2)
            nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            length = np.sqrt(nx * nx + ny * ny + nz * nz)
            if not -(nx * x + ny * y + nz * z) > 0.15 * length * np.sqrt(x * x + y * y + z * z):
                continue
            depth_m[v, u] = z
            for axis in range(3):
                r0, r1, r2 = map_T_camera[axis, 0], map_T_camera[axis, 1], map_T_camera[axis, 2]
                points[v, u, axis] = r0 * x + r1 * y + r2 * z + map_T_camera[axis, 3]
                normals[v, u, axis] = (r0 * nx + r1 * ny + r2 * nz) / length
    return depth_m, points, normals


@compiled
def project(x: float, y: float, z: float, camera_T_map: Floats, intrinsics: Floats) -> tuple[float, float, float]:
    """Column, row and depth. A point that is not in front of the camera lands far outside the image."""
    pose = camera_T_map
    depth = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3]
    if depth < 0.05:
        return -1e6, -1e6, depth
    right = pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3]
    down = pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3]
    return right / depth * intrinsics[0] + intrinsics[2], down / depth * intrinsics[1] + intrinsics[3], depth


@compiled
def _color_pixels(points_camera: Floats, color_T_depth: Floats, intrinsics: Floats) -> Floats:
    height, width, _ = points_camera.shape
    pixels = np.empty((2, height, width), np.float32)
    for v in range(height):
        for u in range(width):
            x, y, z = points_camera[v, u, 0], points_camera[v, u, 1], points_camera[v, u, 2]
            pixels[0, v, u], pixels[1, v, u], _ = project(x, y, z, color_T_depth, intrinsics)
    return pixels
