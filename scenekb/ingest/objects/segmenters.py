"""Evidence from one colour image about which surfaces make up one thing. Depth geometry needs none of it."""

from typing import NamedTuple, Protocol

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.poses import invert
from scenekb.perception.crops import BoxPx
from scenekb.perception.models import Models
from scenekb.scene.frame import Keyframe

_LEAST_SCORE = 0.5


class Region(NamedTuple):
    box_px: BoxPx
    score: float
    label: str | None


class Segments(NamedTuple):
    """Boxes for things whose outline is unknown, and an image of mask numbers for the others."""

    regions: list[Region]
    masks: Ints | None
    mask_labels: dict[int, str]


NOTHING = Segments([], None, {})


class Segmenter(Protocol):
    def __call__(self, keyframe: Keyframe) -> Segments: ...


def roll_deg(color_T_map: Floats) -> float:
    """The counter-clockwise turn of a colour image that makes up point up."""
    right, down, _ = color_T_map[:3, 2]
    return float(np.degrees(np.arctan2(right, -down))) if np.hypot(right, down) > 0.2 else 0.0


def supplied_masks(keyframe: Keyframe) -> Segments:
    return Segments([], keyframe.frame.masks, dict(keyframe.frame.mask_labels))


class DetectorSegmenter:
    """Shows the detector the image upright, as phones and some robots hold the camera on its side."""

    def __init__(self, models: Models) -> None:
        self._models = models

    def __call__(self, keyframe: Keyframe) -> Segments:
        color = keyframe.frame.color
        turns = round(roll_deg(keyframe.frame.color_T_depth @ invert(keyframe.map_T_camera)) / 90) % 4
        upright = np.ascontiguousarray(np.rot90(color, turns))
        found = [d for d in self._models.detector.detect(upright) if d.score >= _LEAST_SCORE]
        regions = [
            Region(turned_back(d.box_px, upright.shape, turns), d.score, d.label) for d in found if d.mask is None
        ]
        outlined = [(np.rot90(d.mask, -turns), d.label) for d in found if d.mask is not None]
        if not outlined:
            return Segments(regions, None, {})
        masks, labels = np.zeros(color.shape[:2], np.uint16), {}
        # Where masks overlap, the smaller thing is in front.
        for number, (mask, label) in enumerate(sorted(outlined, key=lambda pair: -np.count_nonzero(pair[0])), 1):
            masks[mask] = number
            if label:
                labels[number] = label
        return Segments(regions, masks, labels)


def turned_back(box_px: BoxPx, shape: tuple[int, ...], turns: int) -> BoxPx:
    """A box in `np.rot90(image, turns)`, which has this shape, as a box in the image."""
    (left, top, right, bottom), (height, width) = box_px, shape[:2]
    for _ in range(turns):
        left, top, right, bottom, height, width = height - bottom, left, height - top, right, width, height
    return left, top, right, bottom
