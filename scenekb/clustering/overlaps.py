"""Which of many boxes overlap, through a bounding-volume tree that is built for the one search."""

from collections.abc import Iterator

import numba
import numpy as np

from scenekb.geometry.arrays import Floats, Ints

_LEAF = 8
_BATCH = 1 << 15  # pairs; callers' arithmetic on a batch then stays in the processor's cache


def overlap_batches(queries: Floats, boxes: Floats) -> Iterator[Ints]:
    """Pairs (query, box), k x 2, in order of query. One query's pairs are never split. Touching counts."""
    if not len(boxes):
        return
    queries, boxes = (np.array(array, np.float64, order="C") for array in (queries, boxes))
    order = _spatial_order(boxes)
    ordered = boxes[order]
    bounds = _bounds(ordered)
    found = np.empty((_BATCH + len(boxes), 2), np.int64)
    start = 0
    while start < len(queries):
        start, count = _search(queries, start, ordered, bounds, found)
        yield np.column_stack([found[:count, 0], order[found[:count, 1]]])


def overlapping_pairs(boxes: Floats) -> Ints:
    """Pairs (i, j), i < j, of n x 2 x 3 boxes that overlap or touch."""
    batches = [pairs[pairs[:, 0] < pairs[:, 1]] for pairs in overlap_batches(boxes, boxes)]
    return np.concatenate([np.empty((0, 2), np.int64), *batches])


def _leaf_count(box_count: int) -> int:
    return 1 << ((box_count - 1) // _LEAF).bit_length()


def _spatial_order(boxes: Floats) -> Ints:
    """A k-d tree's order: each level sorts the boxes of each of its nodes along their widest axis."""
    centers, order = boxes.sum(1), np.arange(len(boxes))
    ranks = centers.argsort(0).argsort(0)
    span = _leaf_count(len(boxes)) * _LEAF
    while span > _LEAF:
        starts, node, placed = np.arange(0, len(boxes), span), np.arange(len(boxes)) // span, centers[order]
        axis = (np.maximum.reduceat(placed, starts) - np.minimum.reduceat(placed, starts)).argmax(1)
        order = order[np.argsort(node * len(boxes) + ranks[order, axis[node]])]
        span //= 2
    return order


def _bounds(boxes: Floats) -> Floats:
    """Node 1 is the root, and node n has the children 2n and 2n + 1. An empty node overlaps nothing."""
    width, starts = _leaf_count(len(boxes)), np.arange(0, len(boxes), _LEAF)
    bounds = np.empty((2 * width, 2, 3))
    for side, extreme, empty in ((0, np.minimum, np.inf), (1, np.maximum, -np.inf)):
        corners = bounds[:, side]
        corners[:] = empty
        corners[width : width + len(starts)] = extreme.reduceat(boxes[:, side], starts)
        for first in 1 << np.arange(width.bit_length() - 1)[::-1]:
            corners[first : 2 * first] = extreme(
                corners[2 * first : 4 * first : 2], corners[2 * first + 1 : 4 * first : 2]
            )
    return bounds


@numba.njit(cache=True, inline="always")
def _overlap(a: Floats, i: int, b: Floats, j: int) -> bool:
    along_x = (a[i, 0, 0] <= b[j, 1, 0]) & (b[j, 0, 0] <= a[i, 1, 0])
    along_y = (a[i, 0, 1] <= b[j, 1, 1]) & (b[j, 0, 1] <= a[i, 1, 1])
    return along_x & along_y & (a[i, 0, 2] <= b[j, 1, 2]) & (b[j, 0, 2] <= a[i, 1, 2])


@numba.njit(cache=True, nogil=True)
def _search(queries: Floats, query: int, boxes: Floats, bounds: Floats, found: Ints) -> tuple[int, int]:
    """Fills `found` with about a batch of pairs. Returns the next query and the number of pairs."""
    first_leaf, count = len(bounds) // 2, 0
    while query < len(queries) and count < _BATCH:
        node = 1
        while node:
            if _overlap(queries, query, bounds, node):
                if node < first_leaf:
                    node *= 2
                    continue
                first = (node - first_leaf) * _LEAF
                for box in range(first, min(first + _LEAF, len(boxes))):
                    if _overlap(queries, query, boxes, box):
                        found[count, 0], found[count, 1] = query, box
                        count += 1
            while node & 1:  # climb out of right children; past the root this leaves 0
                node >>= 1
            node += node > 0
        query += 1
    return query, count
