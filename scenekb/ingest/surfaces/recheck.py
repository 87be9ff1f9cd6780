"""What later keyframes say of some points that earlier ones saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats
from scenekb.ingest.surfaces.sightings import OTHER_COLOR, Sighting


class Recheck(NamedTuple):
    """For each point."""

    colors: Floats  # as they were; NaN if unseen
    is_there: Bools
    is_gone: Bools  # two views, and most, see through it or see another colour


def recheck(sample: Floats, earlier: Sequence[Sighting], later: Sequence[Sighting]) -> Recheck:
    """`sample` has rows of a point and its normal."""
    points, normals = np.ascontiguousarray(sample[:, :3]), np.ascontiguousarray(sample[:, 3:])
    seen = np.reshape([one.colors(points, normals) for one in earlier], (-1, len(points), 3))
    colors = np.ma.median(np.ma.masked_invalid(seen), 0).filled(np.nan) if earlier else points * np.nan
    alike, unlike = np.zeros((2, len(points)), int)
    for one in later:
        gaps = np.linalg.norm(one.colors(points, normals) - colors, axis=1)
        alike += gaps < OTHER_COLOR
        unlike += (gaps >= OTHER_COLOR) | one.sees_through(points)
    return Recheck(colors, alike > unlike, (unlike >= 2) & (unlike > 2 * alike))
