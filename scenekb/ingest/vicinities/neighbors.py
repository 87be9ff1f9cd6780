"""Which boxes are near each other, and how often two things were seen together."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Bools, Floats, Ints

_NEAREST = 10
_SMALLEST_CLASS_M = 0.5


class Pairs(NamedTuple):
    first: Ints
    second: Ints
    gap_m: Floats
    covisibility: Ints  # the number of keyframes that saw both

    def where(self, keep: Bools | Ints) -> "Pairs":
        return Pairs._make(column[keep] for column in self)


def gaps_m(a: Floats, b: Floats) -> Floats:
    """Between boxes (n, 2, 3); zero where they touch or overlap."""
    return np.linalg.norm(np.maximum(0, np.maximum(a[:, 0] - b[:, 1], b[:, 0] - a[:, 1])), axis=1)


def near_pairs(boxes: Floats, keyframes: Sequence[Sequence[int]], within_m: float) -> Pairs:
    """Each box is paired with the few nearest of its own class of size and of each larger class.

    That bounds the pairs in a pile of thousands, and yet a mug among a hundred others still finds the table.
    """
    centers, diagonals_m = boxes.mean(1), np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1)
    classes = np.ceil(np.log2(np.maximum(diagonals_m / _SMALLEST_CLASS_M, 1)))
    codes = [np.zeros(0, int)]
    for size_class in np.unique(classes):
        members, askers = np.flatnonzero(classes == size_class), np.flatnonzero(classes <= size_class)
        # A k-d tree cannot split equal points, and would search them all for each asker.
        members = members[np.unique(centers[members], axis=0, return_index=True)[1]]
        reach_m = within_m + diagonals_m[members].max()
        distances, found = KDTree(centers[members]).query(centers[askers], _NEAREST, distance_upper_bound=reach_m)
        is_hit = np.isfinite(distances)
        a, b = np.repeat(askers, is_hit.sum(1)), members[found[is_hit]]
        is_near = (a != b) & (gaps_m(boxes[a], boxes[b]) <= within_m)
        codes.append((np.minimum(a, b) * len(boxes) + np.maximum(a, b))[is_near])
    ordered = np.sort(np.concatenate(codes))  # `np.unique` hashes, which is slower for so many
    first, second = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], max(len(boxes), 1))
    return Pairs(first, second, gaps_m(boxes[first], boxes[second]), _covisibility(keyframes, first, second))


def _covisibility(keyframes: Sequence[Sequence[int]], first: Ints, second: Ints) -> Ints:
    """The paper's visibility matrix, at these pairs only."""
    distinct, columns = np.unique(np.fromiter(chain.from_iterable(keyframes), int), return_inverse=True)
    starts = np.cumsum([0, *map(len, keyframes)])
    seen = sparse.csr_array((np.ones(len(columns), int), columns, starts), (len(keyframes), len(distinct)))
    return seen[first].multiply(seen[second]).sum(1)


def first_of_each(keys: Ints, *ranks: Floats | Ints) -> Ints:
    """For each distinct key, the index of the row that sorts first by the ranks, most significant first."""
    order = np.lexsort((*reversed(ranks), keys))
    return order[np.flatnonzero(np.diff(keys[order], prepend=-1))]
