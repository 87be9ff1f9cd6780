"""What a reader hands over: every frame's time, pose and cameras, with its images still on disk."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Image, Pose
from scenekb.geometry.camera import Camera
from scenekb.sources.convention import Convention

Plane = NDArray[Any]  # a one-channel image, as stored


class Unusable(InvalidInput):
    """One frame cannot be used. The message is the short reason that it is counted under."""

    file: Path | None = None


def no_poses(cause: str) -> InvalidInput:
    return InvalidInput(
        f"{cause} A depth camera does not know where it is, and scenekb does not work that out. To get poses:\n"
        "  1. Run RTAB-Map on the images. For a bag, play it into `ros2 launch rtabmap_launch rtabmap.launch.py` with "
        "its rgb_topic, depth_topic, camera_info_topic and frame_id. For a folder, choose the RGB-D source Images in "
        "the RTAB-Map program.\n"
        "  2. Close RTAB-Map, so that it saves its optimised poses.\n"
        "  3. Give scenekb the database: scenekb check ~/.ros/rtabmap.db\n"
        "docs/how-to/recordings.md has the commands, also for a bag from the RealSense Viewer."
    )


class Lens(NamedTuple):
    distortion: tuple[float, ...] = ()  # in OpenCV's order
    is_fisheye: bool = False


@dataclass(frozen=True, eq=False)
class Rig:
    color: Camera
    depth: Camera
    color_T_depth: Pose = field(default_factory=lambda: np.eye(4))
    color_lens: Lens = field(default_factory=Lens)
    depth_lens: Lens = field(default_factory=Lens)
    depth_along_ray: bool = False  # the stored value is the distance from the camera, and not z

    def with_color_moved(self, then_T_now: Pose) -> "Rig":
        return replace(self, color_T_depth=self.color_T_depth @ then_T_now)


@dataclass(frozen=True, eq=False, slots=True)
class Shot:
    """Loaders may raise Unusable. `color` is called from one thread at a time, the others from several."""

    timestamp_ns: int
    pose: Pose  # as stored; a Convention turns it into the depth camera's pose
    rig: Rig
    color: Callable[[], Image]
    depth: Callable[[], Plane]
    masks: Callable[[], Plane] | None = None
    camera_name: str = ""
    color_lag_ns: int = 0  # colour's stamp less depth's


class Timeline(NamedTuple):
    """A camera's poses, where they were recorded apart from its images and perhaps by another clock."""

    poses_at: Callable[[ArrayLike], Floats]  # as stored, and NaN where there is none
    arrival_lag_ns: int = 0  # the camera's lag as the recorder saw it, which includes the time in transit
    spans: str = ""  # when each stream begins and ends, in words


@dataclass
class Source:
    format: str
    convention: Convention = field(default_factory=Convention)  # what the format's maker specifies
    gravity_up: tuple[float, float, float] | None = None  # only where the format ties its world to gravity
    shots: list[Shot] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    streams: dict[str, int] = field(default_factory=dict)  # what was found, and how many of each
    timelines: dict[str, Timeline] = field(default_factory=dict)  # by camera; a shot outside it has a pose of NaN
    description: dict[str, Any] | None = None  # the keys of a recording.yaml, where they were worked out
