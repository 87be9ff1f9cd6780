"""From proposals to finds: those that a phrase describes, from a second viewpoint too, and that are still there."""

import base64
import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from scipy.special import expit, logit

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.geometry.poses import invert, transform
from scenekb.ingest.commands.inspection import Find
from scenekb.ingest.details.traces import Trace
from scenekb.ingest.objects.shapes import footprint_of, trimmed
from scenekb.ingest.objects.sizes import SizePrior
from scenekb.ingest.segments.cloud import thinned
from scenekb.ingest.surfaces.recheck import recheck
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.surfaces.store import Surfaces
from scenekb.ingest.surfaces.surfels import tiles_of
from scenekb.perception.calibration import MATCH
from scenekb.perception.crops import jpeg_of, object_crop
from scenekb.perception.models import Models
from scenekb.planner.inspection.checking import Wanted
from scenekb.planner.inspection.hues import color_fit
from scenekb.planner.inspection.photos import Photo
from scenekb.planner.inspection.proposals import Proposal, embedding_of
from scenekb.scene.objects import View
from scenekb.scene.packing import pack

# Beliefs, among some 350 rivals. A crop shows the neighbours too and descriptors are coarse, so each checks the other.
_CROP_SHARE = 0.6
_WORTH_A_SECOND_LOOK, _FOUND, _SURE, _REFUTED = 0.1, 0.27, 0.7, 0.02
_LEAST_OF_EACH = 0.06, 0.02
_AS_SURE = 1.5  # logits below the best find
_MOST_TRIED, _TRIES_AT_A_PLACE = 6, 2
_SAME_M = 0.01
_OTHER_VIEW_M = 0.15
_LATER_NS = 60 * 10**9
_WRONG_SIZE_LOGITS = -4.0
_COLOR_LOGITS = -3.0, 0.5  # if its pixels lack the colour that is asked for, and if they have it
_PER_QUALITY = 2.5
_PER_SIZE = 0.25  # logits for each e-fold of a view's area: half a keyboard looks as much like one as all of it does


