"""The labels that things are named with, and against which every phrase is judged."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from scenekb.geometry.arrays import Bools, Floats
from scenekb.perception import calibration
from scenekb.perception.interfaces import TextEncoder
from scenekb.perception.label_lists import alike_labels, built_in_labels, structure_labels
from scenekb.scene.objects import Appearance

_log = logging.getLogger(__name__)

_HINT_LOGITS = 3.0
_COCO_CLASSES_COVER = {
    "book": ("books", "magazine", "notebook"),
    "cell phone": ("mobile phone",),
    "chair": ("armchair", "stool"),
    "couch": ("sofa", "armchair"),
    "cup": ("mug", "drinking glass"),
    "dining table": ("table", "desk"),
    "hair drier": ("hair dryer",),
    "oven": ("stove",),
    "remote": ("remote control", "game controller"),
    "sports ball": ("ball",),
    "tv": ("television", "monitor"),
}


class Label(NamedTuple):
    name: str
    confidence: float
    is_structure: bool


def label_vectors(embedder: TextEncoder, names: Sequence[str], cache: Path) -> Floats:
    """Embedded once for all processes. Each label has a key of its own, so a longer list costs only what it adds."""
    cache.mkdir(parents=True, exist_ok=True)
    # Named after one of its vectors, which changes with the weights, the precision or the prompt.
    fingerprint = hashlib.sha256(embedder.embed_texts(["chair"]).tobytes()).hexdigest()[:16]
    path = cache / f"labels-{fingerprint}.safetensors"
    with FileLock(path.with_suffix(".lock")):
        known = load_file(path) if path.exists() else {}
        if new := [name for name in names if name not in known]:
            _log.info("Embedding %d labels (once)", len(new))
            known.update(zip(new, embedder.embed_texts(new), strict=True))
            save_file(known, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
    return np.array([known[name] for name in names])


class Reference(NamedTuple):
    """The built-in labels."""

    names: tuple[str, ...]
    vectors: Floats
    is_structure: Bools


class Vocabulary:
    def __init__(self, names: Sequence[str], vectors: Floats) -> None:
        self.names = tuple(names)
        self.vectors = vectors
        self._structure = frozenset(structure_labels())
        # Only ours calibrate, so that a user's hundred kinds of valve do not change what counts as a match.
        ours = np.isin(self.names, built_in_labels())
        built_in = tuple(compress(self.names, ours))
        self.built_in = Reference(built_in, vectors[ours], np.isin(built_in, structure_labels()))
        self._by_noun: defaultdict[str, list[int]] = defaultdict(list)
        for row, name in enumerate(self.names):
            for noun in {name, name.split()[-1]}:
                self._by_noun[noun].append(row)
        self._alike: defaultdict[str, set[str]] = defaultdict(set)
        for family in [*alike_labels(), structure_labels()]:
            for name in family:
                self._alike[name].update(family)

    def is_structure(self, name: str) -> bool:
        return name in self._structure

    def are_alike(self, name: str, other: str) -> bool:
        """Two words for one thing, or one that is a kind of the other."""
        return other in self._alike.get(name, ()) or name.split()[-1:] == other.split()[-1:]

    def appearance(self, view_embeddings: Floats | Sequence[Floats]) -> Appearance:
        """One appearance from the embeddings of a thing's views. A longer row counts for more."""
        mean = np.asarray(view_embeddings, np.float32).mean(axis=0)
        embedding = mean / np.linalg.norm(mean)
        return Appearance(embedding, calibration.baseline(self.built_in.vectors @ embedding))

    def label(
        self, appearance: Appearance, hints: Mapping[str, float] | None = None, prior: Floats | None = None
    ) -> Label:
        """The best label, with the chance of it or of another word for the same thing.

        `hints` are a detector's names, each with its share of the views. `prior` is a logit for each name.
        """
        logits = calibration.LOGITS_PER_COSINE * (self.vectors @ appearance.embedding)
        for hint, share in (hints or {}).items():
            logits[self._covered_by(hint)] += _HINT_LOGITS * share
        chances = softmax(logits if prior is None else logits + prior)
        name = self.names[chances.argmax()]
        chance = chances[np.isin(self.names, [name, *self._alike.get(name, ())])].sum()
        return Label(name, float(chance), self.is_structure(name))

    def _covered_by(self, hint: str) -> list[int]:
        """A detector's "chair" speaks for "office chair" as well."""
        return sorted(
            {row for noun in (hint, *_COCO_CLASSES_COVER.get(hint, ())) for row in self._by_noun.get(noun, ())}
        )
