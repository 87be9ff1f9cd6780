"""What a reader hands over: every frame's time, pose and cameras, with its images still on disk."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Image, Pose
from scenekb.geometry.camera import Camera
from scenekb.sources.convention import Convention

Plane = NDArray[Any]  # a one-channel image, as stored


class Unusable(InvalidInput):
    """One frame cannot be used. The message is the short reason that it is counted under."""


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


@dataclass
class Source:
    format: str
    convention: Convention = field(default_factory=Convention)  # what the format's maker specifies
    gravity_up: tuple[float, float, float] | None = None  # only where the format ties its world to gravity
    shots: list[Shot] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    streams: dict[str, int] = field(default_factory=dict)  # what was found, and how many of each
