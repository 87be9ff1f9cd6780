"""Whether colour and depth show the same scene in the same place."""

from dataclasses import replace

import numpy as np

from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.sources.source import Rig

KINECT_DEPTH = (585.0, 585.0, 320.0, 240.0)


def raw_kinect(rig: Rig) -> Rig:
    """7-Scenes publishes only the depth camera's intrinsics, and its colour images are not registered to it."""
    if rig.color != rig.depth or rig.depth != Camera(640, 480, *KINECT_DEPTH):
        return rig
    color_T_depth = pose_from(np.eye(3), (-0.0256, 0.0, 0.002))
    return replace(rig, color=Camera(640, 480, 525.0, 525.0, 320.0, 240.0), color_T_depth=color_T_depth)
