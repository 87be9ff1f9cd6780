"""From proposals to finds: those that a phrase describes, from a second viewpoint too."""

import base64
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from scenekb.geometry.arrays import Image
from scenekb.geometry.box import Box
from scenekb.ingest.commands.inspection import Find
from scenekb.ingest.objects.shapes import footprint_of, trimmed
from scenekb.ingest.objects.sizes import SizePrior
from scenekb.perception.crops import object_crop
from scenekb.perception.models import Models
from scenekb.planner.inspection.checking import belief
from scenekb.planner.inspection.photos import Photo
from scenekb.planner.inspection.proposals import Proposal, embedding_of
from scenekb.scene.objects import View

# Beliefs, among some 350 rivals. A wrong name may reach 0.4 on one crop, but seldom holds from elsewhere.
_WORTH_A_SECOND_LOOK = 0.2
_PLAUSIBLE_ALONE = 0.05  # with its surroundings painted out, which costs even a true name much
_SURE_FROM_TWO_VIEWS = 0.35
_SURE_FROM_ONE_VIEW = 0.7
_MOST_PER_PHRASE = 6
_AS_SURE = 0.9
_PART_MARGIN_M = 0.01
_OTHER_VIEW_M = 0.2
_WRONG_SIZE_LOGITS = -4.0


def finds_of(models: Models, phrase: str, proposals: Sequence[Proposal], photos: dict[int, Photo]) -> list[Find]:
    """The likeliest first. `photos` holds the proposals' own keyframes, and others that may show the same things."""
    finds = list(_likely(models, phrase, proposals, photos))
    return [find for find in finds if not any(_is_part(find, whole) for whole in finds)]


def _is_part(find: Find, whole: Find) -> bool:
    """Half a keyboard looks as much like a keyboard as all of it does."""
    within = whole.box.grown(_PART_MARGIN_M).holds(find.box.center)
    return within and sum(whole.box.size) > sum(find.box.size) and whole.confidence > _AS_SURE * find.confidence


def _likely(models: Models, phrase: str, proposals: Sequence[Proposal], photos: dict[int, Photo]) -> Iterator[Find]:
    beliefs = belief(models, phrase, [proposal.embedding for proposal in proposals])
    sizes = SizePrior([phrase])
    for row in np.argsort(-beliefs, kind="stable")[:_MOST_PER_PHRASE]:
        points, box = trimmed(proposals[row].points)
        if beliefs[row] < _WORTH_A_SECOND_LOOK or sizes.logits(box, math.nan)[0] < _WRONG_SIZE_LOGITS:
            continue
        if not _holds_alone(models, phrase, proposals[row], photos[proposals[row].view.keyframe]):
            continue
        if find := _confirmed(models, phrase, proposals[row]._replace(points=points), box, photos):
            yield find


def jpeg_of(image: Image, side_px: int) -> bytes:
    scale = min(1, side_px / max(image.shape))
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    return cv2.imencode(".jpg", cv2.resize(image, size, interpolation=cv2.INTER_AREA)[..., ::-1])[1].tobytes()


def _holds_alone(models: Models, phrase: str, proposal: Proposal, photo: Photo) -> bool:
    """A patch of wall takes the name of whatever else its crop shows."""
    alone = object_crop(photo.showing_only(proposal.view, proposal.mask), proposal.view[1:], photo.roll_deg)
    return bool(belief(models, phrase, list(models.embedder.embed_images([alone])))[0] >= _PLAUSIBLE_ALONE)


def _confirmed(models: Models, phrase: str, proposal: Proposal, box: Box, photos: dict[int, Photo]) -> Find | None:
    photo, others = photos[proposal.view.keyframe], _other_views(proposal, photos)
    seconds = [embedding_of(photos[view.keyframe], view, models.embedder) for view in others]
    clearest = np.argsort(-belief(models, phrase, seconds))[:1].tolist() if others else []  # the rest may be blurred
    others = [others[row] for row in clearest]
    embedding = models.vocabulary.appearance([proposal.embedding, *(seconds[row] for row in clearest)]).embedding
    (confidence,) = belief(models, phrase, [embedding])
    if confidence < (_SURE_FROM_TWO_VIEWS if others else _SURE_FROM_ONE_VIEW):
        return None
    views, center_xy = [proposal.view, *others], np.array(box.center[:2])
    keyframes = [photos[view.keyframe].keyframe for view in views]
    return Find(
        label=phrase,
        confidence=confidence,
        box=box,
        footprint_xy=(footprint_of(proposal.points[:, :2] - center_xy) + center_xy).tolist(),
        embedding=embedding.tolist(),
        views=views,
        deployments=list(dict.fromkeys(keyframe.deployment for keyframe in keyframes)),
        seen_ns=[keyframe.seen_ns for keyframe in keyframes],
        crop=base64.b64encode(jpeg_of(object_crop(photo.color, proposal.view[1:], photo.roll_deg), 256)),
    )


def _other_views(proposal: Proposal, photos: dict[int, Photo]) -> list[View]:
    """The three largest, from cameras that stood elsewhere."""
    own = photos[proposal.view.keyframe]
    here, span = own.keyframe.map_T_camera[:3, 3], own.spanning(proposal.view, proposal.points)
    moved = [photo for photo in photos.values() if math.dist(photo.keyframe.map_T_camera[:3, 3], here) > _OTHER_VIEW_M]
    views = filter(None, (photo.view_of(proposal.points, span) for photo in moved))
    return sorted(views, key=lambda view: -(view.right - view.left) * (view.bottom - view.top))[:3]
