"""What a camera saw."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from scenekb.geometry.arrays import Image, Pose
from scenekb.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class Frame:
    """One posed RGB-D image, free of lens distortion. `world` is the deployment's own frame, any way up."""

    timestamp_ns: int  # Unix time where the source has it, otherwise counted from the source's own start
    color: Image
    depth_m: NDArray[np.float32]  # along the optical axis; NaN where invalid
    color_camera: Camera
    depth_camera: Camera
    world_T_camera: Pose  # of the depth camera
    color_T_depth: Pose = field(default_factory=lambda: np.eye(4))
    masks: NDArray[np.uint16] | None = None  # at the colour image's size; 0 is none; numbers are local to the frame
    mask_labels: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A frame that a map has accepted."""

    id: int  # rises in the order in which the map accepted its keyframes
    deployment: str
    seen_ns: int  # Unix time
    map_T_camera: Pose
    frame: Frame
