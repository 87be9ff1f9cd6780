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
_SHARED_SURROUNDINGS_M = 0.6
_EVIDENCE_PX = 256
_BATCH = 32


class Looker:
    def __init__(self, context: Context, tiles: SurfelTiles) -> None:
        self._context, self._tiles = context, tiles
        self._color: Callable[[int], Image] = lru_cache(32)(lambda keyframe: context.keyframe(keyframe).frame.color)

    def look_at(self, candidates: dict[Piece, list[Candidate]]) -> list[Piece]:
        """Embeds each piece's best view, unless it has one nearly as good. Returns the pieces that got a look."""
        return self._take([(piece, best) for piece, options in candidates.items() if (best := _best(piece, options))])

    def look_again(self, candidates: dict[Piece, list[Candidate]]) -> list[Piece]:
        """Adds a view from elsewhere, for pieces that one view left in doubt."""
        return self._take(
            [(piece, other) for piece, options in candidates.items() if (other := _other(piece, options))]
        )

    def _take(self, jobs: list[tuple[Piece, Candidate]]) -> list[Piece]:
        jobs.sort(key=lambda job: job[1].view.keyframe)
        for start in range(0, len(jobs), _BATCH):
            batch = jobs[start : start + _BATCH]
            embeddings = self._embed([self._close_up(piece, candidate) for piece, candidate in batch])
            for (piece, (quality, view, sighting)), embedding in zip(batch, embeddings, strict=True):
                looks = [*piece.looks, Look(view, sighting.deployment, quality, embedding)]
                piece.looks = sorted(looks, key=lambda look: -look.quality)[:VIEWS]
        return [piece for piece, _ in jobs]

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


def _best(piece: Piece, candidates: list[Candidate]) -> Candidate | None:
    """Looks at an earlier, different shape are forgotten."""
    shape = piece.shape
    # A glimpse may be noise if it is small and came with no mask, or a passer-by if its spot was empty before.
    doubtful = piece.is_newcomer or shape.size < (20 if shape.kind is Kind.OUTLINED else 200)
    if not candidates or (shape.is_glimpse and doubtful):
        return None
    if piece.looked_at is None or iou(piece.looked_at, piece.shape.box) < _RESHAPED_IOU:
        piece.looks, piece.looked_at = [], piece.shape.box
    best = max(candidates, key=lambda candidate: candidate.quality)
    if any(
        look.view.keyframe == best.view.keyframe or _MUCH_BETTER * look.quality > best.quality for look in piece.looks
    ):
        return None
    return best


def _other(piece: Piece, candidates: list[Candidate]) -> Candidate | None:
    if not 0 < len(piece.looks) < VIEWS:
        return None
    used = {look.view.keyframe for look in piece.looks}
    stood = [candidate.sighting.position for candidate in candidates if candidate.view.keyframe in used]
    elsewhere = (c for c in candidates if all(math.dist(c.sighting.position, spot) > _OTHER_VIEW_M for spot in stood))
    other = max(elsewhere, key=lambda candidate: candidate.quality, default=None)
    return other if other and other.quality > 0.5 * piece.looks[0].quality else None
