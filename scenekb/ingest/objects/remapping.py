"""Derives objects again from kept keyframes, after new poses, the removal of a deployment or a change of embedder."""

from collections import Counter
from itertools import groupby, islice

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.box import Box
from scenekb.geometry.poses import transform
from scenekb.ingest.layer import Context, Remap
from scenekb.ingest.objects import witnesses
from scenekb.ingest.objects.changes import ChangeLog
from scenekb.ingest.objects.looking import Looker
from scenekb.ingest.objects.naming import Namer
from scenekb.ingest.objects.observing import Observer
from scenekb.ingest.objects.pieces import Look, Piece, piece_from
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.segmenters import NOTHING
from scenekb.ingest.objects.surfels import joined, tiles_around
from scenekb.ingest.objects.tracking import track
from scenekb.ingest.objects.views import Candidate, candidates_for
from scenekb.ingest.objects.workspace import Workspace
from scenekb.scene.map_state import MapState

_BATCH = 16  # keyframes
_SAME_SURFACE_M = 0.06
_FOUND_SHARE = 0.3


def reembed(context: Context, namer: Namer, _remap: Remap) -> None:
    work = Workspace(context.state)
    pieces, looker = _all_pieces(work), Looker(context, work.tiles)
    # What has left the map is known only by vectors of the old model.
    ChangeLog(work).forget(None)
    _drop_all(context.state, "retired")
    looker.look_anew(pieces, work.sightings)
    Publisher(work, looker, namer).publish(piece.number for piece in pieces)
    work.save()


def replay(context: Context, namer: Namer, remap: Remap) -> None:
    """Keyframes keep their segments, and each new piece takes over the looks of the one that it continues."""
    state = context.state
    old = [piece for piece in _all_pieces(Workspace(state)) if piece.looks] + _recalled(state, remap.removed_deployment)
    _drop_all(state, "surfels", "piece", "tile_sightings", "tile_cleared", witnesses.RECORD)
    state.drop_record("objects", "unfinished")
    for key in state.record_keys("sighting"):
        if int(key) not in remap.new_T_old:
            state.drop_record("sighting", key)
    _fuse_again(context, remap)
    work, heirs = Workspace(state), dict[Piece, Piece]()
    claims = sorted(((*_continuation(work, piece, remap), piece) for piece in old), key=lambda claim: -claim[0])
    for _, number, piece in claims:
        if heir := work.pieces.get(number):
            heirs.setdefault(heir, piece)
            _add_times(heir, piece, remap)
    for heir, piece in heirs.items():
        _take_over(heir, piece, candidates_for([heir], work.sightings)[0])
    ended = [(piece, number or None) for _, number, piece in claims if piece.id in state.primitives]
    Publisher(work, Looker(context, work.tiles), namer).publish((heir.number for heir in heirs), ended)
    if remap.removed_deployment:
        ChangeLog(work).forget(remap.removed_deployment)
    work.save()


def _all_pieces(work: Workspace) -> list[Piece]:
    return [work.pieces[number] for number in sorted(map(int, work.state.record_keys("piece")))]


def _drop_all(state: MapState, *kinds: str) -> None:
    for kind in kinds:
        for key in state.record_keys(kind):
            state.drop_record(kind, key)


def _recalled(state: MapState, removed: str | None) -> list[Piece]:
    """The pieces that only the removed deployment saw gone."""
    records = {key: record for key, (noticed_by, record) in state.records("retired").items() if noticed_by == removed}
    for key in records:
        state.drop_record("retired", key)
    return [piece_from(record) for record in records.values()]


def _fuse_again(context: Context, remap: Remap) -> None:
    for _, run in groupby(remap.keyframes(), key=lambda keyframe: keyframe.deployment):
        context.state.drop_record("objects", "visit")
        while keyframes := list(islice(run, _BATCH)):
            work = Workspace(context.state)
            observer = Observer(context, work)
            for keyframe in keyframes:
                if context.state.record("sighting", str(keyframe.id)) is not None:
                    observer.observe(keyframe, work.sightings[keyframe.id].segments)
                else:  # only the loss of a deployment can make it show something that no other keyframe does
                    observer.observe(keyframe, None if remap.removed_deployment else NOTHING)
            track(work, observer.finish(settled=False))
            work.save()


def _continuation(work: Workspace, old: Piece, remap: Remap) -> tuple[float, int]:
    """How many of an old piece's surfels the best new piece has, and its number, or 0."""
    if old.seen_ns.keys() == {remap.removed_deployment}:
        return 0, 0
    views = [look.view.keyframe for look in old.looks] + old.keyframes
    motion = next((remap.new_T_old[keyframe] for keyframe in views if keyframe in remap.new_T_old), np.eye(4))
    points = transform(motion, old.shape.sample[:, :3] + work.origin) - work.origin
    surfels = joined(work.tiles[tile] for tile in tiles_around(Box.around(points).grown(_SAME_SURFACE_M)))
    nearest = KDTree(surfels["point"]).query(points, distance_upper_bound=_SAME_SURFACE_M)[1]
    for number, count in Counter(np.append(surfels["owner"], 0)[nearest].tolist()).most_common():
        if count > _FOUND_SHARE * len(points) and work.pieces.get(number):
            return old.shape.size * count / len(points), number
    return 0, 0


def _add_times(heir: Piece, old: Piece, remap: Remap) -> None:
    """Keyframes that added nothing are not replayed, but they did see it."""
    for deployment, span in old.seen_ns.items():
        for time_ns in span if deployment != remap.removed_deployment else ():
            heir.note_seen(old.last_keyframe, deployment, time_ns)


def _take_over(heir: Piece, old: Piece, candidates: list[Candidate]) -> None:
    if not candidates:
        return
    seen_in = {candidate.view.keyframe for candidate in candidates}
    quality, view, sighting = max(candidates, key=lambda candidate: candidate.quality)
    stand_in = Look(view, sighting.deployment, quality, old.looks[0].embedding)
    heir.looks = [look for look in old.looks if look.view.keyframe in seen_in] or [stand_in]
    heir.looked_at, heir.surroundings, heir.object_id = heir.shape.box, old.surroundings, old.object_id
