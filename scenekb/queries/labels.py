"""Which labels a phrase names: by its words, by the table of nouns, and by embedding for the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

from scenekb.queries.nouns import Name, name_of, nouns, words_of

_EXACT = 1.0
_INFLECTED = 0.9
_SAME = 0.85
KIND = 0.8
_LISTED = 0.65
# MiniLM gives sofa and couch 0.8, and things that only share a room, such as a desk and a chair, up to 0.7.
_SYNONYM_COSINE = 0.75

Cosines = Callable[[str], Mapping[str, float]]  # a phrase's cosine with each of the labels nearest to it


class Labels:
    def __init__(self, labels: Iterable[str]) -> None:
        self.names = {label: name_of(label) for label in labels}
        self.words = {word for label, name in self.names.items() for word in (*name, *words_of(label))}
        self._by_head: defaultdict[str, list[str]] = defaultdict(list)
        self._by_letters: defaultdict[str, list[str]] = defaultdict(list)
        for label, name in self.names.items():
            self._by_letters["".join(name) or label].append(label)
            for head in _heads(name):
                self._by_head[head].append(label)

    def spelled(self, name: Name) -> list[str]:
        """The labels that are this name, however it is spaced: "white board" is "whiteboard"."""
        return self._by_letters.get("".join(name), [])

    def named_by(self, phrase: str, cosines: Cosines) -> dict[str, float]:
        """Real matches only, from 0.5 up. "Table" names a coffee table; "toilet" does not name toilet paper."""
        name = name_of(phrase)
        same = _same(name)
        kinds = [kind for one in same for kind in _listed_kinds(one)]
        scores = dict.fromkeys((label for kind in kinds for label in self._kinds_of(kind)), _LISTED)
        scores |= {label: _LISTED for one in same for label in self._kinds_of(one)}
        scores |= dict.fromkeys(self._kinds_of(name), KIND)
        scores |= {label: _SAME for one in same for label in self.spelled(one)}
        for label in self.spelled(name or (phrase,)):
            scores[label] = _EXACT if "".join(words_of(label)) == "".join(words_of(phrase)) else _INFLECTED
        return scores or self._alike(name, cosines(phrase))

    def _kinds_of(self, name: Name) -> list[str]:
        """The labels that say all that the name says, about the same noun."""
        return [label for label in self._by_head.get("".join(name[-1:]), ()) if set(name) <= set(self.names[label])]

    def _alike(self, name: Name, cosines: Mapping[str, float]) -> dict[str, float]:
        # A shared word lifts the cosine whatever the meaning: "red mug" and "blue mug", "toilet" and "toilet paper".
        return {
            label: cosine * KIND
            for label, cosine in cosines.items()
            if cosine >= _SYNONYM_COSINE and label in self.names and not set(name) & set(self.names[label])
        }


def _same(name: Name) -> list[Name]:
    """The name with each synonym of its noun: "red sofa" gives "red couch"."""
    same = nouns().same
    for start in range(len(name)):
        if name[start:] in same:
            return [name[:start] + alias for alias in same[name[start:]]]
    return [name]


def _listed_kinds(name: Name) -> list[Name]:
    """At any depth: an apple is fruit, and so food."""
    kinds = [alias for kind in nouns().kinds.get(name, ()) for alias in _same(kind)]
    return kinds + [lower for kind in kinds for lower in _listed_kinds(kind)]


def _heads(name: Name) -> set[str]:
    """The words that say what kind of thing it is: "case" and "bottle" in "case of water bottles", "bin" in "bin 7"."""
    plain = [word for word in name if len(word) > 1 and word.isalpha()]
    before_joint = {word for word, following in pairwise(name) if following in ("of", "with", "for")}
    return {*name[-1:], *plain[-1:], *before_joint}


indexed = lru_cache(16)(Labels)  # most revisions bring no new label
