"""Frames with a pose and a time, and no depth. They go the whole way through a map, and need no model."""

import numpy as np

from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.scene.frame import Frame

START_NS = 1_700_000_000 * 10**9
UTM = (500_000, 5_000_000, 0)

_CAMERA = Camera(32, 24, 28, 28, 15.5, 11.5)


def bare_frame(index, offset_m=(0, 0, 0), start_ns=START_NS):
    """Of a camera that walks along x."""
    pose = pose_from([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], np.add(offset_m, (0.2 * index, 0, 1)))
    color, depth_m = np.zeros((24, 32, 3), np.uint8), np.full((24, 32), np.nan, np.float32)
    return Frame(start_ns + index * 10**9 // 2, color, depth_m, _CAMERA, _CAMERA, pose)
