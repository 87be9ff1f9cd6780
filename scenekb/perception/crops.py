"""Cut a thing out of a colour image as the embedder should see it."""

import math

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Image

BoxPx = tuple[float, float, float, float]  # left, top, right, bottom

_OBJECT_MARGIN = 0.15
_SURROUNDINGS_MARGIN = 1.0
_MIN_MARGIN_PX = 6
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 88


def object_crop(
    color: Image, box_px: BoxPx, roll_deg: float, mask: Bools | None = None, margin: float = _OBJECT_MARGIN
) -> Image:
    """The thing, upright. `roll_deg` is the counter-clockwise turn of the image that makes up point up.

    A mask, at the image's size, becomes a fourth channel. Painting the background out made labels worse.
    """
    window = _window(color, box_px, margin)
    crop = color[window] if mask is None else np.dstack([color[window], mask[window].astype(np.uint8) * 255])
    return _upright(crop, roll_deg)


def surroundings_crop(color: Image, box_px: BoxPx, roll_deg: float) -> Image:
    """The thing with what is around it, upright."""
    return _upright(color[_window(color, box_px, _SURROUNDINGS_MARGIN)], roll_deg)


def jpeg_of(image: Image, side_px: int) -> bytes:
    scale = min(1, side_px / max(image.shape))
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return cv2.imencode(".jpg", cv2.resize(image, size, interpolation=cv2.INTER_AREA)[..., ::-1], _JPEG)[1].tobytes()


def _window(color: Image, box_px: BoxPx, margin: float) -> tuple[slice, slice]:
    """Never empty, even for a box that is outside the image."""
    left, top, right, bottom = np.clip(box_px, 0, np.tile(color.shape[1::-1], 2)).tolist()
    pad = max(_MIN_MARGIN_PX, margin * math.sqrt((right - left) * (bottom - top)))
    return slice(max(0, round(top - pad)), round(bottom + pad)), slice(max(0, round(left - pad)), round(right + pad))


def _upright(crop: Image, roll_deg: float) -> Image:
    # Quarter turns only: they lose no pixels, and the models have seen many tilted photographs.
    return np.ascontiguousarray(np.rot90(crop, round(roll_deg / 90)))
