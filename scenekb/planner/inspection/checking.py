"""A caption or a phrase is only a proposal. It stands if the embedder prefers it to every other label."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from scenekb.geometry.arrays import Floats
from scenekb.perception.models import Models
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import name_of

_LOGIT_SCALE = 100
_MOST_NAME_WORDS = 4
_MOST_NAMES = 8
_LIST_JOINT = re.compile(r"[,;.\n]|\band\b")
_NAME = re.compile(
    r"[\W\d]*(?:.*(?:close-up|view|image|picture|photo) of )?(?:(?:an?|the|some|several|two|three) )*(.*?)\W*?"
    r"(?: (?:with|that|which|on|in|at|is|are|next|near|placed|made|used|sitting|lying|resting)\b.*)?"
)


def names_in(caption: str) -> list[str]:
    """ "A white mug on a table, two books" gives "white mug" and "books"."""
    names = (match[1] for part in _LIST_JOINT.split(caption[:500].lower()) if (match := _NAME.fullmatch(part.strip())))
    short = (name for name in names if 0 < len(name.split()) <= _MOST_NAME_WORDS and name.isprintable())
    return list(dict.fromkeys(short))[:_MOST_NAMES]


def belief(models: Models, phrase: str, embeddings: Sequence[Floats]) -> Floats:
    """For each embedding, the phrase's share of the likelihood against the labels that mean something else."""
    vocabulary = models.vocabulary
    same = Labels(vocabulary.names).named_by(phrase, lambda _: {})
    # "Blue mug" must beat "mug" as well, or any mug would do.
    is_rival = np.array([name not in same or len(name_of(name)) < len(name_of(phrase)) for name in vocabulary.names])
    vectors = np.vstack([models.embedder.embed_texts([phrase]), vocabulary.vectors[is_rival]])
    return softmax(_LOGIT_SCALE * np.reshape(embeddings, (-1, vectors.shape[1])) @ vectors.T, axis=1)[:, 0]
