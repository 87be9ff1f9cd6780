"""Derives objects again from kept keyframes, after new poses, the removal of a deployment or a change of embedder."""

from collections import Counter
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.geometry.poses import transform
from scenekb.ingest.layer import Context, Remap
from scenekb.ingest.objects import segment_records
from scenekb.ingest.objects.bodies import Body, body_from
from scenekb.ingest.objects.changes import ChangeLog
from scenekb.ingest.objects.namesakes import join_namesakes
from scenekb.ingest.objects.observer import Observer
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.pushes import STOOD
from scenekb.ingest.objects.regrouping import Ended, Pace, Regrouped, regroup
from scenekb.ingest.objects.shapes import iou, trimmed
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments.masking import described
from scenekb.ingest.surfaces import quality, witnesses
from scenekb.ingest.surfaces.loops import GIVEN
from scenekb.ingest.surfaces.pose_track import TRACK
from scenekb.ingest.surfaces.surfels import Tile, chosen_from, joined, tile_of_key, tiles_around
from scenekb.perception.cpu.runtime import on_all_cores
from scenekb.scene.map_state import MapState

_BATCH = 16  # keyframes
_BLOCK_TILES = 8  # a side of the squares that are grouped one after another
_SAME_SURFACE_M, _SAME_SURFEL_M = 0.04, 0.012
_SAME_THING_IOU, _APART_IOU = 0.4, 0.2
_FOUND_SHARE = 0.3


class _Marks(NamedTuple):
    """Where the earlier surfels now lie, and whose they were."""

    points: Floats
    owners: Ints
    segments: Ints


def reembed(context: Context, _remap: Remap) -> None:
    """Masks and groups stay. Every descriptor and crop is made again."""
    state, work = context.state, Workspace(context.state)
    _forget_vectors(work)
    keyframes = iter(sorted(map(int, state.record_keys("study"))))
    while batch := list(islice(keyframes, _BATCH)):
        old = {key: study for key in batch if (study := work.studies.get(key)) and study.descriptors is not None}
        jobs = [(context.keyframe(key).frame.color, work.sightings[key].roll_deg) for key in old]
        for key, grid in zip(old, on_all_cores(lambda job: described(context.models, *job), jobs), strict=True):
            work.studies.put(key, replace(old[key], descriptors=grid))
        work = Workspace(state)
    _group_all(context, Pace(finishing=True, renewing=True))


def _forget_vectors(work: Workspace) -> None:
    """What has left the map is known only by vectors of the old model, so it can no longer come back."""
    ChangeLog(work).forget(None)
    for key, (_, *rest) in work.state.records("retired").items():
        work.state.put_record("retired", key, (None, *rest))
    segment_records.drop_segments(work.state, (int(key[1:]) for key in list(work.state.primitives)))
    for body in work.bodies.all():
        body.looks, body.portrait = body.looks._replace(embedding=None), None
    work.bodies.save()


def replay(context: Context, remap: Remap) -> None:
    """Keyframes keep their studies, and each body takes over the new surfels that lie where its own have moved to."""
    state, work = context.state, Workspace(context.state)
    if remap.new_embedder:
        _forget_vectors(work)
    recalled = _recall(work, remap.removed_deployment)
    marks = _marks(work, remap, recalled)
    ended = _move_bodies(work, marks) + _forget(work, remap)
    work.bodies.save()
    _drop_all(state, "surfels", "tile_sightings", "tile_cleared", witnesses.RECORD)
    for key in state.record_keys(STOOD):
        if not (remap.closed and (body := work.bodies.get(int(key))) and body.shape.born not in remap.closed):
            state.drop_record(STOOD, key)
    if not (remap.afresh or remap.removed_deployment or remap.closed):
        _drop_all(state, TRACK, GIVEN)  # the given poses have changed
    for kind in (TRACK, quality.RECORD):
        state.drop_record(kind, remap.removed_deployment or "")
    state.drop_record("objects", "unfinished")
    for kind in ("sighting", "study", GIVEN):
        for key in state.record_keys(kind):
            if int(key) not in remap.new_T_old or (remap.afresh and kind == "study"):
                state.drop_record(kind, key)
    _fuse_again(context, remap)
    work = Workspace(state)
    _clear_retired(work, remap)
    ended += _take_over(
        work, marks, [body for body in map(work.bodies.get, (b.number for b in recalled)) if body], remap
    )
    work.save()
    may_study = bool(remap.afresh or remap.removed_deployment or remap.closed)
    born = _group_all(context, Pace(finishing=True, may_study=may_study, renewing=True))
    work = Workspace(state)
    Publisher(context, work).publish(Regrouped(ended=ended))
    if remap.closed:
        ChangeLog(work).note_born(born)
    if remap.removed_deployment:
        ChangeLog(work).forget(remap.removed_deployment)


