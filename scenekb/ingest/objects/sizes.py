"""A crop does not show how large a thing is. Depth does, and that rules out many labels."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box

_MEASURES = ("longest", "height", "top", "bottom")
_LOGITS_AT_TWICE = 8.0  # the cost of being twice too large or too small
_SLACK_M = np.array([0.02, 0.05, 0.4, 0.4])  # keeps ratios of small lengths, and of heights near the floor, tame


def size_ranges() -> dict[str, list[tuple[float, float]]]:
    entries = tomllib.loads(Path(__file__).with_name("sizes.toml").read_text(encoding="utf-8"))["things"]
    return {
        label.strip(): [entry.get(measure, (np.nan, np.nan)) for measure in _MEASURES]
        for entry in entries
        for label in entry["labels"].split(",")
    }


class SizePrior:
    def __init__(self, names: Sequence[str]) -> None:
        ranges = size_ranges()
        limits_m = np.array([ranges.get(name, [(np.nan, np.nan)] * len(_MEASURES)) for name in names])
        self._low, self._high = np.log2(limits_m[..., 0] + _SLACK_M), np.log2(limits_m[..., 1] + _SLACK_M)

    @property
    def usual_m(self) -> Floats:
        """NaN for a name of any size."""
        return np.where(np.isnan(self._high[:, 0]), np.nan, self.usual_and_most_m[:, 0])

    @property
    def usual_and_most_m(self) -> Floats:
        """Two columns of longest sides, for each name."""
        low, high = (np.exp2(limits[:, 0]) - _SLACK_M[0] for limits in (self._low, self._high))
        return np.nan_to_num(
            np.column_stack([np.where(low > 0.01, np.sqrt(low.clip(0) * high), high / 2), high]), nan=0.6
        )

    def logits(self, box: Box, ground_z: float) -> Floats:
        """For each name: 0 if the box suits it, and ever less the worse it does. `ground_z` may be NaN."""
        measures_m = np.array([max(box.size), box.size[2], box.max[2] - ground_z, box.min[2] - ground_z])
        scale = np.log2(measures_m.clip(0) + _SLACK_M)
        doublings = np.fmax(np.fmax(self._low - scale, scale - self._high), 0)
        return -_LOGITS_AT_TWICE * doublings.sum(1)


@cache
def size_prior(names: tuple[str, ...]) -> SizePrior:
    return SizePrior(names)


def suits(box: Box, name: str, ground_z: float = np.nan) -> bool:
    """Whether the box is within all of that name's ranges."""
    return bool(size_prior((name,)).logits(box, ground_z)[0] == 0)
