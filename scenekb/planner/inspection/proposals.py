"""Everything in a picture that might be a thing: masks from SAM, lifted and embedded."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_position
from skimage.segmentation import felzenszwalb, find_boundaries

from scenekb.geometry.arrays import Bools, Floats, Image
from scenekb.perception.crops import object_crop
from scenekb.perception.interfaces import Embedder
from scenekb.perception.models import Models
from scenekb.perception.slow.models import SlowModels
from scenekb.planner.inspection.photos import WHOLE, Lifted, Photo, Window
from scenekb.scene.objects import View

_SEED_WIDTH_PX = 320
_MOST_SEEDS = 64
_MOST_PROPOSALS = 48
_LEAST_QUALITY = 0.45
_AREA_SHARES = (0.0008, 0.3)
_SAME_MASK_IOU = 0.6
_KEPT_POINTS = 2000


class Proposal(NamedTuple):
    points: Floats
    view: View
    mask: Bools  # of the view
    embedding: Floats


def seeded_proposals(photo: Photo, window: Window, models: Models) -> list[Proposal]:
    """These do not depend on what is looked for."""
    image = window.of(photo.upright)
    return _proposals(photo, window, models.embedder, *_masks(models, image, seeds_px(image)))


def grounded_proposals(
    photo: Photo, slow: SlowModels, models: Models, grounder: str, phrases: Sequence[str]
) -> list[Proposal]:
    boxes_px = slow.ground(grounder, photo.upright, phrases)
    return _proposals(photo, WHOLE, models.embedder, *_masks(models, photo.upright, boxes_px)) if len(boxes_px) else []


def _masks(models: Models, image: Image, prompts_px: Floats) -> tuple[Floats, Floats]:
    prompter, prompts = models.masker.prompter(image), prompts_px / np.resize(image.shape[1::-1], prompts_px.shape[1])
    logits, qualities = zip(*(prompter(prompt[None]) for prompt in prompts), strict=True)
    return np.concatenate(logits), np.concatenate(qualities)


def embedding_of(photo: Photo, view: View, embedder: Embedder) -> Floats:
    # One image a call takes one core, and leaves the others to ingest.
    return embedder.embed_images([object_crop(photo.color, view[1:], photo.roll_deg)])[0]


def seeds_px(image: Image) -> Floats:
    """The deepest point of each patch of one colour. A grid of as many points would step over small things."""
    scale = _SEED_WIDTH_PX / max(image.shape)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    patches = felzenszwalb(small, scale=150, sigma=0.6, min_size=60) + 1
    depths = distance_transform_edt(np.pad(~find_boundaries(patches)[1:-1, 1:-1], 1))
    seeds = np.array(maximum_position(depths, patches, range(1, patches.max() + 1)))
    deepest = np.argsort(-depths[tuple(seeds.T)], kind="stable")[:_MOST_SEEDS]
    return (seeds[deepest, ::-1] + 0.5) / scale


def _proposals(photo: Photo, window: Window, embedder: Embedder, logits: Floats, qualities: Floats) -> list[Proposal]:
    lifted: list[Lifted] = [found for row in _distinct(logits, qualities) if (found := photo.lift(logits[row], window))]
    return [
        Proposal(points[:: len(points) // _KEPT_POINTS + 1].copy(), view, mask, embedding_of(photo, view, embedder))
        for points, view, mask in lifted[:_MOST_PROPOSALS]
    ]


def _distinct(logits: Floats, qualities: Floats) -> list[int]:
    masks = (logits > 0).reshape(len(logits), -1).astype(np.float32)
    areas, shared = masks.sum(1), masks @ masks.T
    shares = areas / masks.shape[1]
    usable = (qualities >= _LEAST_QUALITY) & (shares >= _AREA_SHARES[0]) & (shares <= _AREA_SHARES[1])
    same = shared > _SAME_MASK_IOU * (areas[:, None] + areas - shared)
    kept: list[int] = []
    for row in np.argsort(-qualities, kind="stable").tolist():
        if usable[row] and not same[row, kept].any():
            kept.append(row)
    return kept
