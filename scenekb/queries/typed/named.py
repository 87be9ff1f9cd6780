"""The objects that some words name, and how well."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints

LOOKS_WEIGHT = 0.3  # of what only looks the part, next to what is labelled so

_TRUST_BY_CHANCE = (0.4, 0.6, 0.8, 1), (0.15, 0.4, 0.9, 1)


@dataclass(frozen=True, eq=False)
class Named:
    rows: Ints
    scores: Floats  # how well each fits the words; a real match from 0.5 up
    weights: Floats  # how likely the words are to be used of each, next to the others
    chances: Floats  # that it is such a thing, by its label or a closer look; 0 where it only looks the part
    labelled: Bools  # its label or a closer look bears the words out, and not only its looks
    dropped: tuple[str, ...] = ()

    @property
    def trust(self) -> Floats:
        """An unsure label is often on a scrap, which nobody would speak of even if the label is right."""
        trust = np.interp(self.chances, *_TRUST_BY_CHANCE)
        return np.where(self.labelled, trust, trust[self.labelled].max() if self.labelled.any() else 1)

    def among(self, rows: Ints) -> "Named":
        return self.at(np.isin(self.rows, rows))

    def at(self, picks: Ints | Bools) -> "Named":
        return Named(
            self.rows[picks],
            self.scores[picks],
            self.weights[picks],
            self.chances[picks],
            self.labelled[picks],
            self.dropped,
        )

    def union(self, other: "Named") -> "Named":
        """Of an object that both name, the better fit is kept."""
        rows, scores, weights, chances, labelled = [
            np.concatenate(pair) for pair in zip(self._columns, other._columns, strict=True)
        ]
        both = Named(rows, scores, weights, chances, labelled, self.dropped + other.dropped)
        order = np.lexsort((-both.weights * both.trust, ~both.labelled))
        return both.at(order[np.unique(both.rows[order], return_index=True)[1]])

    def favouring(self, rows: Ints) -> "Named":
        return replace(self, weights=self.weights * np.where(np.isin(self.rows, rows), 1, 0.5))

    def doubting(self, doubted: Bools) -> "Named":
        """Those stay, as guesses."""
        weights = np.where(doubted, LOOKS_WEIGHT * self.weights * self.trust, self.weights)
        return replace(self, weights=weights, chances=self.chances * ~doubted, labelled=self.labelled & ~doubted)

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.rows, self.scores, self.weights, self.chances, self.labelled
