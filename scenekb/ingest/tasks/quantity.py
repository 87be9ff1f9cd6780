"""Whether words speak of one thing or of several together, as the text model reads them."""

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.perception.interfaces import TextEncoder

SEVERAL = 0.6

# The model is shown which way "several" lies, and places any other words along that line.
_NOUNS = ("cup", "tool", "coat", "plate", "stone", "cable", "toy", "door")
_ONE = ("a {}", "the {}", "one {}", "the dark green {}", "the edge of the old {}", "the wooden {} case", "a box of {}s")
_SEVERAL = ("all the {}s", "the {}s", "both {}s", "a pile of {}s", "the {} pile", "the three {}s", "the line of {}s")
_RIDGE = 0.3
_SURELY_ONE, _SURELY_SEVERAL = -0.1, 0.4

_lines: dict[str, tuple[Floats, Floats]] = {}  # by model


def plurality(words: TextEncoder, phrases: list[str]) -> Floats:
    """From 0 for one thing to 1 for several."""
    middle, direction = _lines.get(words.name) or _lines.setdefault(words.name, _line(words))
    return np.interp(
        ((words.embed_texts(phrases) - middle) @ direction).round(4), (_SURELY_ONE, _SURELY_SEVERAL), (0, 1)
    )


def _line(words: TextEncoder) -> tuple[Floats, Floats]:
    vectors = words.embed_texts([form.format(noun) for form in (*_ONE, *_SEVERAL) for noun in _NOUNS]).astype(float)
    sides = np.repeat([-1, 1], [len(_ONE) * len(_NOUNS), len(_SEVERAL) * len(_NOUNS)])
    offsets = vectors - vectors.mean(0)
    return vectors.mean(0), offsets.T @ np.linalg.solve(offsets @ offsets.T + _RIDGE * np.eye(len(sides)), sides)
