"""Cameras from intrinsics, fitted to the images that are really there."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.camera import Camera
from scenekb.sources.limits import check_pixels
from scenekb.sources.source import Plane, Rig, Unusable

Size = tuple[int, int]  # width, height
INTRINSICS_FILES = ("camera-intrinsics.txt", "intrinsics.txt", "camera_intrinsics.txt", "camera_matrix.csv")
_SENSOR_SIZES = [(320, 240), (640, 480), (848, 480), (1280, 720), (1280, 960), (1296, 968), (1920, 1080), (1920, 1440)]


def first_size(loaders: Iterable[Callable[[], Plane]], what: str) -> Size:
    reason = "there are none"
    for load in loaders:
        try:
            height, width = load().shape[:2]
            return width, height
        except Unusable as error:
            reason = f"{error.file}: {error}" if error.file else str(error)
    raise InvalidInput(f"No usable frame: no {what} image can be read ({reason}).")


def camera_of(intrinsics: Sequence[float], size: Size) -> Camera:
    fx, fy, cx, cy = map(float, intrinsics)
    width, height = size
    check_pixels(width, height, "The calibrated image")
    if not (width / 20 < fx < width * 20 and height / 20 < fy < height * 20 and 0 < cx < width and 0 < cy < height):
        raise InvalidInput(
            f"The intrinsics fx {fx:g}, fy {fy:g}, cx {cx:g}, cy {cy:g} do not fit an image of {width} x {height}. "
            "Correct them, or pass --intrinsics fx,fy,cx,cy."
        )
    return Camera(width, height, fx, fy, cx, cy)


def registered_rig(depth_intrinsics: Sequence[float], color_size: Size, depth_size: Size) -> Rig:
    check_pixels(*color_size, "The colour image")
    depth = camera_of(depth_intrinsics, depth_size)
    return Rig(depth.resized(*color_size), depth)


def fit_camera(intrinsics: Sequence[float], size: Size, notes: list[str], color_size: Size) -> Camera:
    """Exporters resize images and leave the intrinsics as they were. The principal point gives that away."""

    def off_centre(candidate: Size) -> float:
        return float(np.abs(np.array(intrinsics[2:]) * 2 / candidate - 1).max())

    calibrated = min([*_SENSOR_SIZES, color_size], key=off_centre)
    same_shape = abs(calibrated[0] * size[1] / (calibrated[1] * size[0]) - 1) < 0.02
    if off_centre(size) > 0.25 and off_centre(calibrated) < 0.1 and same_shape:
        notes.append("Intrinsics for {} x {} were scaled to the images' {} x {}.".format(*calibrated, *size))
        return camera_of(intrinsics, calibrated).resized(*size)
    return camera_of(intrinsics, size)
