"""From a shot's stored images to those of a frame: sized as their cameras say, and free of lens distortion."""

from functools import lru_cache

import cv2
import numpy as np

from scenekb.geometry.arrays import Image
from scenekb.geometry.camera import Camera
from scenekb.sources.images import depth_values
from scenekb.sources.source import Lens, Plane, Shot, Unusable

MIN_VALID_SHARE = 0.002
BLACK_LEVEL = 8


def load_depth(shot: Shot, step: int = 1) -> Plane:
    """Every `step`-th pixel, in the stored unit."""
    rig = shot.rig
    stored = _pinhole(shot.depth(), rig.depth, rig.depth_lens, cv2.INTER_NEAREST_EXACT)
    values = depth_values(stored[::step, ::step])
    if np.isfinite(values[::3, ::3]).mean() < MIN_VALID_SHARE:
        saturated = stored.dtype == np.uint16 and (stored == 65535).mean() > 0.5
        raise Unusable("depth saturated, as by too fine a depth scale" if saturated else "no valid depth")
    return values / ray_lengths(rig.depth.strided(step)) if rig.depth_along_ray else values


@lru_cache(maxsize=8)
def ray_lengths(camera: Camera) -> Plane:
    """For each pixel, at a z of 1."""
    return np.linalg.norm(camera.back_project(np.ones((camera.height, camera.width), np.float32)), axis=2)


def load_color(shot: Shot) -> Image:
    rig = shot.rig
    color = _pinhole(shot.color(), rig.color, rig.color_lens, cv2.INTER_LINEAR)
    if color[::4, ::4].max() < BLACK_LEVEL:
        raise Unusable("black image")
    return color


def load_masks(shot: Shot) -> Plane | None:
    if shot.masks is None:
        return None
    masks, rig = shot.masks().astype(np.uint16), shot.rig
    return _pinhole(masks, rig.color, rig.color_lens, cv2.INTER_NEAREST_EXACT)


def _pinhole(image: Plane, camera: Camera, lens: Lens, blend: int) -> Plane:
    height, width = image.shape[:2]
    resize = (width, height) != (camera.width, camera.height)
    if not resize and not any(lens.distortion):
        return image
    if not image.size or abs(width * camera.height / (height * camera.width) - 1) > 0.02:
        raise Unusable("image of another shape than its calibration")
    if image.dtype not in (np.uint8, np.uint16):
        image = depth_values(image)
    if resize:
        image = cv2.resize(image, (camera.width, camera.height), interpolation=blend)
    if any(lens.distortion):
        blend = cv2.INTER_NEAREST if blend == cv2.INTER_NEAREST_EXACT else blend
        image = cv2.remap(image, *_source_pixels(camera, lens), blend)
    return image


@lru_cache(maxsize=8)
def _source_pixels(camera: Camera, lens: Lens) -> tuple[Plane, Plane]:
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    coefficients = np.array([*lens.distortion, *[0.0] * 14])[: 4 if lens.is_fisheye else 14]
    build = cv2.fisheye.initUndistortRectifyMap if lens.is_fisheye else cv2.initUndistortRectifyMap
    return build(matrix, coefficients, np.eye(3), matrix, (camera.width, camera.height), cv2.CV_32FC1)
