"""Each body's best view: the picture that people are shown, and a crop for the embedder where the name is in doubt."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.bodies import Body, Portrait
from scenekb.ingest.objects.naming import Namer
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.objects.views import Candidate, candidates_for, mask_of
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.tuning import NAMES
from scenekb.perception.crops import jpeg_of, object_crop
from scenekb.scene.objects import View

_VIEWS = 3
_RESHAPED_IOU = 0.5
_MUCH_BETTER = 1.5
_SMALL_GLIMPSE, _SMALL_MASKED_GLIMPSE = 200, 20  # surfels
_PICTURE_PX = 256
_BATCH = 32


class Portraits:
    def __init__(self, context: Context, work: Workspace, namer: Namer) -> None:
        self._context, self._work, self._namer = context, work, namer
        self._color: Callable[[int], Image] = lru_cache(32)(lambda keyframe: context.keyframe(keyframe).frame.color)

    def take(self, bodies: list[Body]) -> None:
        """A body that should not be an object yet is left with no portrait."""
        with self._context.stopwatch("choose portraits"):
            for body, candidates in zip(bodies, candidates_for(bodies, self._work.sightings), strict=True):
                self._choose(body, sorted(candidates, key=lambda candidate: -candidate.quality))
        self.embed(bodies)

    def embed(self, bodies: list[Body]) -> None:
        """In the order of the keyframes, so that each is loaded once."""
        jobs = [(body, body.portrait) for body in bodies if body.portrait and self._needs_crop(body, body.portrait)]
        jobs.sort(key=lambda job: job[1].view.keyframe)
        for batch in (jobs[start : start + _BATCH] for start in range(0, len(jobs), _BATCH)):
            crops = [self._close_up(body, portrait.view) for body, portrait in batch]
            with self._context.stopwatch("crops"):
                embeddings = self._context.models.embedder.embed_images(crops)
            for (body, portrait), embedding in zip(batch, embeddings, strict=True):
                body.portrait = portrait._replace(embedding=embedding)

    def picture(self, view: View) -> bytes:
        color, roll_deg = self.shot(view.keyframe)
        return jpeg_of(object_crop(color, view[1:], roll_deg), _PICTURE_PX)

    def shot(self, keyframe: int) -> tuple[Image, float]:
        return self._color(keyframe), self._work.sightings[keyframe].roll_deg

    def surroundings(self, views: list[View]) -> Floats | None:
        """BiMoSG's wider scene embedding, from the descriptors round the first of these views that has some."""
        for keyframe, *box_px in views:
            if (study := self._work.studies.get(keyframe)) and (grid := study.descriptors) is not None:
                corners = (
                    np.reshape(box_px, (2, 2)) / self._work.sightings[keyframe].lens.color_size * grid.shape[1::-1]
                )
                margin = np.sqrt(np.prod(corners[1] - corners[0])) + 1
                (left, top), (right, bottom) = (corners + np.array([[-margin], [margin]])).clip(0).round().astype(int)
                return self._context.models.embedder.embed_descriptors(grid[top:bottom, left:right].mean((0, 1))[None])[
                    0
                ]
        return None

    def _choose(self, body: Body, candidates: list[Candidate]) -> None:
        """They come best first. A portrait gives way only to a much better one, so a poor pass changes nothing."""
        if not candidates or (not body.object_id and _may_be_nothing(body)):
            return
        best, old, views = candidates[0], body.portrait, [candidate.view for candidate in candidates]
        is_current = old and old.view.keyframe in {view.keyframe for view in views}
        if (
            not (old and is_current and iou(old.box, body.shape.box) > _RESHAPED_IOU)
            or best.quality > _MUCH_BETTER * old.quality
        ):
            body.portrait = old = Portrait(best.view, best.quality, body.shape.box, None, self.surroundings(views))
        body.views = [old.view, *(view for view in views if view.keyframe != old.view.keyframe)][:_VIEWS]

    def _needs_crop(self, body: Body, portrait: Portrait) -> bool:
        if portrait.embedding is not None or body.finished_with is None:
            return False
        if body.looks.embedding is None:
            return True
        name = self._namer.name(body)
        return name is not None and not body.looks.supplied and name.confidence < NAMES.without_crop

    def _close_up(self, body: Body, view: View) -> Image:
        sighting = self._work.sightings[view.keyframe]
        mask = mask_of(self._work.tiles.owned_by(body.number, body.shape.box), sighting)
        return object_crop(self._color(view.keyframe), view[1:], sighting.roll_deg, mask)


def _may_be_nothing(body: Body) -> bool:
    """A glimpse may be noise if it is small, or a passer-by if its spot was empty before."""
    is_small = body.shape.size < (_SMALL_MASKED_GLIMPSE if body.looks.supplied else _SMALL_GLIMPSE)
    return body.shape.is_glimpse and (is_small or (body.is_newcomer and not body.looks.supplied))
