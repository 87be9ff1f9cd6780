"""Keeps one node for a thing that slow mode found and fast mode finds later."""

import math
from dataclasses import replace

import numpy as np

from scenekb.geometry.box import Box
from scenekb.ingest.layer import Layer
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneChanges

_MARGIN_M = 0.03  # so that flat things, whose heights are mostly noise, overlap
_SAME_IOU = 0.35


def same_place(a: Box, b: Box) -> bool:
    a, b = a.grown(_MARGIN_M), b.grown(_MARGIN_M)
    shared = math.prod((np.minimum(a.max, b.max) - np.maximum(a.min, b.min)).clip(0))
    return shared > _SAME_IOU * (a.volume_m3 + b.volume_m3 - shared)


def found_by_inspection(state: MapState, object_id: str) -> bool:
    return object_id in state.unedited and state.record("provenance", object_id, {}).get("change") == "added"


class InspectedLayer(Layer):
    """The perceived object takes over, with the inspected one's label, since only it is followed when it moves."""

    def update(self, changes: SceneChanges, settled: bool) -> None:
        state = self.context.state
        for key in sorted(changes.objects) if state.record("counter", "i") else ():
            if not (thing := state.unedited.get(key)) or thing.source != "perceived":
                continue
            for other_id in state.object_index.overlapping(thing.box):
                if found_by_inspection(state, other_id) and same_place(thing.box, state.unedited[other_id].box):
                    other = state.unedited[other_id]
                    state.put_object(replace(thing, label=other.label, confidence=other.confidence, source="inspected"))
                    state.put_record("provenance", key, state.record("provenance", other_id) | {"change": "relabelled"})
                    state.drop_record("provenance", other_id)
                    state.drop_object(other_id, merged_into=key)
