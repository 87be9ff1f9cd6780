"""Pays for the embedder per piece, not per frame: a few best views each, and one wider view for a few neighbours."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import compress

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from scenekb.geometry.arrays import Floats, Image
from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.patches import Kind
from scenekb.ingest.objects.pieces import Look, Piece
from scenekb.ingest.objects.shapes import iou
from scenekb.ingest.objects.sightings import Sightings
from scenekb.ingest.objects.surfels import SurfelTiles
from scenekb.ingest.objects.views import Candidate, mask_of
from scenekb.perception.crops import object_crop, surroundings_crop

VIEWS = 2
_RESHAPED_IOU = 0.5
_MUCH_BETTER = 1.5
_OTHER_VIEW_M = 0.3
_LARGE_M = 0.7  # the crop of such a thing already shows its surroundings
_SHARED_SURROUNDINGS_M = 0.45
_EVIDENCE_PX = 256
_BATCH = 32

Job = tuple[Piece, Candidate]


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

    def look_anew(self, pieces: list[Piece], sightings: Sightings) -> None:
        """Embeds the same views again, with the embedder that the map has now."""
        views = {p: [Candidate(k.quality, k.view, sightings[k.view.keyframe]) for k in p.looks] for p in pieces}
        for piece in pieces:
            piece.looks, piece.surroundings = [], None
        self._take([(piece, candidate) for piece in pieces for candidate in views[piece]])
        self.look_around(views)

    def _take(self, jobs: list[Job]) -> list[Piece]:
        for piece, (quality, view, sighting), embedding in self._embedded(jobs, self._close_up):
            looks = [*piece.looks, Look(view, sighting.deployment, quality, embedding)]
            piece.looks = sorted(looks, key=lambda look: -look.quality)[:VIEWS]
        return [piece for piece, _ in jobs]

    def look_around(self, candidates: dict[Piece, list[Candidate]]) -> list[Piece]:
        """Gives surroundings to the small pieces that lack them, and returns those."""
        sources = BoxIndex({piece.id: _middle(piece) for piece in candidates if piece.surroundings is not None})
        by_id = {piece.id: piece for piece in candidates}
        jobs, sharers = [], []
        for piece, options in candidates.items():
            if piece.surroundings is None and piece.object_id and options and max(piece.shape.box.size) < _LARGE_M:
                if near := sources.overlapping(_middle(piece).grown(_SHARED_SURROUNDINGS_M)):
                    sharers.append((piece, by_id[near[0]]))
                else:
                    sources.put(piece.id, _middle(piece))
                    jobs.append((piece, max(options, key=lambda candidate: candidate.quality)))
        for piece, _, embedding in self._embedded(jobs, self._wide):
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

    def _wide(self, _piece: Piece, candidate: Candidate) -> Image:
        _, view, sighting = candidate
        return surroundings_crop(self._color(view.keyframe), view[1:], sighting.roll_deg)

    def _embedded(
        self, jobs: list[Job], crop: Callable[[Piece, Candidate], Image]
    ) -> Iterator[tuple[Piece, Candidate, Floats]]:
        """In the order of the keyframes, so that each is loaded once."""
        jobs = sorted(jobs, key=lambda job: job[1].view.keyframe)
        for batch in (jobs[start : start + _BATCH] for start in range(0, len(jobs), _BATCH)):
            crops = [crop(*job) for job in batch]
            with self._context.stopwatch("embed"):
                embeddings = self._context.models.embedder.embed_images(crops)
            yield from ((*job, embedding) for job, embedding in zip(batch, embeddings, strict=True))


def _middle(piece: Piece) -> Box:
    return Box(piece.shape.box.center, piece.shape.box.center)


def _best(piece: Piece, candidates: list[Candidate]) -> Candidate | None:
    """Looks at an earlier, different shape are forgotten."""
    shape = piece.shape
    # A glimpse may be noise if it is small and came with no mask, or a passer-by if its spot was empty before.
    doubtful = (piece.is_newcomer and not shape.name) or shape.size < (20 if shape.kind is Kind.OUTLINED else 200)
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
    positions = np.array([candidate.sighting.position for candidate in candidates]).reshape(-1, 3)
    used = np.isin([candidate.view.keyframe for candidate in candidates], [look.view.keyframe for look in piece.looks])
    elsewhere = cdist(positions, positions[used]).min(1, initial=np.inf) > _OTHER_VIEW_M
    other = max(compress(candidates, elsewhere), key=lambda candidate: candidate.quality, default=None)
    return other if other and other.quality > 0.4 * piece.looks[0].quality else None
