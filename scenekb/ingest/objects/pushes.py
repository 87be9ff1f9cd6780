"""Things that were pushed by less than their own width, or taken from a stack. Most of the surfaces still fit."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats
from scenekb.geometry.box import Box
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.observer import Batch
from scenekb.ingest.objects.publishing import Publisher
from scenekb.ingest.objects.regrouping import Regrouped
from scenekb.ingest.objects.shapes import shape_of
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.surfaces.recheck import recheck
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.surfaces.surfels import tiles_around
from scenekb.ingest.tuning import IDENTITY, KEYFRAMES_PER_CHECKPOINT
from scenekb.scene.events import Event

STOOD = "stood"  # the kind of a record, by the body's number

_LEAST_M, _SLACK_M = 0.15, 0.04
_LEAST_EMPTY, _LEAST_SHOWN, _LEAST_SHED = 0.05, 0.3, 0.15  # shares of a body's sample


class Stood(NamedTuple):
    """A finished body, as it was when a view first contradicted some of it."""

    keyframe: int
    noticed_ns: int
    deployment: str
    box: Floats
    sample: Floats
    label: str


class Shed(NamedTuple):
    """What has gone from a body, the rest of which stayed."""

    stood: Stood
    box: Box
    colors: Floats


def note_disturbed(work: Workspace, batch: Batch) -> None:
    for number, noticed in sorted(batch.disturbed.items()):
        body = work.bodies.get(number)
        if body and body.object_id and work.state.record(STOOD, str(number)) is None:
            label = work.state.unedited[body.object_id].label
            work.state.put_record(
                STOOD, str(number), Stood(*noticed, np.array(body.shape.box), body.shape.sample, label)
            )


def settle_pushes(work: Workspace, publisher: Publisher, last_keyframe: int, settled: bool) -> list[Shed]:
    sheds = []
    for key, record in work.state.records(STOOD).items():
        stood = Stood(*record)
        if not settled and last_keyframe < stood.keyframe + IDENTITY.patience * KEYFRAMES_PER_CHECKPOINT:
            continue
        work.state.drop_record(STOOD, key)
        body = work.bodies.get(int(key))
        if body and body.object_id and (shift_m := _push(work, body, stood)) is not None:
            _trim(work, body, Box.around(stood.box + shift_m).grown(_SLACK_M))
            publisher.publish(Regrouped([body]))
            if thing := work.state.unedited.get(body.object_id or ""):
                origin = work.in_map(Box.around(stood.box))
                work.state.note_event(Event.of("moved", thing, stood.noticed_ns, stood.deployment, from_box=origin))
        elif work.state.record("retired", key) is None and (shed := _shed(work, stood)):
            sheds.append(shed)
    return sheds


def _sides(work: Workspace, box: Box, stood: Stood) -> tuple[list[Sighting], list[Sighting]]:
    sightings = work.sightings.of(tiles_around(box))
    earlier = [one for one in sightings if one.keyframe < stood.keyframe]
    return earlier, sightings[len(earlier) :]


def _shed(work: Workspace, stood: Stood) -> Shed | None:
    colors, _, is_gone = recheck(stood.sample, *_sides(work, Box.around(stood.box), stood))
    if (is_gone := is_gone & np.isfinite(colors[:, 0])).mean() < _LEAST_SHED:
        return None
    return Shed(stood, work.in_map(Box.around(stood.sample[is_gone, :3].astype(float))), colors[is_gone])


def _push(work: Workspace, body: Body, stood: Stood) -> Floats | None:
    """A body also grows when more of it is seen. It was pushed if it left space empty, and fills space that was."""
    low_m, high_m = (np.array(body.shape.box) - stood.box) * (1, 1, 0)
    shift_m = np.where(np.abs(low_m) > np.abs(high_m), low_m, high_m)
    if np.linalg.norm(shift_m) < _LEAST_M:
        return None
    earlier, later = _sides(work, body.shape.box, stood)
    old, normals = stood.sample[:, :3].copy(), stood.sample[:, 3:].copy()
    new = old + shift_m.astype(np.float32)
    left = _share(later, lambda one: one.sees_through(old))
    filled = _share(earlier, lambda one: one.sees_through(new))
    refuted = _share(later, lambda one: one.sees_through(new))
    shown = _share(later, lambda one: one.look(new, normals)[1])
    return shift_m if min(left, filled) > max(_LEAST_EMPTY, 2 * refuted) and shown > _LEAST_SHOWN else None


def _share(sightings: Iterable[Sighting], test: Callable[[Sighting], Bools]) -> float:
    """Of the points of which two views say so."""
    return float(np.mean(sum(test(one).astype(int) for one in sightings) >= 2))


def _trim(work: Workspace, body: Body, box: Box) -> None:
    """No view can refute the sides that it now hides, where they were."""
    work.tiles.remove(body.number, body.shape.box, sparing=box)
    if len(surfels := work.tiles.owned_by(body.number, box)):
        body.shape = shape_of(surfels, body.shape.ground_z)._replace(born=body.shape.born)
