"""What a closer look found follows the evidence: new frames, new poses and a new embedder."""

from dataclasses import replace

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.box import Box
from scenekb.geometry.poses import transform
from scenekb.geometry.prism import Prism
from scenekb.ingest.details.traces import TRACE, Trace, is_shown
from scenekb.ingest.layer import Context, Remap
from scenekb.ingest.surfaces.sightings import color_and_roll
from scenekb.perception.crops import object_crop
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject

ENOUGH_DOUBT = 3  # views


def doubt_after(state: MapState, thing: SceneObject, keyframe: Keyframe) -> int | None:
    """How many views in a row have now lacked it. None if this one says nothing."""
    if keyframe.seen_ns <= (thing.last_seen_ns or 0) or not (record := state.record(TRACE, thing.id)):
        return None
    if (shown := is_shown(trace := Trace(*record), keyframe)) is None:
        return None
    state.put_record(TRACE, thing.id, trace := trace._replace(doubt=0 if shown else trace.doubt + 1))
    return trace.doubt


def remapped(context: Context, thing: SceneObject, remap: Remap) -> SceneObject | None:
    """None if no view of it is left."""
    if not (views := tuple(view for view in thing.views if view.keyframe in remap.new_T_old)):
        return None
    deployments = tuple(name for name in thing.deployments if name != remap.removed_deployment)
    thing = replace(thing, views=views, keyframes=tuple(view.keyframe for view in views), deployments=deployments)
    thing = _moved(thing, new_T_old := remap.new_T_old[views[0].keyframe])
    if record := context.state.record(TRACE, thing.id):
        context.state.put_record(TRACE, thing.id, (transform(new_T_old, record[0]), *record[1:]))
    return _embedded(context, thing) if remap.new_embedder else thing


def _embedded(context: Context, thing: SceneObject) -> SceneObject:
    crops, models = [], context.models
    for view in thing.views:
        color, roll_deg = color_and_roll(context.keyframe(view.keyframe))
        crops.append(object_crop(color, view[1:], roll_deg))
    return replace(thing, appearance=models.vocabulary.appearance(models.embedder.embed_images(crops)))


def _moved(thing: SceneObject, new_T_old: Pose) -> SceneObject:
    outline = thing.prism.footprint_xy
    rims = [np.column_stack([outline, np.full(len(outline), z)]) for z in (thing.box.min[2], thing.box.max[2])]
    bottom, top = (transform(new_T_old, rim) for rim in rims)
    box = Box.around(np.vstack([bottom, top]))
    return replace(thing, box=box, prism=Prism(bottom[:, :2], box.min[2], box.max[2]))
