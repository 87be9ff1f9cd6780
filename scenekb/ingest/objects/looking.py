"""Pays for the embedder per piece, not per frame: a few best views each, and one wider view for a few neighbours."""

import math
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from scenekb.geometry.arrays import Image
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.patches import Kind
from scenekb.ingest.objects.pieces import Look, Piece
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.objects.surfels import SurfelTiles
from scenekb.ingest.objects.views import Candidate, mask_of
from scenekb.perception.crops import object_crop, surroundings_crop

VIEWS = 2
_RESHAPED_IOU = 0.5
_MUCH_BETTER = 1.5
_OTHER_VIEW_M = 0.25
_LARGE_M = 0.7  # the crop of such a thing already shows its surroundings
_SHARED_SURROUNDINGS_M = 0.5
_EVIDENCE_PX = 256
_BATCH = 32


class Looker:
    def __init__(self, context: Context, tiles: SurfelTiles) -> None:
        self._context, self._tiles = context, tiles
        self._color: Callable[[int], Image] = lru_cache(32)(lambda keyframe: context.keyframe(keyframe).frame.color)

    def look_at(self, candidates: dict[Piece, list[Candidate]], settled: bool) -> list[Piece]:
        """Returns the pieces whose looks have changed."""
        jobs = [
            (piece, candidate)
            for piece, options in candidates.items()
            for candidate in _wanted(piece, options, VIEWS if settled and piece.shape.kind is not Kind.WALL else 1)
        ]
        jobs.sort(key=lambda job: job[1].view.keyframe)
        for start in range(0, len(jobs), _BATCH):
            batch = jobs[start : start + _BATCH]
            embeddings = self._embed([self._close_up(piece, candidate) for piece, candidate in batch])
            for (piece, (quality, view, sighting)), embedding in zip(batch, embeddings, strict=True):
                looks = [*piece.looks, Look(view, sighting.deployment, quality, embedding)]
                piece.looks = sorted(looks, key=lambda look: -look.quality)[:VIEWS]
        return list(dict.fromkeys(piece for piece, _ in jobs))

    def look_around(self, candidates: dict[Piece, list[Candidate]]) -> list[Piece]:
        """Gives surroundings to the small pieces that lack them, and returns those."""
        sources = [piece for piece in candidates if piece.surroundings is not None]
        jobs, sharers = [], []
        for piece, options in candidates.items():
            if piece.surroundings is None and piece.object_id and options and max(piece.shape.box.size) < _LARGE_M:
                center = piece.shape.box.center
                near = (s for s in sources if math.dist(s.shape.box.center, center) < _SHARED_SURROUNDINGS_M)
                if source := next(near, None):
                    sharers.append((piece, source))
                else:
                    sources.append(piece)
                    jobs.append((piece, max(options, key=lambda candidate: candidate.quality)))
        embeddings = self._embed([self._wide(candidate) for _, candidate in jobs])
        for (piece, _), embedding in zip(jobs, embeddings, strict=True):
            piece.surroundings = embedding
        for piece, source in sharers:
            piece.surroundings = source.surroundings
        return [piece for piece, _ in (*jobs, *sharers)]

    def evidence(self, look: Look, roll_deg: float) -> bytes:
        crop = object_crop(self._color(look.view.keyframe), look.view[1:], roll_deg)
        scale = min(1, _EVIDENCE_PX / max(crop.shape))
        size = max(1, round(crop.shape[1] * scale)), max(1, round(crop.shape[0] * scale))
        small = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

    def _close_up(self, piece: Piece, candidate: Candidate) -> Image:
        _, view, sighting = candidate
        mask = mask_of(self._tiles.owned_by(piece.number, piece.shape.box), sighting)
        return object_crop(self._color(view.keyframe), view[1:], sighting.roll_deg, mask)

    def _wide(self, candidate: Candidate) -> Image:
        _, view, sighting = candidate
        return surroundings_crop(self._color(view.keyframe), view[1:], sighting.roll_deg)

    def _embed(self, crops: list[Image]) -> list[np.ndarray]:
        if not crops:
            return []
        with self._context.stopwatch("embed"):
            return list(self._context.models.embedder.embed_images(crops))


def _wanted(piece: Piece, candidates: list[Candidate], count: int) -> list[Candidate]:
    """The views to embed now. Looks at an earlier, different shape are forgotten."""
    # What one keyframe alone saw may be noise, unless it is large or came with a mask.
    confirmed = len(candidates) > 1 or piece.shape.kind is Kind.OUTLINED or piece.shape.size > 200
    if not candidates or not confirmed:
        return []
    if piece.looked_at is None or iou(piece.looked_at, piece.shape.box) < _RESHAPED_IOU:
        piece.looks, piece.looked_at = [], piece.shape.box
    used = {look.view.keyframe for look in piece.looks}
    taken = [candidate for candidate in candidates if candidate.view.keyframe in used]
    ranked = sorted(candidates, key=lambda candidate: -candidate.quality)
    wanted: list[Candidate] = []
    if not piece.looks or (
        count > 1 and ranked[0] not in taken and ranked[0].quality > _MUCH_BETTER * piece.looks[0].quality
    ):
        wanted.append(ranked[0])
    for candidate in ranked:
        if len(piece.looks) + len(wanted) >= count or candidate.quality < 0.5 * ranked[0].quality:
            break
        if all(math.dist(candidate.sighting.position, c.sighting.position) > _OTHER_VIEW_M for c in (*taken, *wanted)):
            wanted.append(candidate)
    return wanted
