"""Which objects a thing's description, use and id name, and which words could not be checked."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.queries.labels import KIND, Cosines
from scenekb.queries.nouns import name_of, nouns, singular
from scenekb.queries.typed.language import Thing
from scenekb.queries.typed.scene import Scene

Scores = Callable[[str], Mapping[str, float]]

_SURE_SCORE = 0.7  # past this, a better likeness makes it no more a mug
_KIN_WEIGHT = 0.1
_JOINTS = ("of", "with")
_STAND_IN_SCORE = 0.45
_MOST_DROPPED_WORDS = 4
_NEED_COSINE = 0.5  # between a need and the label of a thing that the table of uses lacks


@dataclass(frozen=True, eq=False)
class Named:
    rows: Ints
    scores: Floats  # how well each fits the words; a real match from 0.5 up
    weights: Floats  # how likely each is to be the one meant, next to the others
    unchecked: str = ""


@dataclass(frozen=True, eq=False)
class Namer:
    """Imported objects are known by their labels, and the rest by how they look."""

    scene: Scene
    cosines: Cosines
    seen: Scores  # the perceived objects that match a phrase, by id
    serving: Scores  # the names of things that serve a need

    def things(self, thing: Thing) -> Named:
        scene = self.scene
        parts = [self._described(thing.description)] if thing.description else []
        parts += [self._useful(thing.use)] if thing.use else []
        if thing.id or not parts:
            rows = scene.rows_of([thing.id]) if thing.id else np.flatnonzero(~scene.is_building)
            parts.append(Named(rows, np.ones(len(rows)), np.ones(len(rows))))
        named = parts[0]
        for other in parts[1:]:
            rows, mine, _ = np.intersect1d(named.rows, other.rows, return_indices=True)
            named = Named(rows, named.scores[mine], named.weights[mine], named.unchecked)
        return named

    def exists(self, description: str) -> bool:
        return len(self._described(description).rows) > 0

    def is_label(self, description: str) -> bool:
        """Surer than `exists`: an image model finds some likeness even to a verb."""
        return any(self.scene.labels.named_by(kept, lambda _: {}) for kept, _ in _shortenings(description.split()))

    def is_feature(self, description: str, of: str) -> bool:
        """Whether it is part of how a thing looks, as in "the mug with flowers", and not an object by itself."""
        feature = self._described(description)
        if not len(feature.rows):
            return True
        best = feature.rows[feature.scores.argmax()]
        return not self.scene.imported[best] and best in self._described(of).rows

    def _described(self, description: str) -> Named:
        """Drops words that cannot be checked, and says which. It never drops the noun."""
        last = "".join(description.casefold().split()[-1:])
        if last in self.scene.coded and last not in self.scene.labels.words:
            return Named(np.array([self.scene.coded[last]]), np.ones(1), np.ones(1))
        for kept, dropped in _shortenings(description.lower().split()):
            # Perception has looked at the colour and found it wrong; a label is only silent about it.
            seen = {} if nouns().colors.intersection(dropped) else self._looking_like(kept)
            named = self._collect(self._labels(kept, dropped), seen, " ".join(dropped))
            if len(named.rows):
                return named
        names = nouns().stand_ins.get(name_of(description)[-1:], [])
        labels = {label: _STAND_IN_SCORE for name in names for label in self._labels(" ".join(name), [])}
        return self._collect(labels, {}, f"{description} (none in the map, so {' or '.join(sorted(labels))} stood in)")

    def _labels(self, kept: str, dropped: list[str]) -> dict[str, float]:
        scene, table = self.scene, nouns()
        labels = scene.labels.named_by(kept, self.cosines) if scene.has_imports else {}
        if table.colors.intersection(dropped):
            other_colors = table.colors.difference(dropped)
            labels = {k: v for k, v in labels.items() if other_colors.isdisjoint(scene.labels.names[k])}
        if not table.looks.issuperset(dropped):  # a washing machine is not a coffee machine less one word
            labels = {k: v for k, v in labels.items() if v > KIND or len(scene.labels.names[k]) <= len(kept.split())}
        return labels

    def _useful(self, need: str) -> Named:
        said, names = set(name_of(need)), self.scene.labels.names
        labels = {
            label: 0.5
            for label, cosine in self.cosines(need).items()
            # A shared word lifts the cosine, and only the noun should: a coffee table makes no coffee.
            if cosine >= _NEED_COSINE and label in names and said.isdisjoint(names[label][:-1])
        }
        seen: dict[int, float] = {}
        for name, score in reversed(list(self.serving(need).items())):
            labels |= {label: 0.5 + score * fit / 2 for label, fit in self._labels(name, []).items()}
            alike = self._looking_like(name)
            seen |= {row: max(seen.get(row, 0), 0.5 + score * fit / 2) for row, fit in alike.items()}
        named = self._collect(labels, seen or self._looking_like(need), "")
        return Named(named.rows, named.scores, named.scores**4)

    def _looking_like(self, phrase: str) -> dict[int, float]:
        """By row."""
        scene, (*before, last) = self.scene, phrase.split() or [""]
        seen = self.seen(" ".join([*before, singular(last)])) or self.seen(phrase)  # a plural describes a heap
        scores = {scene.rows[key]: score for key, score in seen.items() if key in scene.rows}
        return {row: score for row, score in scores.items() if not scene.imported[row]}

    def _collect(self, labels: Mapping[str, float], seen: Mapping[int, float], unchecked: str) -> Named:
        scene = self.scene
        scores, weights = np.zeros(len(scene.ids)), np.zeros(len(scene.ids))
        best = max(labels.values(), default=1)
        for label, score in labels.items():
            scores[scene.labelled[label]] = score
            # Where a site has both chairs and office chairs, "the chair" is one of the former if any fits.
            weights[scene.labelled[label]] = 1 if score == best else _KIN_WEIGHT * score
        scores[~scene.imported] = 0
        likeness = np.array(list(seen.values()))
        scores[list(seen)], weights[list(seen)] = likeness, np.minimum(likeness / _SURE_SCORE, 0.9 + 0.1 * likeness)
        rows = np.flatnonzero(scores)
        return Named(rows, scores[rows], weights[rows], unchecked if len(rows) else "")


def _shortenings(words: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The whole; then without its leading words; then the same without what trails the noun."""
    yield " ".join(words), []
    trailing = [end for end in range(len(words) - 1, 0, -1) if _trails(words[end])]
    is_part = len(words) > 1 and singular(words[-1]) in nouns().parts
    for end in [len(words) - 1] * is_part + [len(words), *trailing[:2]]:
        noun_end = next((i for i in range(1, end) if words[i] in _JOINTS), end)
        for start in range(end == len(words), min(noun_end, _MOST_DROPPED_WORDS + 1)):
            yield " ".join(words[start:end]), words[:start] + words[end:]


def _trails(word: str) -> bool:
    """It starts a phrase after the noun: "vase of flowers", "window overlooking"."""
    return word in (*_JOINTS, "up", "down", "out") or (len(word) > 4 and word.endswith(("ing", "ed", "ly")))
