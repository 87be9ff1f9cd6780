"""The objects that a described thing may be, and the evidence for each."""

from dataclasses import dataclass, field

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.relations.degrees import HOLDS

SURE = 0.6


@dataclass(eq=False)
class Ranking:
    rows: Ints
    scores: Floats  # of the description alone
    priors: Floats  # how likely each is to be meant, by the description alone
    labelled: Bools  # its label bears the description out
    chances: Floats  # that its label is right, and those of its landmarks; 0 where only its looks fit
    degrees: dict[str, Floats] = field(default_factory=dict)  # of each condition, by its words
    refuted: dict[str, Bools] = field(default_factory=dict)  # where a condition is plainly false, not a near miss
    absent: dict[str, str] = field(default_factory=dict)  # conditions on something that the map lacks, with its name
    is_complete: bool = True  # a closer look stops at the first few that it finds

    def __post_init__(self) -> None:
        self.evidence: Floats = np.ones(len(self.rows))  # of the conditions together

    @property
    def sure(self) -> Bools:
        return self.chances >= SURE

    @property
    def weights(self) -> Floats:
        return self.priors * self.evidence

    @property
    def fits(self) -> Floats:
        """The degree of the condition that each object meets least."""
        return np.minimum.reduce([np.ones(len(self.rows)), *self.degrees.values()])

    @property
    def holds(self) -> Bools:
        return (self.fits >= HOLDS) & (not self.absent)

    @property
    def is_refuted(self) -> Bools:
        return np.logical_or.reduce([np.zeros(len(self.rows), bool), *self.refuted.values()])

    @property
    def is_likely(self) -> Bools:
        return self.weights >= 0.7 * self.weights.max()

    @property
    def likeliest(self) -> Ints:
        return self.rows[self.is_likely]

    @property
    def conceivable(self) -> Ints:
        """Also those that fit as well, and are only less sure."""
        fits_as_well = (
            self.sure & (self.evidence >= 0.7 * self.evidence.max()) & (self.priors >= 0.3 * self.priors.max())
        )
        return self.rows[self.is_likely | fits_as_well]

    def require(self, words: str, degrees: Floats, evidence: Floats | None = None, false_below: float = HOLDS) -> None:
        """`degrees` say whether the condition holds; `evidence`, how much it suggests that an object is the one."""
        self.degrees[words], self.refuted[words] = degrees, degrees < false_below
        self.evidence = self.evidence * ((degrees if evidence is None else evidence) + 1e-4)
