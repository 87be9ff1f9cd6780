"""What kind of room a space is: from its objects' labels, from how its places look, and from its shape."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
import yaml
from scipy.special import softmax

from scenekb.geometry.arrays import Floats
from scenekb.perception.models import Models
from scenekb.scene.graph import Properties

UNNAMED = "room"
_SAME_THING = 0.72  # the cosine between two words for one thing
_MIN_EVIDENCE = 2.0
_LOOK_WEIGHT = 5.0  # an unmistakable look counts as much as a bed
_LOOK_SHARPNESS = 100
_CORRIDOR_WIDTH_M, _CORRIDOR_LENGTH_WIDTHS = 3.0, 3.0
_CORRIDOR_EVIDENCE = 2.5
_ESTABLISHED = 1.5  # undoing a room takes more than making it did


@cache
def room_kinds() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("room_kinds.yaml").read_text("utf-8"))


class Landmark(NamedTuple):
    """All of an object that bears on rooms. It comes from the graph, so a full hall needs no record read."""

    label: str
    confidence: float
    position: Sequence[float]

    @classmethod
    def of(cls, node: Properties) -> "Landmark":
        return cls(node["label"], node["confidence"], node["position"])


class RoomNamer:
    """Evidence is an array with one number for each of `kinds`."""

    def __init__(self, models: Models, label_at: Callable[[Sequence[float]], str | None]) -> None:
        """`label_at` gives the label that the room at a position has had until now."""
        self._models, self._label_at = models, label_at
        self.kinds = list(room_kinds())
        self._votes: dict[str, Floats] = {}
        for number, kind in enumerate(room_kinds().values()):
            for weight, things in kind["things"].items():
                for thing in things:
                    self._votes.setdefault(thing, np.zeros(len(self.kinds)))[number] = weight
        self._listed = list(self._votes)

    def votes(self, things: Sequence[Landmark]) -> Floats:
        """A row for each thing. A label that the table lacks counts as the listed one that means the same."""
        if new := sorted({thing.label for thing in things} - self._votes.keys()):
            words: Any = self._models.words
            cosines = np.dot(words.embed_texts(new), _embedded(words, tuple(self._listed)).T)
            for label, row in zip(new, cosines, strict=True):
                listed = self._listed[row.argmax()]
                is_wider = set(label.lower().split()) < set(listed.split())  # not every chair is an office chair
                self._votes[label] = self._votes[listed] * (row.max() >= _SAME_THING and not is_wider)
        rows = [self._votes[thing.label] * thing.confidence for thing in things]
        return np.reshape(rows, (-1, len(self.kinds)))

    def evidence(self, things: Sequence[Landmark]) -> Floats:
        """Twenty pillows do not outweigh a stove: the n things of one label count as the root of n."""
        counts = Counter(thing.label for thing in things)
        weights = dict.fromkeys(counts, 0.0)
        for label, confidence, _ in things:
            weights[label] += confidence
        votes = self.votes([Landmark(label, weights[label] / count**0.5, ()) for label, count in counts.items()])
        evidence, positions = votes.sum(0), list({thing.label: thing.position for thing in things}.values())
        for number in np.flatnonzero(evidence):
            evidence[number] += _ESTABLISHED * (
                self._label_at(positions[votes[:, number].argmax()]) == self.kinds[number]
            )
        return evidence

    def name(self, outline_m: shapely.Geometry, things: Sequence[Landmark], looks: Iterable[Floats], model: str) -> str:
        evidence = self.evidence(things)
        if model == self._models.embedder_name and (embeddings := list(looks)):
            shares = softmax(_LOOK_SHARPNESS * np.array(embeddings) @ self._pictures.T, axis=1).mean(0)
            evidence += _LOOK_WEIGHT * shares**2  # squared, since a view through a door lends another room's look
        evidence[self.kinds.index("hallway")] += _CORRIDOR_EVIDENCE * _is_corridor(outline_m)
        return self.kinds[evidence.argmax()] if evidence.max() >= _MIN_EVIDENCE else UNNAMED

    @cached_property
    def _pictures(self) -> Floats:
        return self._models.embedder.embed_texts(self.kinds)


@cache
def _embedded(encoder: Any, texts: tuple[str, ...]) -> Floats:
    return encoder.embed_texts(texts)


def _is_corridor(outline_m: shapely.Geometry) -> bool:
    width_m = 2 * shapely.maximum_inscribed_circle(outline_m, 0.1).length
    return width_m <= _CORRIDOR_WIDTH_M and outline_m.area >= _CORRIDOR_LENGTH_WIDTHS * max(width_m, 1.2) ** 2