def _drop_all(state: MapState, *kinds: str) -> None:
    for kind in kinds:
        for key in state.record_keys(kind):
            state.drop_record(kind, key)


def _tiles(state: MapState) -> list[Tile]:
    return sorted(map(tile_of_key, state.record_keys("surfels")))


def _group_all(context: Context, pace: Pace) -> list[str]:
    """Returns the new objects."""
    state, born = context.state, []
    _drop_all(state, segment_records.INDEX)

    def block(tile: Tile) -> tuple[int, int]:
        return (tile[0] + _BLOCK_TILES // 2) // _BLOCK_TILES, (tile[1] + _BLOCK_TILES // 2) // _BLOCK_TILES

    for _, tiles in groupby(sorted(_tiles(context.state), key=block), key=block):
        work = Workspace(context.state)
        publisher, regrouped = Publisher(context, work), regroup(context, work, set(tiles), pace)
        publisher.publish(regrouped)
        join_namesakes(work, publisher, regrouped.changed)
        born += publisher.born
        work.save()
    listed = {number for numbers in state.records(segment_records.INDEX).values() for number in numbers}
    segment_records.drop_segments(state, {int(key[1:]) for key in state.primitives} - listed)
    return born


def _moved(work: Workspace, remap: Remap, points: Floats, keyframes: Ints) -> Floats:
    """Each point goes with the keyframe that saw it."""
    moved = points.copy()
    for keyframe in np.unique(keyframes).tolist():
        if (motion := remap.new_T_old.get(keyframe)) is not None:
            moved[keyframes == keyframe] = transform(motion, points[keyframes == keyframe] + work.origin) - work.origin
    return moved


def _marks(work: Workspace, remap: Remap, recalled: list[Body]) -> _Marks:
    """Without what the removed deployment saw in the place of a recalled thing."""
    surfels = joined(work.tiles[tile] for tile in _tiles(work.state))
    for body in recalled:
        is_later = ~np.isin(surfels["born"], list(remap.new_T_old))
        surfels = chosen_from(surfels, ~(is_later & _within(body.shape.box, surfels["point"])))
    return _Marks(_moved(work, remap, surfels["point"], surfels["born"]), surfels["owner"], surfels["segment"])


def _recall(work: Workspace, removed: str | None) -> list[Body]:
    """The bodies that only the removed deployment saw gone come back."""
    bodies = []
    for key, (noticed_by, _, _, record) in work.state.records("retired").items():
        if removed and noticed_by == removed:
            work.state.drop_record("retired", key)
            bodies.append(body := body_from(record))
            body.doubt = 0
            work.bodies.put(body)
    return bodies


def _forget(work: Workspace, remap: Remap) -> list[Ended]:
    """Takes the removed deployment out of every body. Returns those that nothing else saw."""
    ended: list[Ended] = []
    for body in work.bodies.all():
        body.seen_ns.pop(remap.removed_deployment or "", None)
        if not body.seen_ns:
            ended.append((body, None))
            work.bodies.drop(body.number)
    return ended


def _move_bodies(work: Workspace, marks: _Marks) -> list[Ended]:
    """Moves the bodies. Two that the new poses bring into one place were one thing: the edited or the older stays."""
    order = np.argsort(marks.owners, kind="stable")
    owners, kept, ended = marks.owners[order], BoxIndex({}), list[Ended]()
    boxes: dict[int, Box] = {}
    for body in sorted(work.bodies.all(), key=lambda body: (not work.is_pinned(body), not body.object_id, body.number)):
        if not len(own := order[slice(*np.searchsorted(owners, [body.number, body.number + 1]))]):
            continue
        boxes[body.number] = box = trimmed(marks.points[own])[1].grown(_SAME_SURFACE_M / 2)
        others, was = (
            (work.bodies[int(key)] for key in kept.overlapping(box)),
            body.shape.box.grown(_SAME_SURFACE_M / 2),
        )
        apart_before = [other for other in others if iou(other.shape.box.grown(_SAME_SURFACE_M / 2), was) < _APART_IOU]
        twin = max(apart_before, key=lambda other: iou(boxes[other.number], box), default=None)
        if work.is_pinned(body) or not twin or iou(boxes[twin.number], box) < _SAME_THING_IOU:
            kept.put(str(body.number), box)
            continue
        marks.owners[own], marks.segments[own] = twin.number, 0
        for deployment, span in body.seen_ns.items():
            for time_ns in span:
                twin.note_seen(body.last_keyframe, deployment, time_ns)
        work.bodies.drop(body.number)
        ended.append((body, twin.number))
    for body in filter(None, map(work.bodies.get, boxes)):
        body.shape = body.shape._replace(box=boxes[body.number].grown(-_SAME_SURFACE_M / 2))
        body.portrait = body.portrait and body.portrait._replace(box=body.shape.box)
    return ended


def _fuse_again(context: Context, remap: Remap) -> None:
    for _, run in groupby(remap.keyframes(), key=lambda keyframe: keyframe.deployment):
        context.state.drop_record("objects", "visit")
        while keyframes := list(islice(run, _BATCH)):
            work = Workspace(context.state)
            observer = Observer(context, work)
            for keyframe in keyframes:
                observer.observe(keyframe, again=context.state.record("sighting", str(keyframe.id)) is not None)
            work.save()


def _clear_retired(work: Workspace, remap: Remap) -> None:
    """The sides of a removed thing that no later view saw through have been fused again."""
    for key, (noticed_by, gone_by, points, record) in work.state.records("retired").items():
        if not len(points):
            continue
        points = _moved(work, remap, points, np.full(len(points), body_from(record).shape.born))
        work.state.put_record("retired", key, (noticed_by, gone_by, points, record))
        tree = KDTree(points)
        for tile in tiles_around(Box.around(points).grown(_SAME_SURFACE_M)):
            surfels = work.tiles[tile]
            is_near = np.isfinite(tree.query(surfels["point"], distance_upper_bound=_SAME_SURFACE_M / 2)[0])
            work.tiles[tile] = chosen_from(surfels, ~is_near | (surfels["born"] > gone_by))


def _take_over(work: Workspace, marks: _Marks, recalled: list[Body], remap: Remap) -> list[Ended]:
    """Returns the bodies that have too few surfels now."""
    tree, counts, afresh = KDTree(marks.points), Counter[int](), remap.afresh
    for tile in _tiles(work.state):
        surfels = work.tiles[tile]
        gaps_m, nearest = tree.query(surfels["point"], distance_upper_bound=_SAME_SURFACE_M)
        found = nearest < len(marks.points)
        surfels["owner"][found] = marks.owners[nearest[found]].clip(0 if afresh or remap.closed else None)
        surfels["segment"][found] = 0 if afresh else marks.segments[nearest[found]]
        for body in recalled:
            own = _within(body.shape.box, surfels["point"]) & (gaps_m > _SAME_SURFEL_M)
            surfels["owner"][own], surfels["segment"][own] = body.number, 0
        work.tiles[tile] = surfels
        counts.update(surfels["owner"].tolist())
    ended: list[Ended] = []
    for body in work.bodies.all():
        if counts[body.number] <= (0 if work.is_pinned(body) else _FOUND_SHARE * body.shape.size):
            ended.append((body, None))
            work.bodies.drop(body.number)
        elif afresh or body.shape.born in remap.closed:
            body.finished_with = None
    for body in recalled:
        if work.bodies.get(body.number) and (elsewhere := work.state.record("object_body", body.object_id or "")):
            work.state.put_record("object_body", body.object_id or "", body.number)
            if other := work.bodies.get(elsewhere):
                other.object_id = None
    return ended


def _within(box: Box, points: Floats) -> Bools:
    return np.asarray(((points >= box.min) & (points <= box.max)).all(1))
