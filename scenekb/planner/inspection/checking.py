"""A caption or a phrase is only a proposal. It stands if the embedder prefers it to every other label."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from scenekb.geometry.arrays import Floats
from scenekb.ingest.tasks.quantity import SEVERAL, plurality
from scenekb.perception.calibration import LOGITS_PER_COSINE
from scenekb.perception.models import Models
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import name_of

_OF_PART, _OF_CONTRAST = 0.6, 0.4
_OWNED = re.compile(r"(.+?) of (?:the|an?|my|your|this|that) (.+)")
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


class Wanted:
    """A phrase, as the embedder is to look for it."""

    def __init__(self, models: Models, phrase: str) -> None:
        vocabulary, self.phrase, owned = models.vocabulary, phrase, _OWNED.fullmatch(phrase)
        same = Labels(vocabulary.names).named_by(phrase, lambda _: {})
        # "Blue mug" must beat "mug" as well, or any mug would do.
        is_rival = [name not in same or len(name_of(name)) < len(name_of(phrase)) for name in vocabulary.names]
        (self.vector,), self.is_part = models.embedder.embed_texts([phrase]), bool(owned)
        self._rivals = vocabulary.vectors[is_rival]
        if owned:
            # The model reads "seat of the teal chair" much as it reads "teal chair".
            part, self._contrast = models.embedder.embed_texts(list(owned.groups()))
            self.vector = self.vector + _OF_PART * (part - self._contrast)
            self.vector /= np.linalg.norm(self.vector)
        else:
            form = "single {}" if plurality(models.words, [f"the {phrase}"])[0] >= SEVERAL else "pile of many {}"
            (self._contrast,) = models.embedder.embed_texts([form.format(phrase)])

    def belief(self, embeddings: Sequence[Floats]) -> Floats:
        """For each embedding, the phrase's share of the likelihood against the labels that mean something else."""
        rows = np.reshape(embeddings, (-1, len(self.vector)))
        return softmax(LOGITS_PER_COSINE * np.column_stack([rows @ self.vector, rows @ self._rivals.T]), axis=1)[:, 0]

    def fit(self, embedding: Floats) -> float:
        """In logits: whether it shows as much as is meant, and not the part's whole, a pile, or one of several."""
        return _OF_CONTRAST * LOGITS_PER_COSINE * float(embedding @ (self.vector - self._contrast))
