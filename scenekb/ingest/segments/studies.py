"""What is known of one keyframe's colour image: its masks, and a grid of descriptors. Kept, so no model runs twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.tuning import VIEWS
from scenekb.scene.map_state import MapState

GRID = 128  # masks are kept at this many cells a side


class Origin(IntEnum):
    PROMPTED = 0  # class-agnostic: a part, a thing, or several
    DETECTED = 1  # a whole thing, in a model's opinion
    SUPPLIED = 2  # one thing or one wall, by the recording's word
    NAMED = 3  # one thing, by the recording's word


class Mask(NamedTuple):
    origin: int
    quality: float
    label: str | None


@dataclass(frozen=True, eq=False)
class Study:
    """Masks overlap, so the image is kept as atoms: sets of cells that lie in the same masks."""

    atoms: Ints  # GRID x GRID
    members: Bools  # atoms x masks
    masks: list[Mask]
    descriptors: Floats | None = None  # None if only the recording's own masks are known

    @classmethod
    def of(cls, planes: Bools, masks: Sequence[Mask], descriptors: Floats | None) -> "Study":
        """`planes` is masks x GRID x GRID."""
        cells = planes.reshape(len(masks), GRID * GRID)
        codes = np.random.default_rng(0).integers(2**48, size=len(masks)) @ cells
        _, first, atoms = np.unique(codes, return_index=True, return_inverse=True)
        return cls(atoms.reshape(GRID, GRID).astype(np.uint16), cells[:, first].T, list(masks), descriptors)

    def atoms_at(self, places: Floats) -> Ints:
        cells = (places * GRID).astype(np.intp)
        return self.atoms[cells[:, 1], cells[:, 0]]

    @property
    def is_supplied(self) -> bool:
        return any(mask.origin >= Origin.SUPPLIED for mask in self.masks)

    @cached_property
    def finest(self) -> Ints:
        """For each atom, the smallest sure mask that it lies in, counted from 1, or else 0."""
        areas = np.bincount(self.atoms.ravel(), minlength=len(self.members)) @ self.members
        ranks = [
            area / GRID**2 if mask.quality >= VIEWS.sure_quality else 3
            for area, mask in zip(areas.tolist(), self.masks, strict=True)
        ]
        return np.column_stack([np.full(len(self.members), 2), np.where(self.members, ranks, 3)]).argmin(1)


class Studies:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self._open: dict[int, Study | None] = {}

    def get(self, keyframe: int) -> Study | None:
        if keyframe not in self._open:
            record = self._state.record("study", str(keyframe))
            self._open[keyframe] = record and _study_from(*record)
        return self._open[keyframe]

    def put(self, keyframe: int, study: Study) -> Study:
        """Returns it rounded, as it will be read after a restart."""
        descriptors = None
        if study.descriptors is not None:
            scales = np.abs(study.descriptors).max(-1, keepdims=True).clip(1e-6) / 127
            descriptors = np.rint(study.descriptors / scales).astype(np.int8), scales.astype(np.float32)
        record = study.atoms, np.packbits(study.members, axis=1), study.masks, descriptors
        self._state.put_record("study", str(keyframe), record)
        self._open[keyframe] = rounded = _study_from(*record)
        return rounded


def _study_from(atoms: Ints, bits: np.ndarray, masks: Sequence[Any], descriptors: tuple[Ints, Floats] | None) -> Study:
    members = np.unpackbits(bits, axis=1, count=len(masks)).view(bool)
    values = None if descriptors is None else descriptors[0] * descriptors[1]
    return Study(atoms, members, [Mask(*mask) for mask in masks], values)
