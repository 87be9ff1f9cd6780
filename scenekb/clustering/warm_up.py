"""Compiles the loops of this package, or loads them from numba's cache, before anyone waits for them."""

import numpy as np

from scenekb.clustering.bottleneck import cluster
from scenekb.clustering.overlaps import overlapping_pairs


def warm_up() -> None:
    cluster(np.eye(2), overlapping_pairs(np.zeros((2, 2, 3))), 0.0)
