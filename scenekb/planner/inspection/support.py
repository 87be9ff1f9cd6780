"""Tells a thing from the level surface that it lies on. The embedder likens the table beside a thing to that thing."""

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats
from scenekb.planner.inspection.photos import Samples

_RIM, _JOINING = 0.05, 0.012  # of the picture's width
_LEVEL_M = 0.015
_OTHER_COLOR = 30  # a distance in RGB
_FEWEST_SAMPLES = 40


def off_its_support(samples: Samples, mask: Bools) -> Bools | None:
    """Which samples lie in the mask, and above the surface round it or on it in another colour.

    None if no level surface is round it.
    """
    is_rim = (cv2.dilate(mask.view(np.uint8), _square(_RIM * mask.shape[1])) > mask)[samples.at]
    if not is_rim.any():
        return None
    above_m = samples.heights_m - np.median(samples.heights_m[is_rim])
    is_level = np.abs(above_m) < _LEVEL_M
    if is_level[is_rim].mean() < 0.5:
        return None
    is_own = mask[samples.at] & (above_m > -_LEVEL_M)
    flat, usual_rgb = is_own & is_level, np.median(samples.rgb[is_rim & is_level], 0)
    is_own[flat] = np.linalg.norm(samples.rgb[flat] - usual_rgb, axis=1) > _OTHER_COLOR
    return np.asarray(is_own)


def warmest_piece(samples: Samples, chosen: Bools, warmth: Floats) -> Bools:
    """A mask of the connected samples whose mean warmth is highest. It is empty if all pieces are specks."""
    at, image = (samples.at[0][chosen], samples.at[1][chosen]), np.zeros(warmth.shape, np.uint8)
    image[at] = 1
    joined = cv2.morphologyEx(image, cv2.MORPH_CLOSE, _square(_JOINING * np.size(warmth, 1)))
    pieces = cv2.connectedComponents(joined)[1]
    counts, sums = (np.bincount(pieces[at], weights, 1) for weights in (None, warmth[at]))
    means = np.where(counts >= _FEWEST_SAMPLES, sums / counts.clip(1), 0)
    return np.asarray(pieces == (means.argmax() if means.any() else -1))


def _square(side_px: float) -> np.ndarray:
    return np.ones((2 * round(side_px / 2) + 1,) * 2, np.uint8)
