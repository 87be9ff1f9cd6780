"""Decoding image files, with their size checked first."""

import io
import warnings
from pathlib import Path
from tokenize import TokenError

import cv2
import numpy as np
import PIL.Image

from scenekb.errors import InvalidInput, TooLarge
from scenekb.geometry.arrays import Image
from scenekb.sources.limits import MAX_IMAGE_PIXELS, check_bytes, check_pixels
from scenekb.sources.source import Plane, Unusable

UNREADABLE = "unreadable image"


def file_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size, path)
        return path.read_bytes()
    except (OSError, ValueError):
        raise Unusable("missing file") from None


def _decode(data: bytes, flags: int) -> Plane:
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(data)) as header:
            check_pixels(*header.size, "An image")
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except PIL.Image.DecompressionBombError:
        raise TooLarge(f"An image is over the limit of {MAX_IMAGE_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, cv2.error):
        image = None
    if image is None:
        raise Unusable(UNREADABLE)
    return image


def decode_color(data: bytes) -> Image:
    # The intrinsics describe the sensor's pixels, whichever way up the phone was held.
    return _decode(data, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


def decode_picture(data: bytes) -> Image:
    """One that a person sends, turned as its viewer shows it."""
    try:
        return _decode(data, cv2.IMREAD_COLOR_RGB)
    except Unusable:
        raise InvalidInput("The picture cannot be read. Send a JPEG or a PNG.") from None


def decode_image(data: bytes) -> Plane:
    """With the channels and the depth that it has."""
    return _decode(data, cv2.IMREAD_UNCHANGED)


def decode_plane(data: bytes) -> Plane:
    image = decode_image(data)
    if image.ndim != 2:
        raise Unusable("depth or mask image with colour channels, where one channel of 16 bits is needed")
    return image


def read_color(path: Path) -> Image:
    return decode_color(file_bytes(path))


def read_plane(path: Path) -> Plane:
    try:
        return _read_array(path) if path.suffix.lower() == ".npy" else decode_plane(file_bytes(path))
    except Unusable as fault:
        fault.file = path
        raise


def _read_array(path: Path) -> Plane:
    try:
        plane = np.load(path, mmap_mode="r").squeeze()
    except (OSError, ValueError, EOFError, SyntaxError, TokenError):
        raise Unusable(UNREADABLE) from None
    if plane.ndim != 2:
        raise Unusable(f"array of shape {plane.shape}, where height x width is needed")
    if plane.dtype.kind not in "uif":
        raise Unusable(UNREADABLE)
    check_pixels(plane.shape[1], plane.shape[0], path)
    return np.array(plane)


def depth_values(stored: Plane) -> Plane:
    """float32 in the stored unit, with NaN for every way in which sensors say "no reading"."""
    values = stored.astype(np.float32)
    saturated = np.iinfo(stored.dtype).max if stored.dtype.kind in "ui" else 1e12
    np.putmask(values, (stored <= 0) | (stored >= saturated), np.nan)
    return values
