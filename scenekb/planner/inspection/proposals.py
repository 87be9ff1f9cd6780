"""What might be the thing at one spot: masks from SAM on an enlarged window, stored masks, and the likeness itself."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats
from scenekb.ingest.segments.studies import GRID, Study
from scenekb.perception.crops import object_crop
from scenekb.perception.interfaces import Prompter
from scenekb.perception.models import Models
from scenekb.planner.inspection.photos import WHOLE, Lifted, Photo, Window
from scenekb.planner.inspection.spots import Spot
from scenekb.planner.inspection.support import off_its_support, warmest_piece
from scenekb.scene.objects import View

_HOT = 0.55
_SMALL_CELLS = 20
_LEAST_QUALITY = 0.25
_HEAT_QUALITY = 0.35  # its outline is coarse, but it holds a tangle or a row together
_CUT_COST = 0.3  # of quality, for a mask that the window cuts off
_LARGEST_SHARE = 0.45
_SAME_IOU = 0.8
_MOST_MASKS = 7
_LEAST_OFF_SUPPORT = 0.2
_WARM_MASKS = 2
_MARGIN, _PART_MARGIN = 0.15, 0.45
_LEAST_CROP = 0.11  # of the picture's width
_KEPT_POINTS = 2000


class Proposal(NamedTuple):
    points: Floats
    view: View
    mask: Bools | None  # of the view; None for a mapped object
    quality: float
    crop: Floats  # the embedding of its crop
    pooled: Floats  # that of the stored descriptors under it
    object_id: str | None = None


class Outline(NamedTuple):
    logits: Floats  # over a window of the upright picture
    quality: float
    window: Window
    is_coarse: bool = False


def outlines_at(spot: Spot, photo: Photo, study: Study, prompter: Callable[[Window], Prompter]) -> Iterator[Outline]:
    peak = np.zeros(spot.heat.shape, bool)
    peak[spot.row, spot.column] = True
    heat, peak = photo.turned(spot.heat), photo.turned(peak)
    place = (np.argwhere(peak)[0, ::-1] + 0.5) / heat.shape[::-1]
    left, top = (np.round(4 * place - 1).clip(0, 2) / 4).tolist()
    window = Window(left, top, side=0.5)
    prompts = [(place - window[:2]) / window.side]
    regions = cv2.connectedComponents(((heat > _HOT) | peak).view(np.uint8), connectivity=4)[1]
    hot = (regions == regions[peak]).view(np.uint8)
    warmth = np.where(cv2.dilate(hot, np.ones((3, 3))), heat - _HOT, -1).astype(np.float32)
    yield Outline(warmth, _HEAT_QUALITY, WHOLE, is_coarse=True)
    corners = (np.reshape(cv2.boundingRect(hot), (2, 2)).cumsum(0) / heat.shape[::-1] - window[:2]) / window.side
    prompts += [corners.ravel()] * bool(((corners >= 0) & (corners <= 1)).all())
    for prompt in prompts:
        for logits, quality in zip(*prompter(window)(prompt[None]), strict=True):
            is_cut = (logits[[0, -1]] > 0).any() or (logits[:, [0, -1]] > 0).any()
            yield Outline(logits, quality - _CUT_COST * is_cut, window)
    row, column = (np.add([spot.row, spot.column], 0.5) / spot.heat.shape * GRID).astype(int)
    cells = cv2.resize(spot.heat, (GRID, GRID)).ravel()
    areas, sums = (np.bincount(study.atoms.ravel(), own) @ study.members for own in (None, cells))
    is_at_peak = study.members[study.atoms[row, column]]
    warmest = np.argsort(-np.where(is_at_peak, 0, sums / areas.clip(_SMALL_CELLS)), kind="stable")[:_WARM_MASKS]
    for mask in (*np.flatnonzero(is_at_peak), *warmest[sums[warmest] > _HOT * areas[warmest]]):
        yield Outline(
            photo.turned(study.members[study.atoms, mask] - np.float32(0.5)), study.masks[mask].quality, WHOLE
        )


def proposals_of(
    outlines: list[Outline], photo: Photo, descriptors: Floats, models: Models, is_part: bool
) -> list[Proposal]:
    """Of the best few that differ."""
    proposals, masks = list[Proposal](), list[Bools]()
    for logits, quality, window, is_coarse in sorted(outlines, key=lambda outline: -outline.quality):
        if quality < _LEAST_QUALITY or len(masks) == _MOST_MASKS:
            break
        if not (lifted := photo.lift((spread := photo.spread(logits, window)) > 0)):
            continue
        mask = photo.whole_mask(lifted.view, lifted.mask)
        is_known = any(_count(mask & other) >= _SAME_IOU * _count(mask | other) for other in masks)
        if is_known or _count(mask) >= _LARGEST_SHARE * mask.size:
            continue
        if not (own := lifted if is_part else _without_support(photo, lifted, mask, spread if is_coarse else None)):
            continue
        masks.append(mask)
        cover = cv2.resize(mask.astype(np.float32), descriptors.shape[1::-1], interpolation=cv2.INTER_AREA)
        (pooled,) = models.embedder.embed_descriptors(np.tensordot(cover / cover.sum(), descriptors)[None])
        crop = embedding_of(photo, lifted.view, models, mask, is_part)
        points = own.points[:: len(own.points) // _KEPT_POINTS + 1].copy()
        proposals.append(Proposal(points, own.view, own.mask, float(quality), crop, pooled))
    return proposals


def _without_support(photo: Photo, lifted: Lifted, mask: Bools, warmth: Floats | None) -> Lifted | None:
    """Surroundings help to recognise a thing, but an arm must not be sent to the table beside it.

    A coarse outline, which has `warmth`, shrinks. A mask stands or falls whole.
    """
    if (stands_out := off_its_support(photo.samples, mask)) is None:
        return lifted
    if warmth is not None:
        return photo.lift(warmest_piece(photo.samples, stands_out, warmth))
    return lifted if _count(stands_out) >= _LEAST_OFF_SUPPORT * _count(mask[photo.samples.at]) else None


def embedding_of(photo: Photo, view: View, models: Models, mask: Bools | None = None, is_part: bool = False) -> Floats:
    """A part or a small thing gets more of its surroundings: alone, a handle is a smear."""
    side_px = math.sqrt((view.right - view.left) * (view.bottom - view.top)) + 1
    margin = max(_PART_MARGIN if is_part else _MARGIN, (_LEAST_CROP * photo.color.shape[1] / side_px - 1) / 2)
    return models.embedder.embed_images([object_crop(photo.color, view[1:], photo.roll_deg, mask, margin)])[0]


def _count(mask: Bools) -> int:
    return int(np.count_nonzero(mask))
