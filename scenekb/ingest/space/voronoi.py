"""The generalised Voronoi diagram of a grid: where the nearest obstacle changes sides."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scenekb.geometry.arrays import Bools, Floats, Ints


class Ridge(NamedTuple):
    """Cells (n, 2) on the diagram, each with its two nearest obstacle cells and the angle that it sees them at."""

    cells: Ints
    left: Ints
    right: Ints
    angles_deg: Floats


def find_ridge(passable: Bools, min_angle_deg: float) -> Ridge:
    """The angle is 180 degrees in a corridor, and 90 on the way into a corner."""
    nearest = ndimage.distance_transform_edt(passable, return_distances=False, return_indices=True)
    found = []
    for step in (1, 0), (0, 1):
        x, y = np.subtract(passable.shape, step)
        here, there = np.s_[..., :x, :y], np.s_[..., step[0] :, step[1] :]
        mask = passable[here] & passable[there] & (np.abs(nearest[here] - nearest[there]).sum(0) > 3)
        cells, left, right = np.argwhere(mask), nearest[here][:, mask].T, nearest[there][:, mask].T
        # The diagram runs between two cells: the one with more room stands for it.
        second = np.sum((cells + step - right) ** 2, axis=1) > np.sum((cells - left) ** 2, axis=1)
        found.append((cells + np.outer(second, step), left, right))
    cells, left, right = (np.concatenate(part) for part in zip(*found, strict=True))
    a, b = (left - cells) @ (1, 1j), (right - cells) @ (1, 1j)
    angles_deg = np.abs(np.angle(a * b.conj(), deg=True))
    wide = angles_deg >= min_angle_deg
    return Ridge(cells[wide], left[wide], right[wide], angles_deg[wide])