class Judge:
    def __init__(self, models: Models, wanted: Wanted, surfaces: Surfaces, photo: Callable[[int], Photo]) -> None:
        self._models, self._wanted, self._surfaces, self._photo = models, wanted, surfaces, photo

    def finds(self, proposals: Sequence[Proposal]) -> list[Find]:
        """The likeliest first. None lies within another."""
        finds: list[tuple[float, Find]] = []
        tried: list[Box] = []
        for proposal in sorted(filter(self._is_plausible, proposals), key=lambda proposal: -self._rank(proposal)):
            box = trimmed(proposal.points)[1]
            if len(tried) == _MOST_TRIED or any(_are_nested(box, find.box) for _, find in finds):
                continue
            if sum(_are_nested(box, other) for other in tried) == _TRIES_AT_A_PLACE:
                continue
            tried.append(box)
            if find := self._confirmed(proposal, box):
                finds.append((logit(find.confidence) + self._fit(proposal), find))
        finds.sort(key=lambda pair: -pair[0])
        # Beside a better one, an unsure find is mostly a look-alike.
        others = (find for score, find in finds[1:] if score > finds[0][0] - _AS_SURE and find.confidence >= MATCH)
        return [find for _, find in finds[:1]] + list(others)

    def refuted(self, proposals: Sequence[Proposal]) -> list[str]:
        return [one.object_id for one in proposals if one.object_id and self._confidence(one) < _REFUTED]

    def likeliest(self, proposals: Sequence[Proposal]) -> str | None:
        """Of the mapped objects, the one that is or holds the best proposal, however unsure that is."""
        things = {one.object_id: Box.around(one.points) for one in proposals if one.object_id}
        for proposal in sorted(proposals, key=self._confidence, reverse=True):
            center = Box.around(proposal.points).center
            if key := proposal.object_id or next((key for key, box in things.items() if box.holds(center)), None):
                return key
        return None

    def _confidence(self, proposal: Proposal, second: Floats | None = None) -> float:
        crop, pooled, other = logit(
            self._wanted.belief([proposal.crop, proposal.pooled, proposal.crop if second is None else second]).clip(
                0.003, 0.93
            )
        )
        return float(expit(_CROP_SHARE * (2 * crop + other) / 3 + (1 - _CROP_SHARE) * pooled + self._color(proposal)))

    def _color(self, proposal: Proposal) -> float:
        keyframe, left, top, right, bottom = proposal.view
        pixels = self._photo(keyframe).color[top:bottom, left:right]
        own = pixels if proposal.mask is None else pixels[proposal.mask]
        fit = color_fit(self._wanted.phrase, own.reshape(-1, 3)[::7])
        return 0 if fit is None else float(np.interp(fit, (0, 1), _COLOR_LOGITS))

    def _is_plausible(self, proposal: Proposal) -> bool:
        fits = SizePrior([self._wanted.phrase]).logits(Box.around(proposal.points), math.nan)[0] > _WRONG_SIZE_LOGITS
        is_each = (self._wanted.belief([proposal.crop, proposal.pooled]) >= _LEAST_OF_EACH).all()
        return bool(fits and is_each and self._confidence(proposal) >= _WORTH_A_SECOND_LOOK)

    def _fit(self, proposal: Proposal) -> float:
        return self._wanted.fit([proposal.crop, proposal.pooled])

    def _rank(self, proposal: Proposal) -> float:
        _, left, top, right, bottom = proposal.view
        size = _PER_SIZE * math.log((right - left) * (bottom - top) + 1) * (not self._wanted.is_part)
        return float(logit(self._confidence(proposal)) + _PER_QUALITY * proposal.quality + size + self._fit(proposal))

    def _confirmed(self, proposal: Proposal, box: Box) -> Find | None:
        photo, views, second = self._photo(proposal.view.keyframe), [proposal.view], None
        if proposal.object_id is None:
            own = self._surfaces.sightings[proposal.view.keyframe]
            points = (proposal.points[thinned(np.arange(len(proposal.points)), 64)] - self._surfaces.origin).astype(
                "f4"
            )
            sample = np.column_stack([points, own.position.astype("f4") - points])
            others = self._surfaces.sightings.of(tiles_of(points)[0])
            later = [
                one for one in others if one.seen_ns > own.seen_ns + _LATER_NS and one.deployment != own.deployment
            ]
            if recheck(sample, [own], later).is_gone.mean() > 0.5:
                return None
            if self._confidence(proposal) < _SURE and (view := self._other_view(proposal, sample, own, others)):
                views.append(view)
                second = embedding_of(self._photo(view.keyframe), view, self._models)
        if (confidence := self._confidence(proposal, second)) < _FOUND:
            return None
        keyframes, center_xy = [self._photo(view.keyframe).keyframe for view in views], np.array(box.center[:2])
        return Find(
            label=self._wanted.phrase,
            confidence=confidence,
            object_id=proposal.object_id,
            box=box,
            footprint_xy=(footprint_of(proposal.points[:, :2] - center_xy) + center_xy).tolist(),
            embedding=self._models.vocabulary.appearance([proposal.crop, proposal.pooled]).embedding.tolist(),
            views=views,
            deployments=list(dict.fromkeys(keyframe.deployment for keyframe in keyframes)),
            seen_ns=[keyframe.seen_ns for keyframe in keyframes],
            crop=base64.b64encode(jpeg_of(object_crop(photo.color, proposal.view[1:], photo.roll_deg), 256)),
            trace=base64.b64encode(pack(None if proposal.mask is None else _trace_of(proposal, photo))),
        )

    def _other_view(self, proposal: Proposal, sample: Floats, own: Sighting, others: list[Sighting]) -> View | None:
        """The nearest and sharpest, from a camera that stood elsewhere."""
        points, normals = sample[:, :3].copy(), sample[:, 3:].copy()
        moved = [one for one in others if math.dist(one.position, own.position) > _OTHER_VIEW_M]
        showing = [one for one in moved if one.look(points, normals)[1].mean() > 0.7]
        if not showing:
            return None
        best = max(showing, key=lambda one: one.sharpness / math.dist(one.position, points[0]))
        span = self._photo(own.keyframe).spanning(proposal.view, proposal.points)
        return self._photo(best.keyframe).view_of(proposal.points, span)


def _are_nested(a: Box, b: Box) -> bool:
    return a.grown(_SAME_M).holds(b.center) or b.grown(_SAME_M).holds(a.center)


def _trace_of(proposal: Proposal, photo: Photo) -> Trace:
    assert proposal.mask is not None
    frame, mask = photo.keyframe.frame, photo.whole_mask(proposal.view, proposal.mask).view(np.uint8)
    points = transform(frame.color_T_depth @ invert(photo.keyframe.map_T_camera), proposal.points)
    columns, rows = frame.color_camera.project(points).round().astype(int).T
    rim = cv2.dilate(mask, np.ones((17, 17))) > cv2.dilate(mask, np.ones((5, 5)))
    return Trace(
        proposal.points, photo.color[rows, columns], np.median(photo.color[rim], 0), float(points[:, 2].mean())
    )
