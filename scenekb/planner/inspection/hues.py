"""Whether pixels have the colours that a phrase gives its thing. The embedder reads them loosely."""

from itertools import takewhile

import cv2
import numpy as np
from PIL.ImageColor import colormap, getrgb

from scenekb.geometry.arrays import Bools, Floats, Image
from scenekb.queries.nouns import SHADES, nouns, words_of

# All are wide, as lamps and cameras tint and dim. They rule a colour out, and prove none.
_HUE_DEG = 42
_TINTED = 0.07  # a chroma, as what is nearly black has any saturation
_PLAIN = 0.35  # a saturation
_BLACK, _WHITE, _LIGHT = 0.4, 0.5, 0.62  # values
_ENOUGH = 0.25  # of the pixels: a blue book has a white title and white edges


def color_fit(phrase: str, rgb: Image) -> float | None:
    """From 0 to 1; None for a phrase with no colour. `rgb` has a row for each pixel."""
    words = list(takewhile(lambda word: word not in ("of", "with", "on", "in"), words_of(phrase)))[:-1]
    hsv, fits = _hsv(rgb), []
    for before, word in zip(["", *words], words, strict=False):
        if word in nouns().colors - nouns().things_too and word in colormap:
            shows, is_light = _shows(word, hsv), SHADES.get(before)
            if is_light is not None and shows.any():  # by the most colourful pixels, as glare lightens the others
                value = np.average(hsv[shows, 2], weights=hsv[shows, 1] ** 2 + 1e-3)
                shows &= (value > _LIGHT) == is_light
            fits.append(min(float(shows.mean()) / _ENOUGH, 1))
    return min(fits, default=None)


def _shows(color: str, hsv: Floats) -> Bools:
    (hue_deg, saturation, value), (hues_deg, saturations, values) = _hsv(np.array(getrgb(color)))[0], hsv.T
    if not value:
        return values < _BLACK
    if saturation * value < _TINTED:
        return (saturations < _PLAIN) & (values > _WHITE * (value > 0.9))
    return (saturations * values > _TINTED) & (np.abs((hues_deg - hue_deg + 180) % 360 - 180) < _HUE_DEG)


def _hsv(rgb: np.ndarray) -> Floats:
    return cv2.cvtColor(np.reshape(rgb, (1, -1, 3)).astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0]
