"""A few small depth images from along a recording, in pairs that ought to overlap."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from scenekb.errors import TooLarge
from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import orthonormalize
from scenekb.sources.decoding import load_depth
from scenekb.sources.source import Shot, Unusable

ANCHORS = 16
WIDTH_PX = 160
# Enough motion that a wrong reading shows, and little enough that the views still overlap.
STRIDE_DEG, STRIDE_M = 12.0, 0.35
MAX_TURN_DEG = 50.0
RETRIES = 8


@dataclass(frozen=True, eq=False)
class Sample:
    index: int
    depth: Floats  # in the stored unit
    camera: Camera


class Samples:
    def __init__(self, shots: Sequence[Shot]) -> None:
        """The shots are in time order, with rigid poses."""
        self._shots = shots
        self.poses = stored_poses = np.reshape([orthonormalize(shot.pose) for shot in shots], (-1, 4, 4))
        self._centres = stored_poses[:, :3, 3], np.linalg.inv(stored_poses)[:, :3, 3]
        self._camera_of = np.unique([shot.camera_name for shot in shots], return_inverse=True)[1]
        self._loaded: dict[int, Sample | None] = {}
        self.faults: dict[int, str] = {}
        stretches = [
            stretch.tolist()
            for camera in np.unique(self._camera_of)
            for stretch in np.array_split(np.flatnonzero(self._camera_of == camera), ANCHORS)
        ]
        with ThreadPoolExecutor(2) as pool:
            self.pairs = [pair for pair in pool.map(self._pair_in, stretches, cycle((False, True))) if pair]
        self.all = [sample for _, sample in sorted(self._loaded.items()) if sample] or [*islice(self.throughout(), 1)]

    @property
    def median_depth(self) -> float:
        return float(np.median([np.nanmedian(sample.depth) for sample in self.all]))

    def throughout(self) -> Iterator[Sample]:
        """Every frame with usable depth, for when those that were picked do not serve."""
        return filter(None, map(self._load, range(len(self._shots))))

    def _pair_in(self, stretch: list[int], travelling: bool) -> tuple[Sample, Sample] | None:
        anchors = stretch[:: len(stretch) // RETRIES + 1]
        if travelling:  # turning on the spot says nothing about the depth scale
            anchors.sort(key=lambda index: -self._moved_m(index, self._moved_on(index)[:1]).sum())
        anchor = self._first_usable(anchors)
        partner = anchor and self._first_usable(self._moved_on(anchor.index))
        return (anchor, partner) if anchor and partner else None

    def _moved_on(self, index: int) -> list[int]:
        """The frames a stride later. The angle between two poses is the same under any convention."""
        later = index + 1 + np.flatnonzero(self._camera_of[index + 1 :] == self._camera_of[index])
        cosine = (np.einsum("nij,ij->n", self.poses[later, :3, :3], self.poses[index, :3, :3]) - 1) / 2
        turn_deg = np.degrees(np.arccos(cosine.clip(-1, 1)))
        strides = np.maximum(turn_deg / STRIDE_DEG, self._moved_m(index, later) / STRIDE_M).clip(max=1)
        first = int(strides.argmax()) if len(later) else 0
        return later[first : first + RETRIES][turn_deg[first : first + RETRIES] < MAX_TURN_DEG].tolist()

    def _moved_m(self, index: int, others: Ints | list[int]) -> Floats:
        """Whether the poses are inverted is not known yet, and the wrong guess mostly gives the longer way."""
        return np.min([np.linalg.norm(centres[others] - centres[index], axis=1) for centres in self._centres], 0)

    def _first_usable(self, indices: list[int]) -> Sample | None:
        return next(filter(None, map(self._sample, indices)), None)

    def _sample(self, index: int) -> Sample | None:
        if index not in self._loaded:
            self._loaded[index] = self._load(index)
        return self._loaded[index]

    def _load(self, index: int) -> Sample | None:
        shot = self._shots[index]
        step = max(1, round(shot.rig.depth.width / WIDTH_PX))
        try:
            return Sample(index, load_depth(shot, step), shot.rig.depth.strided(step))
        except (Unusable, TooLarge) as fault:
            self.faults[index] = str(fault)
            return None
