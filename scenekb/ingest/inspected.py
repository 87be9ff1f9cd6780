"""What slow mode added follows the evidence under it, and gives way to the same thing once fast mode finds that."""

import math
from dataclasses import replace

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.box import Box
from scenekb.geometry.poses import invert, transform
from scenekb.geometry.prism import Prism
from scenekb.ingest.layer import Layer, Remap
from scenekb.ingest.surfaces.sightings import roll_deg
from scenekb.perception.crops import object_crop
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneChanges, SceneObject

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

    def remap(self, remap: Remap) -> None:
        state = self.context.state
        for key in [key for key in state.record_keys("provenance") if found_by_inspection(state, key)]:
            thing = state.unedited[key]
            if not (views := tuple(view for view in thing.views if view.keyframe in remap.new_T_old)):
                state.drop_record("provenance", key)
                state.drop_object(key)
                continue
            deployments = tuple(name for name in thing.deployments if name != remap.removed_deployment)
            thing = replace(thing, views=views, keyframes=tuple(v.keyframe for v in views), deployments=deployments)
            thing = _moved(thing, remap.new_T_old[views[0].keyframe])
            state.put_object(self._embedded(thing) if remap.new_embedder else thing)

    def _embedded(self, thing: SceneObject) -> SceneObject:
        crops, models = [], self.context.models
        for view in thing.views:
            keyframe = self.context.keyframe(view.keyframe)
            roll = roll_deg(keyframe.frame.color_T_depth @ invert(keyframe.map_T_camera))
            crops.append(object_crop(keyframe.frame.color, view[1:], roll))
        return replace(thing, appearance=models.vocabulary.appearance(models.embedder.embed_images(crops)))


def _moved(thing: SceneObject, new_T_old: Pose) -> SceneObject:
    outline = thing.prism.footprint_xy
    rims = [np.column_stack([outline, np.full(len(outline), z)]) for z in (thing.box.min[2], thing.box.max[2])]
    bottom, top = (transform(new_T_old, rim) for rim in rims)
    box = Box.around(np.vstack([bottom, top]))
    return replace(thing, box=box, prism=Prism(bottom[:, :2], box.min[2], box.max[2]))
