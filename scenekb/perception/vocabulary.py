"""The labels that things are named with, and against which every phrase is judged."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from scenekb.geometry.arrays import Floats
from scenekb.perception import calibration
from scenekb.perception.interfaces import TextEncoder
from scenekb.scene.objects import Appearance

_log = logging.getLogger(__name__)

_LABELS = Path(__file__).with_name("labels")
_HINT_LOGITS = 2.0


class Label(NamedTuple):
    name: str
    confidence: float
    is_structure: bool


def read_labels(path: Path) -> list[str]:
    lines = (line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def built_in_labels() -> list[str]:
    return read_labels(_LABELS / "things.txt") + read_labels(_LABELS / "structure.txt")


def label_vectors(embedder: TextEncoder, names: Sequence[str], cache: Path, identity: str) -> Floats:
    """Embedded once for all processes. Each label has a key of its own, so a longer list costs only what it adds."""
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / f"labels-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.safetensors"
    with FileLock(path.with_suffix(".lock")):
        known = load_file(path) if path.exists() else {}
        if new := [name for name in names if name not in known]:
            _log.info("Embedding %d labels (once)", len(new))
            known.update(zip(new, embedder.embed_texts(new), strict=True))
            save_file(known, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
    return np.array([known[name] for name in names])


class Vocabulary:
    def __init__(self, names: Sequence[str], vectors: Floats) -> None:
        self.names = tuple(names)
        self.vectors = vectors
        self._structure = frozenset(read_labels(_LABELS / "structure.txt"))

    def appearance(self, view_embeddings: Floats | Sequence[Floats]) -> Appearance:
        """One appearance from the embeddings of a thing's views."""
        mean = np.mean(view_embeddings, axis=0, dtype=np.float32)
        embedding = mean / np.linalg.norm(mean)
        return Appearance(embedding, calibration.baseline(self.vectors @ embedding))

    def label(self, appearance: Appearance, hints: Sequence[str] = (), prior: Floats | None = None) -> Label:
        """The best label. `hints` are a detector's names for the same thing; `prior` is a logit for each name."""
        logits = 100 * (self.vectors @ appearance.embedding) + _HINT_LOGITS * np.isin(self.names, list(hints))
        if prior is not None:
            logits = logits + prior
        best = int(logits.argmax())
        return Label(self.names[best], float(softmax(logits)[best]), self.names[best] in self._structure)
