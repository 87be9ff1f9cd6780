"""The objects of a map: fused frame by frame, and cut, named and published at each checkpoint."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.poses import invert, pose_from, separation
from scenekb.ingest.layer import Context, Layer
from scenekb.ingest.objects.cloud import thinned
from scenekb.ingest.objects.fusion import Comparison, compare, fuse
from scenekb.ingest.objects.looking import Looker
from scenekb.ingest.objects.naming import Namer
from scenekb.ingest.objects.pieces import Piece, Pieces
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.scan import scan_of
from scenekb.ingest.objects.segmenters import NOTHING, DetectorSegmenter, Segments, supplied_masks
from scenekb.ingest.objects.sightings import Sighting, Sightings, sighting_of
from scenekb.ingest.objects.surfels import SurfelTiles, Tile
from scenekb.ingest.objects.tracking import Recut, recut
from scenekb.ingest.objects.views import Candidate, candidates_for
from scenekb.scene.frame import Keyframe
from scenekb.scene.objects import SceneChanges

_UNSEARCHED_SHARE = 0.17
_KEYFRAME_SAMPLE = 32
_FEWEST_SEEN = 5  # surfels


class ObjectLayer(Layer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        state = context.state
        self._tiles, self._pieces, self._sightings = SurfelTiles(state), Pieces(state), Sightings(state)
        self._detector = DetectorSegmenter(context.models)
        self._begin_batch()

    def _begin_batch(self) -> None:
        self._fused: set[Tile] = set()
        self._touched: set[int] = set()
        self._seen: set[int] = set()
        self._searches: list[tuple[Sighting, Future[Segments]]] = []
        self._background = ThreadPoolExecutor(1, "detector")

    def observe(self, keyframe: Keyframe) -> bool:
        to_local = pose_from(np.eye(3), -self._origin(keyframe))
        keyframe = replace(keyframe, map_T_camera=to_local @ keyframe.map_T_camera)
        with self.context.stopwatch("lift"):
            scan = scan_of(keyframe)
        with self.context.stopwatch("associate"):
            comparison = compare(self._tiles, scan)
            self._note_seen(keyframe, comparison)
            if not (
                comparison.shows_change or (comparison.shows_better and self._is_new_viewpoint(keyframe, comparison))
            ):
                return False
            self._keep(keyframe, comparison)
        return True

    def update(self, changes: SceneChanges, settled: bool) -> None:
        for sighting, search in self._searches:
            self._sightings.put(replace(sighting, segments=search.result()))
        self._background.shutdown()
        self._sightings.close()
        cut = Recut()
        if self._fused:
            with self.context.stopwatch("segment"):
                cut = recut(self._tiles, self._pieces, self._sightings, self._fused, self._touched)
        self._publish(cut, settled)
        with self.context.stopwatch("store surfaces"):
            self._tiles.save()
            self._pieces.save()
            self._sightings.close()
        self._begin_batch()

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.context.models.vocabulary)

    def _origin(self, keyframe: Keyframe | None = None) -> Floats:
        """Surfels are single precision, which cannot hold the coordinates of a georeferenced map."""
        origin = self.context.state.record("objects", "origin")
        if origin is None and keyframe:
            origin = keyframe.map_T_camera[:3, 3].round(-3)
            self.context.state.put_record("objects", "origin", origin)
        return np.zeros(3) if origin is None else origin

    def _note_seen(self, keyframe: Keyframe, comparison: Comparison) -> None:
        numbers, counts = np.unique(comparison.seen["owner"], return_counts=True)
        for number in numbers[(numbers > 0) & (counts >= _FEWEST_SEEN)].tolist():
            self._pieces[number].note_seen(keyframe.deployment, keyframe.seen_ns)
            self._seen.add(number)

    def _is_new_viewpoint(self, keyframe: Keyframe, comparison: Comparison) -> bool:
        poses = (invert(sighting.lens.depth_T_map) for sighting in self._sightings.of(comparison.pixels))
        gaps = (separation(pose, keyframe.map_T_camera) for pose in poses)
        return all(distance_m > 0.08 or angle_deg > 6 for distance_m, angle_deg in gaps)

    def _keep(self, keyframe: Keyframe, comparison: Comparison) -> None:
        has_masks = keyframe.frame.masks is not None
        search = not has_masks and comparison.unsearched_share > _UNSEARCHED_SHARE
        sighting = sighting_of(keyframe, comparison.scan, supplied_masks(keyframe.frame) if has_masks else NOTHING)
        if search:
            self._searches.append((sighting, self._background.submit(self._detect, keyframe)))
        tiles = fuse(self._tiles, comparison, keyframe.id, search or has_masks)
        self._sightings.put(sighting)
        self._sightings.note(keyframe.id, tiles)
        self._fused.update(tiles)
        self._touched |= comparison.touched

    def _detect(self, keyframe: Keyframe) -> Segments:
        with self.context.stopwatch("detect"):
            return self._detector(keyframe.frame)

    def _publish(self, cut: Recut, settled: bool) -> None:
        """A piece is embedded once it has stopped growing, and gets its further views when the map settles."""
        state = self.context.state
        waiting, unfinished = (state.record("objects", key, []) for key in ("waiting", "unfinished"))
        numbers = sorted({*cut.shaped, *waiting, *(unfinished if settled else ())})
        pieces = [piece for piece in map(self._pieces.get, numbers) if piece]
        if not (pieces or cut.ended or self._seen):
            return  # a map with no perceived objects never loads the image models
        with self.context.stopwatch("choose views"):
            candidates = dict(zip(pieces, candidates_for(pieces, self._sightings), strict=True))
            for piece in pieces:
                _note_sightings(piece, candidates[piece])
        ripe = [piece for piece in pieces if settled or (piece.number not in cut.unsteady and not piece.looks)]
        looker = Looker(self.context, self._tiles)
        looked = looker.look_at(ripe, [candidates[piece] for piece in ripe], settled)
        publisher = Publisher(self.context, self._pieces, self._sightings, looker, self._namer, self._origin())
        with self.context.stopwatch("publish"):
            publisher.publish([*cut.shaped, *(piece.number for piece in looked)], cut.ended)
        if settled:
            publisher.publish(piece.number for piece in looker.look_around(pieces, list(candidates.values())))
        publisher.refresh_seen(self._seen.difference(cut.shaped))
        if numbers:
            state.put_record("objects", "waiting", [] if settled else sorted(cut.unsteady))
            state.put_record("objects", "unfinished", [] if settled else sorted({*unfinished, *numbers}))


def _note_sightings(piece: Piece, candidates: list[Candidate]) -> None:
    for _, _, sighting in candidates:
        piece.note_seen(sighting.deployment, sighting.seen_ns)
    piece.keyframes = thinned(np.array([view.keyframe for _, view, _ in candidates], int), _KEYFRAME_SAMPLE).tolist()
