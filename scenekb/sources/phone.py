"""What ARKit recordings share: depth registered to colour at a lower resolution, with a confidence for each pixel."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from scenekb.sources.calibration import Size, camera_of, registered_rig
from scenekb.sources.images import read_plane
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import Plane, Rig, Unusable


def phone_rig(color_intrinsics: Sequence[float], color_size: Size, depth_size: Size, options: ReadOptions) -> Rig:
    if options.intrinsics:
        return registered_rig(options.intrinsics, color_size, depth_size)
    color = camera_of(color_intrinsics, color_size)
    return Rig(color, color.resized(*depth_size))


def confident(depth: Callable[[], Plane], confidence: Callable[[], Plane] | None) -> Plane:
    """Level 0 marks depth that ARKit guessed: across edges, on glass and out of range."""
    values = depth()
    if confidence is None:
        return values
    levels = confidence()
    if levels.shape != values.shape:
        raise Unusable("confidence of another size than depth")
    return np.where(levels > 0, values, 0)


def confident_file(depth: Path, confidence: Path | None) -> Callable[[], Plane]:
    return partial(confident, partial(read_plane, depth), partial(read_plane, confidence) if confidence else None)
