"""A table on a floor, seen from straight above."""

import numpy as np

from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.scene.frame import Frame

CAMERA = Camera(320, 240, 260, 260, 159.5, 119.5)
TABLE_RGB = 150, 110, 70
FROM_ABOVE = pose_from(np.diag([1.0, -1.0, -1.0]), (0, 0, 2))


def table_from_above():
    depth_m, color = np.full((240, 320), 2.0, np.float32), np.full((240, 320, 3), TABLE_RGB, np.uint8)
    depth_m[30:210, 40:280] = 1.25
    return Frame(0, color, depth_m, CAMERA, CAMERA, FROM_ABOVE)
