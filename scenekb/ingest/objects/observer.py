"""The work done for each keyframe: compare it with the map, and fuse it only if it adds something."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.poses import pose_from
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.views import FLAT_M
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments.masking import supplied_study
from scenekb.ingest.surfaces.association import Comparison, compare
from scenekb.ingest.surfaces.fusion import fuse
from scenekb.ingest.surfaces.novelty import is_novel
from scenekb.ingest.surfaces.pose_track import TRACK, Track
from scenekb.ingest.surfaces.quality import note_quality
from scenekb.ingest.surfaces.registration import register
from scenekb.ingest.surfaces.scan import Scan, scan_of
from scenekb.ingest.surfaces.sightings import Sighting, sighting_of
from scenekb.ingest.surfaces.surfels import Surfels, Tile
from scenekb.ingest.surfaces.witnesses import Witnesses
from scenekb.ingest.tuning import POSES
from scenekb.scene.frame import Keyframe

_FEWEST_SEEN = 5  # surfels
_RECOGNIZED_SHARE = 0.15  # of a body's surfels: a few at its rim may be the table's
_LONGEST_VISIT = 300  # keyframes
_SAME_THING_M = 0.3
_LATE_NS = 60 * 10**9  # robots that run at once have clocks, and uploads, less than this apart


@dataclass
class Batch:
    """What the keyframes since the last checkpoint did. Bodies go by their numbers."""

    last_keyframe: int = 0
    fused: set[Tile] = field(default_factory=set)
    confirmed: set[int] = field(default_factory=set)
    refuted: dict[int, tuple[int, str]] = field(default_factory=dict)  # when, and by which deployment
    disturbed: dict[int, tuple[int, int, str]] = field(default_factory=dict)  # first refuted in part, in which keyframe


class Observer:
    def __init__(self, context: Context, work: Workspace) -> None:
        self._stopwatch, self._work, self._batch = context.stopwatch, work, Batch()
        self._located: tuple[Keyframe, Scan, bool] | None = None  # and whether it fits the map

    def locate(self, keyframe: Keyframe) -> Keyframe:
        """Refines the keyframe's pose against the map."""
        state, scan = self._work.state, self._scan(keyframe)
        track = Track(*state.record(TRACK, keyframe.deployment, [np.eye(4)]))
        with self._stopwatch("refine pose"):
            fit = register(self._work.tiles, scan.moved(track.refined_T_given) if track.corrections else scan)
            track = track.after(fit, keyframe.id, state.record("objects", "visit", keyframe.id))
        state.put_record(TRACK, keyframe.deployment, track)
        if track.corrections:
            map_T_camera = track.applied_to(keyframe.map_T_camera, self._work.origin)
            keyframe, scan = replace(keyframe, map_T_camera=map_T_camera), scan.moved(track.refined_T_given)
        fits = fit is None or fit.agreement >= POSES.least_agreement
        note_quality(state, keyframe, scan, fits)
        self._located = keyframe, scan, fits
        return keyframe

    def observe(self, keyframe: Keyframe, again: bool = False) -> bool:
        """A keyframe that was fused before, and is observed `again`, is always fused."""
        work, located, self._located = self._work, self._located, None
        scan, fits = located[1:] if located and located[0] is keyframe else (self._scan(keyframe), True)
        with self._stopwatch("associate"):
            comparison = compare(work.tiles, scan, self._visit_start(keyframe), may_refute=fits)
            if is_late := self._is_late(keyframe, comparison):
                comparison = compare(work.tiles, scan, 0, may_refute=False)
            raised_doubt = self._weigh(keyframe, comparison)
            if useful := again or raised_doubt or is_novel(work, comparison):
                self._keep(keyframe, comparison, is_late)
            witnesses = Witnesses(work.state, scan, keyframe.deployment)
            if kept := useful or witnesses.are_lacking():
                witnesses.add()
        return kept

    def finish(self, settled: bool) -> Batch:
        if settled:
            self._work.state.drop_record("objects", "visit")
        return self._batch

    def _scan(self, keyframe: Keyframe) -> Scan:
        self._work.anchor_near(keyframe.map_T_camera[:3, 3])
        with self._stopwatch("lift"):
            return scan_of(keyframe.frame, pose_from(np.eye(3), -self._work.origin) @ keyframe.map_T_camera)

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
        bodies = filter(None, map(self._work.bodies.get, comparison.tallies))
        spans = (item for body in bodies for item in body.seen_ns.items())
        seen_since = any(name in newer and last > keyframe.seen_ns for name, (_, last) in spans)
        return seen_since or bool(self._newer_sightings(keyframe, comparison))

    def _newer_sightings(self, keyframe: Keyframe, comparison: Comparison) -> list[Sighting]:
        others = (s for s in self._work.sightings.of(comparison.pixels) if s.deployment != keyframe.deployment)
        return [sighting for sighting in others if sighting.seen_ns > keyframe.seen_ns + _LATE_NS]

    def _weigh(self, keyframe: Keyframe, comparison: Comparison) -> bool:
        """Notes which bodies are there, and whose spot is empty. No one view is enough to say that a body is gone."""
        raised_doubt = False
        for number, (confirmed, refuted, unclear) in comparison.tallies.items():
            if not (body := self._work.bodies.get(number)):
                continue  # a stray surfel has outlived its body
            if refuted >= _FEWEST_SEEN and body.object_id and body.finished_with is not None:
                self._batch.disturbed.setdefault(number, (keyframe.id, keyframe.seen_ns, keyframe.deployment))
            if refuted >= _FEWEST_SEEN and refuted > 1.5 * confirmed:
                body.doubt += min(0.5, 2 * refuted / body.shape.size)
                self._batch.refuted[number] = keyframe.seen_ns, keyframe.deployment
                raised_doubt |= bool(body.object_id) and refuted > 0.15 * body.shape.size
            elif confirmed + unclear >= _FEWEST_SEEN and confirmed + unclear > 3 * refuted:
                # Depth cannot tell a flat thing from its table, so only its colour speaks for it.
                if confirmed > unclear or body.shape.box.size[2] >= FLAT_M:
                    body.doubt = max(0.0, body.doubt - 2 * confirmed / body.shape.size)
                if not body.doubt:
                    body.note_seen(keyframe.id, keyframe.deployment, keyframe.seen_ns)
                    if confirmed > max(unclear, _RECOGNIZED_SHARE * body.shape.size):
                        body.last_recognized = keyframe.id
                    self._batch.confirmed.add(number)
        return raised_doubt

    def _keep(self, keyframe: Keyframe, comparison: Comparison, is_late: bool) -> None:
        work = self._work
        if keyframe.frame.masks is not None and not work.studies.get(keyframe.id):
            work.studies.put(keyframe.id, supplied_study(keyframe.frame))
        born = fuse(work.tiles, comparison, keyframe.id)
        if is_late:
            born = _still_possible(born, self._newer_sightings(keyframe, comparison))
        tiles = sorted({*comparison.pixels, *work.tiles.add(born)})
        work.sightings.put(sighting_of(keyframe, comparison.scan))
        work.sightings.note(keyframe.id, tiles)
        self._batch.last_keyframe = keyframe.id
        self._batch.fused.update(tiles)


def _still_possible(surfels: Surfels, newer: list[Sighting]) -> Surfels:
    """Without those where there has since been empty space, or next to such: they are the rest of the same thing."""
    points, refuted = surfels["point"], np.zeros(len(surfels), bool)
    for sighting in newer:
        refuted |= sighting.sees_through(points)
    return surfels[np.isinf(KDTree(points[refuted]).query(points, distance_upper_bound=_SAME_THING_M)[0])]
