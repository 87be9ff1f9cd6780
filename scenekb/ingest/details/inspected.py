"""What slow mode added is checked by later frames, and gives way to the same thing once fast mode finds that."""

import math
from dataclasses import replace

import numpy as np

from scenekb.geometry.box import Box
from scenekb.ingest.details.traces import TRACE
from scenekb.ingest.details.upkeep import ENOUGH_DOUBT, doubt_after, remapped
from scenekb.ingest.layer import Context, Layer, Remap
from scenekb.scene.events import Event
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import object_record
from scenekb.scene.objects import SceneChanges

LEFT = "left"  # the kind of a record, by id: the keyframe by which a found thing had gone, and the thing
NEAR_M = 4.0  # to a camera, for it to check a thing

_MARGIN_M = 0.03  # so that flat things, whose heights are mostly noise, overlap
_SAME_IOU = 0.35


def same_place(a: Box, b: Box) -> bool:
    a, b = a.grown(_MARGIN_M), b.grown(_MARGIN_M)
    shared = math.prod((np.minimum(a.max, b.max) - np.maximum(a.min, b.min)).clip(0))
    return shared > _SAME_IOU * (a.volume_m3 + b.volume_m3 - shared)


def found_by_inspection(state: MapState, object_id: str) -> bool:
    return object_id in state.unedited and state.record("provenance", object_id, {}).get("change") == "added"


class InspectedLayer(Layer):
    """The perceived object takes over, with the inspected one's label, since its surfels are better evidence."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._gone: dict[str, Keyframe] = {}

    def observe(self, keyframe: Keyframe) -> bool:
        state, has_doubted = self.context.state, False
        eye = tuple(keyframe.map_T_camera[:3, 3].tolist())
        for key in state.object_index.overlapping(Box(eye, eye).grown(NEAR_M)) if state.record("counter", "i") else ():
            if state.record("provenance", key, {}).get("change") != "added" or not (thing := state.unedited.get(key)):
                continue
            match doubt_after(state, thing, keyframe):
                case 0:
                    seen_by = tuple(dict.fromkeys([*thing.deployments, keyframe.deployment]))
                    state.put_object(replace(thing, last_seen_ns=keyframe.seen_ns, deployments=seen_by))
                case int(doubt):
                    has_doubted = True
                    if doubt >= ENOUGH_DOUBT:
                        self._gone.setdefault(key, keyframe)
        return has_doubted

    def update(self, changes: SceneChanges, settled: bool) -> None:
        state, gone, self._gone = self.context.state, self._gone, {}
        for key, keyframe in sorted(gone.items()):
            left = state.unedited[key]
            state.note_event(Event.of("removed", left, keyframe.seen_ns, keyframe.deployment))
            state.put_record(LEFT, key, (keyframe.id, object_record(left)))
            state.drop_record(TRACE, key)
            state.drop_object(key)
        for key in sorted(changes.objects) if state.record("counter", "i") else ():
            if not (thing := state.unedited.get(key)) or thing.source != "perceived":
                continue
            for other_id in state.object_index.overlapping(thing.box):
                if found_by_inspection(state, other_id) and same_place(thing.box, state.unedited[other_id].box):
                    other = state.unedited[other_id]
                    state.put_object(replace(thing, label=other.label, confidence=other.confidence, source="inspected"))
                    state.put_record("provenance", key, state.record("provenance", other_id) | {"change": "relabelled"})
                    _drop(state, other_id, merged_into=key)

    def remap(self, remap: Remap) -> None:
        state = self.context.state
        for key in [key for key in state.record_keys("provenance") if found_by_inspection(state, key)]:
            if thing := remapped(self.context, state.unedited[key], remap):
                state.put_object(thing)
            else:
                _drop(state, key)


def _drop(state: MapState, key: str, merged_into: str | None = None) -> None:
    for kind in ("provenance", TRACE):
        state.drop_record(kind, key)
    state.drop_object(key, merged_into)
