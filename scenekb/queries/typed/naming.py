"""Which objects a thing's description, use and id name, and which words had no part in that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.details.looks import Look
from scenekb.perception.calibration import MATCH
from scenekb.queries.labels import KIND, Cosines
from scenekb.queries.nouns import name_of, nouns, singular
from scenekb.queries.typed.language import Thing
from scenekb.queries.typed.lookalikes import labels_alike
from scenekb.queries.typed.looks import visible_phrase, with_look
from scenekb.queries.typed.named import LOOKS_WEIGHT, Named
from scenekb.queries.typed.ranking import SURE
from scenekb.queries.typed.scene import Scene
from scenekb.queries.typed.scraps import scraps_among

Scores = Callable[[str], Mapping[str, float]]
Likeness = Callable[[Sequence[str], Sequence[str]], Floats]

ANYTHING = "object"  # the noun of "the red thing"

_SURE_SCORE = 0.7  # past this, a better likeness makes it no more a mug
_KIN_WEIGHT = 0.1
_PERCEIVED_KIN_WEIGHT = 0.9  # perception may call any chair an office chair
_PRESUMED = 0.9
_JOINTS = ("of", "with")
_STAND_IN_SCORE = 0.45
_MOST_DROPPED_WORDS = 4
_SURE_NEED = 0.8  # below this, a use is only on the same topic: "light a candle" and "light up the room"
_NEED_COSINE = 0.5  # between a need and the label of a thing that the table of uses lacks


@dataclass(frozen=True, eq=False)
class Namer:
    """Imported objects are known by their labels, and the rest also by how they look."""

    scene: Scene
    cosines: Cosines
    seen: Scores  # the perceived objects that match a phrase, by id
    serving: Scores  # the names of things that serve a need
    # Logits of texts for the stored views of objects; all equal for an object that has none.
    likeness: Likeness = lambda ids, texts: np.zeros((len(ids), len(texts)))
    looked: Callable[[str], Look | None] = lambda _: None  # what a closer look for a phrase came to
    embed: Callable[[Sequence[str]], Floats] | None = None  # the sentence embedding

    def things(self, thing: Thing, as_landmark: bool = False) -> Named:
        parts = [self._either([thing.description, *thing.alternatives])] if thing.description else []
        parts += [self._useful(thing.use)] if thing.use else []
        parts += [self._exactly(self.scene.rows_of([thing.id]))] if thing.id else []
        named = parts[0] if parts else self._anything()
        for other in parts[1:]:
            named = named.among(other.rows)
        if as_landmark:  # what stands on a scrap of a desk is on the desk
            named = self._presumed(named, thing.description or "")
        elif (thing.description or thing.use) and not thing.id:
            named = named.doubting(np.isin(named.rows, scraps_among(self.scene, named.rows[named.labelled])))
        confidences = np.maximum(self.scene.confidences[named.rows], named.chances)
        return replace(named, scores=np.minimum(named.scores, MATCH + (1 - MATCH) * confidences))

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

    def _presumed(self, named: Named, description: str) -> Named:
        """Whoever says "on the table" knows of one. Where none is labelled so, it is the desk."""
        if (named.labelled & (~self.scene.is_part[named.rows] | (named.chances >= SURE))).any():
            return named
        scene, noun = self.scene, " ".join(word for word in description.split() if word not in nouns().looks)
        is_meant = np.isin(scene.label_of[named.rows], labels_alike(noun, scene.labelled)) & ~scene.imported[named.rows]
        chances = np.where(is_meant, _PRESUMED * scene.confidences[named.rows], named.chances)
        weights = np.where(is_meant, 1, named.weights)
        return replace(named, weights=weights, chances=chances, labelled=named.labelled | is_meant)

    def _either(self, descriptions: list[str]) -> Named:
        named = self._described(descriptions[0])
        for other in descriptions[1:]:
            named = named.union(self._described(other))
        return named

    def _anything(self) -> Named:
        return self._exactly(np.flatnonzero(~self.scene.is_building & ~self.scene.is_part))

    def _exactly(self, rows: Ints) -> Named:
        ones = np.ones(len(rows))
        return Named(rows, ones, ones, self.scene.confidences[rows], ones.astype(bool))

    @cached_property
    def _described(self) -> Callable[[str], Named]:
        return lru_cache(32)(self._describe)  # each reading of a sentence names the same things

    def _describe(self, description: str) -> Named:
        last = "".join(description.casefold().split()[-1:])
        if last not in self.scene.labels.words and (row := self.scene.coded(last)) is not None:
            return self._exactly(np.array([row]))
        name = name_of(description)
        for start in (
            range(len(name)) if self.scene.called and not self.scene.labels.spelled(name) else ()
        ):  # "Herman", or "the chair Herman"
            if rows := self.scene.called.get(name[start:]):
                ones = np.ones(len(rows))  # a name is no less sure for a doubtful label
                return replace(self._exactly(np.array(rows)), chances=ones)
        named, look = self._by_labels(description), self.looked(visible_phrase(description))
        return with_look(self.scene, named, description, look) if look else named

    def _by_labels(self, description: str) -> Named:
        """Drops words until a label bears out the rest, and says which. It never drops the noun.

        An image model finds a likeness to "Bob's broken printer" in any printer, so looks vouch for no word. They only
        favour an object, or stand in where no label fits.
        """
        alike = None
        for kept, dropped in _shortenings(description.lower().split()):
            is_vague = kept == ANYTHING and dropped
            named = self._anything() if is_vague else self._collect(self._labels(kept, dropped), self._alike(kept))
            named = replace(named, dropped=tuple(dropped))
            if named.labelled.any():
                return named.favouring(alike.rows).union(replace(alike, dropped=())) if alike else named
            alike = alike or (named if len(named.rows) else None)
        related = self._related(description)
        return related.union(alike) if alike else related

    def _related(self, description: str) -> Named:
        """The carton for milk; or else, as a guess, what people mix the thing up with."""
        name, table = name_of(description), nouns()
        packages = [(*name, package) for package in table.packages if table.looks.isdisjoint(name[-1:])]
        labels = {label: KIND for package in packages for label in self.scene.labels.spelled(package)}
        if labels:
            return self._collect(labels, {row: KIND for label in labels for row in self.scene.labelled[label]})
        labels = {
            label: 1.0 for other in table.stand_ins.get(name[-1:], []) for label in self._labels(" ".join(other), [])
        }
        rows = np.array(sorted(row for label in labels for row in self.scene.labelled[label]), int)
        scores, weights = np.full(len(rows), _STAND_IN_SCORE), np.full(len(rows), LOOKS_WEIGHT)
        return Named(rows, scores, weights, np.zeros(len(rows)), np.zeros(len(rows), bool))

    def _labels(self, kept: str, dropped: list[str]) -> dict[str, float]:
        scene, table = self.scene, nouns()
        labels = scene.labels.named_by(kept, self.cosines)
        if table.colors.intersection(dropped):
            other_colors = table.colors.difference(dropped)
            labels = {k: v for k, v in labels.items() if other_colors.isdisjoint(scene.labels.names[k])}
        # A washing machine is not a coffee machine less one word.
        if not all(word in table.looks or word.endswith("'s") for word in dropped):
            labels = {k: v for k, v in labels.items() if v > KIND or len(scene.labels.names[k]) <= len(kept.split())}
        return labels

    def _useful(self, need: str) -> Named:
        labels: dict[str, float] = {}
        seen: dict[int, float] = {}
        serving = self.serving(need)
        for name, score in reversed(list(serving.items())):
            labels |= {label: 0.5 + score * fit / 2 for label, fit in self._labels(name, []).items()}
            seen |= {row: max(seen.get(row, 0), 0.5 + score * fit / 2) for row, fit in self._alike(name).items()}
        named = self._collect(labels, seen)
        if len(named.rows):
            weights = named.scores**4 * np.where(named.labelled, 1, LOOKS_WEIGHT)
            return replace(named, weights=weights).doubting(named.labelled & (max(serving.values()) < _SURE_NEED))
        said, names = set(name_of(need)), self.scene.labels.names
        guesses = {
            row: MATCH
            for label, cosine in self.cosines(need).items()
            # A shared word lifts the cosine, and only the noun should: a coffee table makes no coffee.
            if cosine >= _NEED_COSINE and label in names and said.isdisjoint(names[label][:-1])
            for row in self.scene.labelled[label]
        }
        return self._collect({}, guesses | self._alike(need))

    def _alike(self, phrase: str) -> dict[int, float]:
        """By row."""
        scene, (*before, last) = self.scene, phrase.split() or [""]
        seen = self.seen(" ".join([*before, singular(last)])) or self.seen(phrase)  # a plural describes a heap
        rows, scores = scene.rows.of(seen), np.fromiter(seen.values(), float)
        is_seen = np.append(~scene.imported, False)[rows]
        return dict(zip(rows[is_seen].tolist(), scores[is_seen].tolist(), strict=True))

    def _collect(self, labels: Mapping[str, float], seen: Mapping[int, float]) -> Named:
        scene = self.scene
        scores, weights = np.zeros(len(scene.ids)), np.full(len(scene.ids), LOOKS_WEIGHT)
        best = max(labels.values(), default=1)
        for label, score in labels.items():
            rows = scene.labelled[label]
            # Where a site has both chairs and office chairs, "the chair" is one of the former if any fits.
            kin = np.where(scene.imported[rows], _KIN_WEIGHT * score, _PERCEIVED_KIN_WEIGHT)
            scores[rows], weights[rows] = score, 1 if score == best else kin
        labelled = scores > 0
        scores[~scene.imported] = 0
        likeness = np.array(list(seen.values()))
        scores[list(seen)] = likeness
        weights[list(seen)] *= np.minimum(likeness / _SURE_SCORE, 0.9 + 0.1 * likeness)
        found = np.flatnonzero(scores)
        return Named(found, scores[found], weights[found], (scene.confidences * labelled)[found], labelled[found])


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
