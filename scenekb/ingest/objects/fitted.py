"""The few coefficients that are fitted to data, by `python -m benchmarks.scans.fit`."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats

PATH = Path(__file__).with_name("fitted.json")


class Logistic(NamedTuple):
    bias: float
    weights: dict[str, float]

    def logits(self, cues: Mapping[str, Floats]) -> Floats:
        return self.bias + np.sum([weight * cues[name] for name, weight in self.weights.items()], axis=0)


class Fitted(NamedTuple):
    same: Logistic  # that two regions are parts of one thing
    whole: Logistic  # that a region is one whole thing
    structure: Logistic  # that it is wall, floor or ceiling
    named: Logistic  # that a label is right


@cache
def fitted() -> Fitted:
    return Fitted(**{name: Logistic(**model) for name, model in json.loads(PATH.read_bytes()).items()})
