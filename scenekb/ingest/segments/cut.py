"""Cuts surfaces into small patches where shape, colour or masks change: Felzenszwalb's method, with a size limit."""

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.segments.cloud import Cloud, bend, dot, gap2, sorted_by, without_small
from scenekb.ingest.tuning import CUT, Cut

_STEPS = 1000  # of a link's cost, for sorting by counting


def cut(cloud: Cloud, mask_costs: Floats, fences: Ints, tuning: Cut = CUT) -> Ints:
    """A patch from 0 up for each surfel, or -1 for specks. No patch spans two numbers in `fences`.

    `mask_costs` has, for each link, the share of views whose masks part its two surfels.
    """
    costs = _costs(cloud, mask_costs, fences, tuning)
    return without_small(_join(cloud, costs, sorted_by(costs)[0], tuning), tuning.speck_surfels + 1)


@compiled
def _costs(cloud: Cloud, mask_costs: Floats, fences: Ints, tuning: Cut) -> Ints:
    costs = np.full(len(cloud.links), -1)
    for link in range(len(costs)):
        i, j = cloud.links[link, 0], cloud.links[link, 1]
        if fences[i] == fences[j] and np.isfinite(mask_costs[link]):
            turn = np.sqrt(max(2 - 2 * dot(cloud.normals, i, cloud.normals, j), 0))
            cost = turn * (tuning.outer_edge if bend(cloud, i, j) > 0 else 1)
            cost += tuning.per_color * np.sqrt(gap2(cloud.colors, i, cloud.colors, j))
            costs[link] = int(_STEPS * min(cost + tuning.per_mask * mask_costs[link], 4))
    return costs


@compiled
def _root(parents: Ints, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@compiled
def _join(cloud: Cloud, costs: Ints, order: Ints, tuning: Cut) -> Ints:
    """The first round joins what is alike. The second gives each crumb to its most similar neighbour."""
    count = len(cloud.points)
    parents, sizes = np.arange(count), np.ones(count, np.int32)
    limits = np.full(count, _STEPS * tuning.scale, np.float32)
    lows, highs = cloud.points.copy(), cloud.points.copy()
    for crumbs in (False, True):
        for link in order:
            a, b = _root(parents, cloud.links[link, 0]), _root(parents, cloud.links[link, 1])
            if a == b:
                continue
            if crumbs:
                if min(sizes[a], sizes[b]) >= tuning.fewest_surfels:
                    continue
            else:
                if costs[link] > min(limits[a], limits[b]):
                    continue
                span_m2 = 0.0
                for axis in range(3):
                    span_m2 += (max(highs[a, axis], highs[b, axis]) - min(lows[a, axis], lows[b, axis])) ** 2
                if span_m2 > tuning.longest_m**2:
                    continue
            if sizes[a] < sizes[b]:
                a, b = b, a
            parents[b] = a
            sizes[a] += sizes[b]
            limits[a] = costs[link] + _STEPS * tuning.scale / sizes[a]
            for axis in range(3):
                lows[a, axis], highs[a, axis] = min(lows[a, axis], lows[b, axis]), max(highs[a, axis], highs[b, axis])
    for i in range(count):
        parents[i] = _root(parents, i)
    return parents
