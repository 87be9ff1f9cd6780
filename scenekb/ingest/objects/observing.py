"""The work done for each keyframe: compare it with the map, and fuse it only if it adds something."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.poses import pose_from
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.comparing import Comparison, compare
from scenekb.ingest.objects.fusion import Pass, fuse
from scenekb.ingest.objects.novelty import is_novel
from scenekb.ingest.objects.scan import scan_of
from scenekb.ingest.objects.segmenters import NOTHING, DetectorSegmenter, Segmenter, Segments, supplied_masks
from scenekb.ingest.objects.sightings import Sighting, sighting_of
from scenekb.ingest.objects.surfels import Surfels, Tile
from scenekb.ingest.objects.views import FLAT_M
from scenekb.ingest.objects.witnesses import Witnesses
from scenekb.ingest.objects.workspace import Workspace
from scenekb.scene.frame import Keyframe

_UNSEARCHED_SHARE = 0.17
_FEWEST_SEEN = 5  # surfels
_RECOGNIZED_SHARE = 0.15  # of a piece's surfels: a few at its rim may be the table's
_LONGEST_VISIT = 300  # keyframes
_SAME_THING_M = 0.3
_LATE_NS = 60 * 10**9  # robots that run at once have clocks, and uploads, less than this apart


@dataclass
class Batch:
    """What the keyframes since the last checkpoint did. Pieces go by their numbers."""

    last_keyframe: int = 0
    fused: set[Tile] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)
    confirmed: set[int] = field(default_factory=set)
    refuted: dict[int, tuple[int, str]] = field(default_factory=dict)  # when, and by which deployment


class Observer:
    def __init__(self, context: Context, work: Workspace) -> None:
        self._stopwatch, self._work, self._batch = context.stopwatch, work, Batch()
        self._detector: Segmenter = DetectorSegmenter(context.models)
        self._background = ThreadPoolExecutor(1, "detector")
        self._searches: list[tuple[Sighting, Future[Segments]]] = []

    def observe(self, keyframe: Keyframe, remembered: Segments | None = None) -> bool:
        """A keyframe that is being replayed comes with its `remembered` segments, and is always fused."""
        work = self._work
        work.anchor_near(keyframe.map_T_camera[:3, 3])
        keyframe = replace(keyframe, map_T_camera=pose_from(np.eye(3), -work.origin) @ keyframe.map_T_camera)
        with self._stopwatch("lift"):
            scan = scan_of(keyframe)
        with self._stopwatch("associate"):
            comparison = compare(work.tiles, scan, self._visit_start(keyframe))
            if is_late := self._is_late(keyframe, comparison):
                comparison = compare(work.tiles, scan, 0, may_refute=False)
            raised_doubt = self._weigh(keyframe, comparison)
            if useful := remembered is not None or raised_doubt or is_novel(work, comparison):
                self._keep(keyframe, comparison, is_late, remembered)
            witnesses = Witnesses(work.state, scan, keyframe.deployment)
            if kept := useful or witnesses.are_lacking():
                witnesses.add()
        return kept

    def finish(self, settled: bool) -> Batch:
        with self._background:
            for sighting, search in self._searches:
                self._work.sightings.put(replace(sighting, segments=search.result()))
        if settled:
            self._work.state.drop_record("objects", "visit")
        return self._batch

    def _visit_start(self, keyframe: Keyframe) -> int:
        start = self._work.state.record("objects", "visit", keyframe.id)
        self._work.state.put_record("objects", "visit", start)
        return max(start, keyframe.id - _LONGEST_VISIT)

    def _is_late(self, keyframe: Keyframe, comparison: Comparison) -> bool:
        """Whether another deployment has seen this spot since. Old news must not undo newer facts."""
        latest = self._work.state.record("objects", "latest", {})
        if latest.get(keyframe.deployment, 0) < keyframe.seen_ns:
            self._work.state.put_record("objects", "latest", latest | {keyframe.deployment: keyframe.seen_ns})
        newer = {
            name for name, ns in latest.items() if name != keyframe.deployment and ns > keyframe.seen_ns + _LATE_NS
        }
        if not newer:
            return False
        pieces = filter(None, map(self._work.pieces.get, comparison.tallies))
        spans = (item for piece in pieces for item in piece.seen_ns.items())
        seen_since = any(name in newer and last > keyframe.seen_ns for name, (_, last) in spans)
        return seen_since or bool(self._newer_sightings(keyframe, comparison))

    def _newer_sightings(self, keyframe: Keyframe, comparison: Comparison) -> list[Sighting]:
        others = (s for s in self._work.sightings.of(comparison.pixels) if s.deployment != keyframe.deployment)
        return [sighting for sighting in others if sighting.seen_ns > keyframe.seen_ns + _LATE_NS]

    def _weigh(self, keyframe: Keyframe, comparison: Comparison) -> bool:
        """Notes which pieces are there, and whose spot is empty. No one view is enough to say that a piece is gone."""
        raised_doubt = False
        for number, (confirmed, refuted, unclear) in comparison.tallies.items():
            if not (piece := self._work.pieces.get(number)):
                continue  # a stray surfel has outlived its piece
            if refuted >= _FEWEST_SEEN and refuted > 1.5 * confirmed:
                piece.doubt += min(0.5, 2 * refuted / piece.shape.size)
                self._batch.refuted[number] = keyframe.seen_ns, keyframe.deployment
                raised_doubt |= bool(piece.object_id) and refuted > 0.15 * piece.shape.size
            elif confirmed + unclear >= _FEWEST_SEEN and confirmed + unclear > 3 * refuted:
                # Depth cannot tell a flat thing from its table, so only its colour speaks for it.
                if confirmed > unclear or piece.shape.box.size[2] >= FLAT_M:
                    piece.doubt = max(0.0, piece.doubt - 2 * confirmed / piece.shape.size)
                if not piece.doubt:
                    piece.note_seen(keyframe.id, keyframe.deployment, keyframe.seen_ns)
                    if confirmed > max(unclear, _RECOGNIZED_SHARE * piece.shape.size):
                        piece.last_recognized = keyframe.id
                    self._batch.confirmed.add(number)
        return raised_doubt

    def _keep(self, keyframe: Keyframe, comparison: Comparison, is_late: bool, segments: Segments | None) -> None:
        work = self._work
        if segments is None and keyframe.frame.masks is not None:
            segments = supplied_masks(keyframe)
        sighting = sighting_of(keyframe, comparison.scan, segments or NOTHING)
        if search := segments is None and comparison.unsearched_share > _UNSEARCHED_SHARE:
            self._searches.append((sighting, self._background.submit(self._detect, keyframe)))
        born = fuse(work.tiles, comparison, Pass(keyframe.id, search or segments is not None))
        if is_late:
            born = _still_possible(born, self._newer_sightings(keyframe, comparison))
        tiles = sorted({*comparison.pixels, *work.tiles.add(born)})
        work.sightings.put(sighting)
        work.sightings.note(keyframe.id, tiles)
        self._batch.last_keyframe = keyframe.id
        self._batch.fused.update(tiles)
        self._batch.touched.update(comparison.tallies)

    def _detect(self, keyframe: Keyframe) -> Segments:
        with self._stopwatch("detect"):
            return self._detector(keyframe)


def _still_possible(surfels: Surfels, newer: list[Sighting]) -> Surfels:
    """Without those where there has since been empty space, or next to such: they are the rest of the same thing."""
    points, refuted = surfels["point"], np.zeros(len(surfels), bool)
    for sighting in newer:
        refuted |= sighting.sees_through(points)
    return surfels[np.isinf(KDTree(points[refuted]).query(points, distance_upper_bound=_SAME_THING_M)[0])]
