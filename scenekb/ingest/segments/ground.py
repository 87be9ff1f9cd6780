"""The height of the ground under each patch: the level surface with no other below it, whatever its size."""

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Floats
from scenekb.ingest.segments.cloud import SURFEL_M2
from scenekb.ingest.segments.evidence import FIRMNESS, UP, Evidence

_STEP_M, _STOREY_M = 0.1, 2.1
_AROUND_M = 2.5
_LEAST_M2 = 0.15
_BELOW_SHARE = 0.15  # of the area at its own height: less than this below it is noise or a drain


def ground_z(patches: Evidence) -> Floats:
    """NaN where no ground is in sight."""
    is_level = (patches.mean(UP) > 0.8) & (patches.sizes > 30)
    # A shiny floor gives depth beyond itself, but seldom in the same place twice.
    is_firm = is_level & (patches.mean(FIRMNESS) > 1.5)
    level = np.flatnonzero(is_firm if is_firm.any() else is_level)
    centers, areas_m2 = patches.centers[level], patches.sizes[level] * SURFEL_M2
    a, b = KDTree(centers[:, :2]).query_pairs(_AROUND_M, output_type="ndarray").T
    own, other = np.r_[a, b, : len(level)], np.r_[b, a, : len(level)]
    drops_m = centers[own, 2] - centers[other, 2]
    beside = np.bincount(own, areas_m2[other] * (np.abs(drops_m) < _STEP_M / 2), len(level))
    below = np.bincount(own, areas_m2[other] * ((drops_m > _STEP_M) & (drops_m < _STOREY_M)), len(level))
    ground = centers[(beside > _LEAST_M2) & (below < np.minimum(_BELOW_SHARE * beside, _LEAST_M2))]
    if not len(ground):
        return np.full(len(patches.sizes), np.nan)
    # Looked for a metre down, since what hangs under a ceiling is nearer to the floor upstairs than to its own.
    heights = ground[KDTree(ground).query(patches.centers - (0, 0, 1), k=range(1, min(len(ground), 5) + 1))[1], 2]
    return np.median(heights, axis=1)
