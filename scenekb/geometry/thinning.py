"""Thins a point cloud on a grid."""

import numpy as np

from scenekb.geometry.arrays import Floats, Ints


def one_per_cell(points_m: Floats, cell_m: float) -> Ints:
    """The row of the first point in each cell."""
    cells = np.floor(points_m / cell_m).astype(np.int64) @ [1, 2**21, 2**42]
    return np.unique(cells, return_index=True)[1]
