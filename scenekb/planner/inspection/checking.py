"""A caption or a phrase is only a proposal. It stands if the embedder prefers it to every other label."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from scenekb.geometry.arrays import Floats
from scenekb.ingest.tasks.quantity import SEVERAL, plurality
from scenekb.perception.calibration import LOGITS_PER_COSINE
from scenekb.perception.label_lists import part_labels
from scenekb.perception.models import Models
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import name_of
from scenekb.queries.part_names import part_and_whole

_SYNONYM = 0.7  # a cosine in the text model
_PLAINER_COST = 0.01  # of cosine
_OF_PART, _OF_OTHER_PARTS, _OF_NUMBER = 0.6, 0.8, 0.4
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
        embed, self.phrase = models.embedder.embed_texts, phrase
        (self.vector,), (self._rivals, self._handicaps) = embed([phrase]), _rivals_of(models, phrase)
        named = part_and_whole(phrase, models.vocabulary.names)
        self.whole = named[1] if named else None
        if named:
            # The model reads "seat of the teal chair" much as it reads "teal chair".
            self._meant, whole = embed(named)
            self.vector = self.vector + _OF_PART * (self._meant - whole)
            self.vector /= np.linalg.norm(self.vector)
            self._others = models.part_vectors[[name_of(word) != name_of(named[0])[-1:] for word in part_labels()]]
        else:
            form = "single {}" if plurality(models.words, [f"the {phrase}"])[0] >= SEVERAL else "pile of many {}"
            self._meant, self._others = self.vector, embed([form.format(phrase)])

    @property
    def is_part(self) -> bool:
        return self.whole is not None

    def belief(self, embeddings: Sequence[Floats]) -> Floats:
        """For each embedding, the phrase's share of the likelihood against the labels that mean something else."""
        rows = np.reshape(embeddings, (-1, len(self.vector)))
        cosines = np.column_stack([rows @ self.vector, rows @ self._rivals.T - self._handicaps])
        return softmax(LOGITS_PER_COSINE * cosines, axis=1)[:, 0]

    def fit(self, embeddings: Sequence[Floats]) -> float:
        """In logits: whether they show just what is meant, and not another part, a pile, or one of several."""
        mean = LOGITS_PER_COSINE * np.mean(embeddings, 0)
        return (_OF_OTHER_PARTS if self.is_part else _OF_NUMBER) * float(
            mean @ self._meant - (self._others @ mean).max()
        )


def _rivals_of(models: Models, phrase: str) -> tuple[Floats, Floats]:
    """With what is taken off each one's cosine. "Blue mug" must come near "mug" as well, or any mug would do."""
    names, words = models.vocabulary.names, name_of(phrase)
    same = Labels(names).named_by(phrase, lambda _: {})
    is_synonym = models.label_words @ models.words.embed_texts([phrase])[0] > _SYNONYM
    is_synonym |= [name in same or name_of(name)[-1:] == words[-1:] for name in names]
    is_plainer = np.array([set(name_of(name)) < set(words) for name in names])
    is_rival = is_plainer | ~is_synonym
    return models.vocabulary.vectors[is_rival], _PLAINER_COST * is_plainer[is_rival]
