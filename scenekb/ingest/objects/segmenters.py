"""Evidence from one colour image about which surfaces make up one thing. Depth geometry needs none of it."""

from typing import NamedTuple, Protocol

import numpy as np

from scenekb.geometry.arrays import Ints
from scenekb.perception.models import Models
from scenekb.scene.frame import Frame

_LEAST_SCORE = 0.5


class Region(NamedTuple):
    box_px: tuple[float, float, float, float]  # left, top, right, bottom
    score: float
    label: str | None


class Segments(NamedTuple):
    """Boxes for things whose outline is unknown, and an image of mask numbers for the others."""

    regions: list[Region]
    masks: Ints | None
    mask_labels: dict[int, str]


NOTHING = Segments([], None, {})


class Segmenter(Protocol):
    def __call__(self, frame: Frame) -> Segments: ...


def supplied_masks(frame: Frame) -> Segments:
    return Segments([], frame.masks, dict(frame.mask_labels))


class DetectorSegmenter:
    def __init__(self, models: Models) -> None:
        self._models = models

    def __call__(self, frame: Frame) -> Segments:
        found = [d for d in self._models.detector.detect(frame.color) if d.score >= _LEAST_SCORE]
        regions = [Region(d.box_px, d.score, d.label) for d in found if d.mask is None]
        outlined = [(d.mask, d.label) for d in found if d.mask is not None]
        if not outlined:
            return Segments(regions, None, {})
        masks, labels = np.zeros(frame.color.shape[:2], np.uint16), {}
        # Where masks overlap, the smaller thing is in front.
        for number, (mask, label) in enumerate(sorted(outlined, key=lambda pair: -np.count_nonzero(pair[0])), 1):
            masks[mask] = number
            if label:
                labels[number] = label
        return Segments(regions, masks, labels)
