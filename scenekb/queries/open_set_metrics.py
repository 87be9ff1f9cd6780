"""The Clio paper's open-set recall and precision."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from scenekb.geometry.arrays import Floats
from scenekb.geometry.oriented_box import OrientedBox

_NEAR_BEST = 0.9


class Rates(BaseModel):
    osR: float
    osP: float
    F1: float


class Metrics(BaseModel):
    strict: Rates  # each box of a pair holds the other's centre
    relaxed: Rates  # at least one does
    IoU: float
    objects: int
    true_objects: int


class _Pair(NamedTuple):
    iou: float
    centers_held: int


def open_set_metrics(estimates: list[OrientedBox], similarities: Floats, truth: list[list[OrientedBox]]) -> Metrics:
    """`similarities` is estimates x tasks, and `truth` has each task's boxes."""
    recalled: list[_Pair] = []
    reported: list[_Pair] = []
    reported_count, best_task = 0, similarities.argmax(1)
    for task, true in enumerate(truth):
        ranked = np.argsort(-similarities[:, task], kind="stable")
        recalled += _pair_up((estimates[row] for row in ranked[: len(true)]), true)
        assigned = ranked[best_task[ranked] == task]
        best = similarities[assigned[:1], task].sum()
        kept = assigned[similarities[assigned, task] >= min(_NEAR_BEST * best, best)]
        reported += _pair_up((estimates[row] for row in kept), true)
        reported_count += len(kept)
    true_count = sum(map(len, truth))

    def rates(centers_held: int) -> Rates:
        recall = _share(sum(pair.centers_held >= centers_held for pair in recalled), true_count)
        precision = _share(sum(pair.centers_held >= centers_held for pair in reported), reported_count)
        return Rates(osR=recall, osP=precision, F1=_share(2 * recall * precision, recall + precision))

    iou = _share(sum(pair.iou for pair in recalled), true_count)
    return Metrics(strict=rates(2), relaxed=rates(1), IoU=iou, objects=len(estimates), true_objects=true_count)


def _pair_up(estimates: Iterable[OrientedBox], truth: list[OrientedBox]) -> list[_Pair]:
    """One to one, the highest overlap first."""
    overlaps = [(iou, a, b) for a in estimates for b in truth if (iou := a.iou(b)) > 0]
    pairs, used = [], set[OrientedBox]()
    for iou, a, b in sorted(overlaps, key=lambda overlap: -overlap[0]):
        if a not in used and b not in used:
            used |= {a, b}
            pairs.append(_Pair(iou, a.contains(b.center) + b.contains(a.center)))
    return pairs


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
