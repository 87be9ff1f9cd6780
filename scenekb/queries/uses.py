"""From a need to the names of things that serve it."""

import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.perception.interfaces import TextEncoder
from scenekb.queries.nouns import words_of

_RELATED_COSINE = 0.57
_SAME_VERB_BONUS = 0.2  # the embedding goes by topic: to it, "heat the soup" is most like "eat soup"
_RIVAL_MARGIN = 0.1  # a use that fits this much worse than the best is another use
_MOST_NAMES = 5


def names_for(words: TextEncoder, need: str) -> dict[str, float]:
    """Best first, each with a score from 0.5 up; empty for a need that the table does not know."""
    names, verbs, vectors = _uses(words.embed_texts)
    cosines = vectors @ words.embed_texts([need])[0]
    cosines += _SAME_VERB_BONUS * (np.isin(verbs, words_of(need)) & (cosines > 0.4))
    least = max(_RELATED_COSINE, cosines.max() - _RIVAL_MARGIN)
    scores: dict[str, float] = {}
    for row in np.argsort(-cosines, kind="stable")[:_MOST_NAMES]:
        if cosines[row] >= least:
            scores.setdefault(names[row], min(float(cosines[row]), 1.0))
    return scores


@cache
def _uses(embed: Callable[[Sequence[str]], Floats]) -> tuple[list[str], list[str], Floats]:
    table = tomllib.loads(files(__package__).joinpath("uses.toml").read_text("utf-8"))
    names, uses = zip(*((name, use) for name, uses in table.items() for use in uses), strict=True)
    return list(names), [use.split()[0] for use in uses], embed(uses)
