"""The objects that a described thing may be, and the evidence for each."""

from dataclasses import dataclass, field

import numpy as np

from scenekb.geometry.arrays import Floats, Ints


@dataclass(eq=False)
class Ranking:
    rows: Ints
    scores: Floats  # of the description alone
    weights: Floats  # the product of all the evidence, for ordering
    degrees: dict[str, Floats] = field(default_factory=dict)  # of each condition, by its words
    absent: list[str] = field(default_factory=list)  # conditions about something that the map lacks

    @property
    def fits(self) -> Floats:
        """The degree of the condition that each object meets least."""
        return np.minimum.reduce([np.ones(len(self.rows)), *self.degrees.values()])

    @property
    def likeliest(self) -> Ints:
        return self.rows[self.weights >= 0.7 * self.weights.max()]

    def require(self, words: str, degrees: Floats, evidence: Floats | None = None) -> None:
        """`degrees` say whether the condition holds; `evidence`, how much it suggests that an object is the one."""
        self.degrees[words] = degrees
        self.weights = self.weights * ((degrees if evidence is None else evidence) + 1e-4)
