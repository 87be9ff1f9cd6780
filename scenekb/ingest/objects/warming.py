"""Runs a made-up corner of a room through every compiled loop, so that no real keyframe waits for the compiler."""

import numpy as np

from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.observer import Observer
from scenekb.ingest.objects.regrouping import Pace, regroup
from scenekb.ingest.objects.views import candidates_for
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.surfaces.adjustment import adjusted
from scenekb.perception.models import Models
from scenekb.scene.frame import Frame, Keyframe
from scenekb.scene.map_state import MapState
from scenekb.settings import Settings


def warm_up() -> None:
    """The frames bring their own masks and no view is studied, so no model is loaded."""
    work = Workspace(MapState("none"))
    context = Context(work.state, Models(Settings()), _table_from_above)
    for number in (1, 2, 3):
        observer = Observer(context, work)
        observer.observe(observer.locate(_table_from_above(number)), again=True)
        regrouped = regroup(context, work, observer.finish(settled=True).fused, Pace(finishing=False, may_study=False))
        candidates_for(regrouped.changed, work.sightings)
    run = [work.sightings[number] for number in (1, 2, 3)]
    run[0].sees_through(np.zeros((1, 3), np.float32))
    adjusted(run, np.array([_table_from_above(one.keyframe).map_T_camera for one in run]), [])


def _table_from_above(number: int) -> Keyframe:
    """A table on a floor, with two steps of a box on it, and a sheet of paper that moves."""
    camera = Camera(160, 120, 130, 130, 79.5, 59.5)
    depth_m, color = np.full((120, 160), 2.0, np.float32), np.full((120, 160, 3), 90, np.uint8)
    depth_m[10:110, 10:110], depth_m[25:65, 25:65], depth_m[25:65, 45:65] = 1.3, 1.2, 1.1
    color[75:100, 25 * number - 10 : 25 * number + 15] = 250
    pose = pose_from(np.diag([1.0, -1.0, -1.0]), (0, 0, 2))
    masks = (depth_m < 2).astype(np.uint16) + (depth_m < 1.25)
    return Keyframe(number, "", 0, pose, Frame(0, color, depth_m, camera, camera, pose, masks=masks))
