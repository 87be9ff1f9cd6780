"""BiMoSG's partition (section III-C): things rank by status, and each centre claims the smaller things around it."""

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.vicinities.neighbors import Pairs, first_of_each

Steps = tuple[Ints, Ints, Floats]  # from the larger thing, to the smaller, over this distance; sorted by the larger

_MAX_PARENTS = 6  # the nearest; ways of two steps grow with the square of this


def partition(girths_m: Floats, links: Pairs, holders: Ints, reach_m: float) -> Ints:
    """The index of each thing's centre. `holders` gives what each is on or in, or else itself."""
    count = len(girths_m)
    is_held = holders != np.arange(count)
    held = np.flatnonzero(is_held)
    larger, smaller, gaps_m = _downwards(girths_m, links.where(~is_held[links.first] & ~is_held[links.second]))
    eigenstatus = _eigenstatus(girths_m, np.r_[larger, holders[held]], np.r_[smaller, held])

    above, below, distances_m = _reached((larger, smaller, gaps_m), count, reach_m)
    closeness = (1 - distances_m / reach_m) ** 2
    status = eigenstatus + np.bincount(above, closeness * eigenstatus[below], count)  # equation 3
    ranking = np.lexsort((-girths_m, -status))
    is_center = _choose_centers(ranking, above, below)

    claims = np.flatnonzero(is_center[above] & ~is_center[below])
    nearest = claims[first_of_each(below[claims], distances_m[claims], np.argsort(ranking)[above[claims]])]
    centers = np.arange(count)
    centers[below[nearest]] = above[nearest]
    return centers[_bases(holders)]


def _downwards(girths_m: Floats, links: Pairs) -> Steps:
    """The girth-ordered graph. Equal girths go by index, so it has no cycle."""
    first, second = np.minimum(links.first, links.second), np.maximum(links.first, links.second)
    is_down = girths_m[first] >= girths_m[second]
    larger, smaller = np.where(is_down, first, second), np.where(is_down, second, first)
    by_child = np.lexsort((larger, -girths_m[larger], links.gap_m, smaller))
    nearness_rank = np.arange(len(by_child)) - np.searchsorted(smaller[by_child], smaller[by_child])
    kept = by_child[nearness_rank < _MAX_PARENTS]
    order = kept[np.argsort(larger[kept], kind="stable")]
    return larger[order], smaller[order], links.gap_m[order]


def _eigenstatus(girths_m: Floats, parents: Ints, children: Ints) -> Floats:
    """Equation 2, as a sum. A mean would rank a cupboard beside a laid table above the table."""
    smaller_by = np.maximum(0, 1 - girths_m[children] / girths_m[parents])
    return np.bincount(parents, smaller_by, len(girths_m)).astype(float)


def _reached(steps: Steps, count: int, reach_m: float) -> Steps:
    """The shortest ways of one or two steps. With more, a row of touching shelves would be one endless vicinity."""
    larger, smaller, gaps_m = steps
    starts = np.searchsorted(larger, np.arange(count + 1))
    onward = np.diff(starts)[smaller]
    first = np.repeat(np.arange(len(larger)), onward)
    second = np.arange(len(first)) + np.repeat(starts[smaller] - (np.cumsum(onward) - onward), onward)
    above, below = np.r_[larger, larger[first]], np.r_[smaller, smaller[second]]
    distances_m = np.r_[gaps_m, gaps_m[first] + gaps_m[second]]
    near = np.flatnonzero(distances_m < reach_m)
    shortest = near[first_of_each(above[near] * count + below[near], distances_m[near])]
    return above[shortest], below[shortest], distances_m[shortest]


def _choose_centers(ranking: Ints, above: Ints, below: Ints) -> Bools:
    starts, reached = np.searchsorted(above, np.arange(len(ranking) + 1)).tolist(), below.tolist()
    is_center, claimed = np.zeros(len(ranking), bool), set[int]()
    for index in ranking.tolist():
        if index not in claimed:
            is_center[index] = True
            claimed.update(reached[starts[index] : starts[index + 1]])
    return is_center


def _bases(holders: Ints) -> Ints:
    """The bottom of each thing's stack."""
    while not np.array_equal(lower := holders[holders], holders):
        holders = lower
    return holders
