"""Cut a thing out of a colour image as the embedder should see it."""

import numpy as np

from scenekb.geometry.arrays import Bools, Image

BoxPx = tuple[float, float, float, float]  # left, top, right, bottom

_OBJECT_MARGIN = 0.15
_SURROUNDINGS_MARGIN = 1.0
_MIN_MARGIN_PX = 6


def object_crop(color: Image, box_px: BoxPx, roll_deg: float, mask: Bools | None = None) -> Image:
    """The thing, upright. `roll_deg` is the counter-clockwise turn of the image that makes up point up."""
    return _upright(_padded(color, box_px, _OBJECT_MARGIN), roll_deg)


def surroundings_crop(color: Image, box_px: BoxPx, roll_deg: float) -> Image:
    """The thing with what is around it, upright."""
    return _upright(_padded(color, box_px, _SURROUNDINGS_MARGIN), roll_deg)


def _padded(color: Image, box_px: BoxPx, margin: float) -> Image:
    left, top, right, bottom = box_px
    pad = max(_MIN_MARGIN_PX, margin * float(np.sqrt((right - left) * (bottom - top))))
    return color[max(0, round(top - pad)) : round(bottom + pad), max(0, round(left - pad)) : round(right + pad)]


def _upright(crop: Image, roll_deg: float) -> Image:
    return np.ascontiguousarray(np.rot90(crop, round(roll_deg / 90)))
