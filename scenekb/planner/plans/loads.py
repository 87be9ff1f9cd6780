"""What a robot can carry."""

import numpy as np

from scenekb.queries.answers import Match
from scenekb.queries.nouns import nouns

_SLENDER = 0.35  # a broom is long, and no burden


def is_too_large(match: Match, largest_load_m: float) -> bool:
    _, middle_m, longest_m = np.sort(np.subtract(match.box.max, match.box.min))
    is_bulky = bool(longest_m > largest_load_m and middle_m > _SLENDER * largest_load_m)
    return is_bulky or not match.is_thing or nouns().is_a(match.label, nouns().immovable)
