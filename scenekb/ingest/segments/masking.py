"""Runs the models on one covering view. The mask model is prompted at the patches that no mask explains yet."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Image, Ints
from scenekb.ingest.segments.studies import GRID, Mask, Origin, Study
from scenekb.ingest.tuning import VIEWS
from scenekb.perception.interfaces import Detection, Prompter
from scenekb.perception.label_lists import structure_labels
from scenekb.perception.models import Models
from scenekb.scene.frame import Frame

_PROMPTS_AT_ONCE = 2  # more would overflow the processor's cache, and ask twice about one thing
_MOST_BOXES = 16
_FEWEST_CELLS = 5
_FEWEST_SURFELS = 4
_EXPLAINED = 0.7  # of a patch's surfels
_SAME_IOU = 0.9

Found = tuple[Bools, Mask]


def supplied_study(frame: Frame) -> Study:
    assert frame.masks is not None
    numbers, atoms = np.unique(_on_grid(frame.masks), return_inverse=True)
    labels, structure = map(frame.mask_labels.get, numbers[numbers > 0].tolist()), {"", *structure_labels()}
    masks = [
        Mask(Origin.SUPPLIED if (label or "").lower() in structure else Origin.NAMED, 1.0, label) for label in labels
    ]
    return Study(atoms.reshape(GRID, GRID).astype(np.uint16), numbers[:, None] == numbers[numbers > 0], masks)


def study(models: Models, frame: Frame, roll_deg: float, places: Floats, patches: Ints) -> Study:
    """`places` are where surfels show in the colour image, in shares of it, and `patches` says whose they are.

    The models see the image upright, as phones and some robots hold the camera on its side.
    """
    descriptors = described(models, frame.color, roll_deg)
    if frame.masks is not None:
        return replace(supplied_study(frame), descriptors=descriptors)
    upright, turns = _upright(frame.color, roll_deg)
    for _ in range(turns):
        places = np.column_stack([places[:, 1], 1 - places[:, 0]])
    prompter = models.masker.prompter(upright)
    found = _detected(models.detector.detect(upright), prompter, upright)
    found += _distinct(list(_prompted(prompter, _Prompts(places, patches))))
    planes = np.array([np.rot90(plane, -turns) for plane, _ in found], bool)
    return Study.of(planes, [mask for _, mask in found], descriptors)


def described(models: Models, color: Image, roll_deg: float) -> Floats:
    upright, turns = _upright(color, roll_deg)
    return np.rot90(models.embedder.describe(upright), -turns)


def _upright(color: Image, roll_deg: float) -> tuple[Image, int]:
    turns = round(roll_deg / 90) % 4
    return np.ascontiguousarray(np.rot90(color, turns)), turns


class _Prompts:
    """A point in the middle of each patch, largest first."""

    def __init__(self, places: Floats, patches: Ints) -> None:
        _, self._segments, self._sizes = np.unique(patches, return_inverse=True, return_counts=True)
        self._cells = tuple((places * GRID).astype(int).clip(0, GRID - 1).T[::-1])
        middles = np.column_stack([np.bincount(self._segments, axis) for axis in places.T]) / self._sizes[:, None]
        order = np.lexsort([((places - middles[self._segments]) ** 2).sum(1), self._segments])
        self._points = places[order[np.cumsum(self._sizes) - self._sizes]]
        self._waiting = np.where(self._sizes >= _FEWEST_SURFELS, self._sizes, 0)
        self._explained = np.zeros(len(places), bool)

    def take(self, count: int) -> Floats:
        chosen = np.argsort(-self._waiting, kind="stable")[:count]
        chosen = chosen[self._waiting[chosen] > 0]
        self._waiting[chosen] = 0
        return self._points[chosen]

    def explain(self, plane: Bools) -> None:
        self._explained |= plane[self._cells]
        self._waiting[np.bincount(self._segments, self._explained) > _EXPLAINED * self._sizes] = 0


def _prompted(prompter: Prompter, prompts: _Prompts) -> Iterator[Found]:
    for _ in range(VIEWS.most_prompts // _PROMPTS_AT_ONCE):
        if not len(points := prompts.take(_PROMPTS_AT_ONCE)):
            return
        logits, qualities = prompter(points)
        for planes, own in zip(np.split(logits > 0, len(points)), np.split(qualities, len(points)), strict=True):
            sizes = np.count_nonzero(planes, (1, 2))
            # The smallest sure mask, since a larger one may be a desk with all that is on it.
            prompts.explain(planes[np.where(own >= VIEWS.sure_quality, sizes, GRID**2 + 1 - own).argmin()])
            for plane, size, quality in zip(planes, sizes, own.tolist(), strict=True):
                if quality >= VIEWS.least_quality and size >= _FEWEST_CELLS:
                    yield plane, Mask(Origin.PROMPTED, quality, None)


def _detected(detections: list[Detection], prompter: Prompter, image: Image) -> list[Found]:
    """A detector that gives only boxes has them outlined by the mask model."""
    found = []
    for rank, one in enumerate(sorted(detections, key=lambda one: -one.score)):
        if one.mask is not None:
            plane = _on_grid(one.mask.astype(np.uint8)) > 0
        elif rank < _MOST_BOXES:
            plane = prompter(np.array([one.box_px]) / np.tile(image.shape[1::-1], 2)).logits[0] > 0
        else:
            continue
        found.append((plane, Mask(Origin.DETECTED if one.label else Origin.PROMPTED, one.score, one.label)))
    return _distinct(found)


def _distinct(found: list[Found]) -> list[Found]:
    """The best of each set of near copies."""
    found = sorted(found, key=lambda one: -one[1].quality)
    cells = np.array([plane[::2, ::2].ravel() for plane, _ in found], np.float32).reshape(-1, GRID**2 // 4)
    shared, sizes = cells @ cells.T, cells.sum(1)
    is_copy = np.tril(shared > _SAME_IOU * (sizes + sizes[:, None] - shared), -1).any(1)
    return [one for one, copy in zip(found, is_copy, strict=True) if not copy]


def _on_grid(image: Ints) -> Ints:
    return cv2.resize(image, (GRID, GRID), interpolation=cv2.INTER_NEAREST_EXACT)
