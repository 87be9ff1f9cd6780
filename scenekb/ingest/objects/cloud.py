"""Surfels as plain arrays, with the graph that links each to those that it touches."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.compiled import compiled
from scenekb.ingest.objects.surfels import SPACING_M, Surfels

TOUCH_M = 1.8 * SPACING_M
SURFEL_M2 = 1.15 * SPACING_M**2  # the area that one surfel stands for
_MAX_LINKS = 16
_CONCAVE, _CONVEX = -0.12, 0.2  # radians of bend from one surfel to the next
LIGHTNESS = 0.5  # shadow and exposure change lightness far more than hue

Index = int | np.integer


class Cloud(NamedTuple):
    points: Floats
    normals: Floats
    colors: Floats  # Lab, with lightness scaled by LIGHTNESS
    masks: Ints
    born: Ints  # the keyframe that first saw each
    links: Ints  # n x _MAX_LINKS, of which the first `degree` count
    degree: Ints


def cloud_of(surfels: Surfels) -> Cloud:
    points = np.ascontiguousarray(surfels["point"])
    cells = ((points - points.min(0)) / TOUCH_M).astype(np.int64) + 1
    _, rows, layers = cells.max(0) + 2
    codes = (cells[:, 0] * rows + cells[:, 1]) * layers + cells[:, 2]
    order = np.argsort(codes, kind="stable")
    offsets = np.array([0, 1, rows - 1, rows, rows + 1]) * layers
    links, degree = _link(points[order], codes[order], order, offsets)
    colors = surfels["lab"] * np.array([LIGHTNESS, 1, 1], np.float32)
    return Cloud(
        points,
        np.ascontiguousarray(surfels["normal"]),
        colors,
        surfels["mask"].copy(),
        surfels["born"].copy(),
        links,
        degree,
    )


@compiled
def _link(points: Floats, codes: Ints, names: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    """In the order of cell codes, each neighbouring column of cells is a run whose start only moves forward."""
    count = len(points)
    links, degree = np.empty((count, _MAX_LINKS), np.int32), np.zeros(count, np.int32)
    starts = np.zeros(len(offsets), np.int64)
    for i in range(count):
        a = names[i]
        for k in range(len(offsets)):
            column = codes[i] + offsets[k]
            while starts[k] < count and codes[starts[k]] < column - 1:
                starts[k] += 1
            j = max(starts[k], i + 1)
            while j < count and codes[j] <= column + 1:
                b = names[j]
                if gap2(points, i, points, j) < TOUCH_M**2 and max(degree[a], degree[b]) < _MAX_LINKS:
                    links[a, degree[a]], links[b, degree[b]] = b, a
                    degree[a] += 1
                    degree[b] += 1
                j += 1
    return links, degree


@compiled
def gap2(a: Floats, i: Index, b: Floats, j: Index) -> float:
    return (a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2


@compiled
def dot(a: Floats, i: Index, b: Floats, j: Index) -> float:
    return a[i, 0] * b[j, 0] + a[i, 1] * b[j, 1] + a[i, 2] * b[j, 2]


@compiled
def components(cloud: Cloud, kinds: Ints) -> Ints:
    """Numbers the connected sets of surfels of one kind. Surfels of a negative kind get -1."""
    labels, stack, count = np.full(len(kinds), -1), np.empty(len(kinds), np.int32), 0
    for seed in range(len(kinds)):
        if labels[seed] < 0 and kinds[seed] >= 0:
            labels[seed], stack[0], size = count, seed, 1
            while size:
                size -= 1
                i = stack[size]
                for k in range(cloud.degree[i]):
                    j = cloud.links[i, k]
                    if labels[j] < 0 and kinds[j] == kinds[seed]:
                        labels[j], stack[size] = count, j
                        size += 1
            count += 1
    return labels


@compiled
def spread(cloud: Cloud, labels: Ints, open_to: Bools, rounds: int) -> Ints:
    """Gives each open, unlabelled surfel the label of its most similar labelled neighbour, one ring a round."""
    labels = labels.copy()
    waiting = np.nonzero((labels < 0) & open_to)[0]
    for _ in range(rounds):
        chosen = np.full(len(waiting), -1)
        for slot, i in enumerate(waiting):
            best = np.inf
            for k in range(cloud.degree[i]):
                j = cloud.links[i, k]
                if labels[j] >= 0:
                    cost = np.sqrt(gap2(cloud.colors, i, cloud.colors, j)) - 15 * dot(
                        cloud.normals, i, cloud.normals, j
                    )
                    if cost < best:
                        best, chosen[slot] = cost, labels[j]
        labels[waiting] = chosen
        waiting = waiting[chosen < 0]
    return labels


@compiled
def next_to(cloud: Cloud, among: Bools, others: Bools) -> Bools:
    found = np.zeros(len(among), np.bool_)
    for i in range(len(among)):
        for k in range(cloud.degree[i] if among[i] else 0):
            found[i] |= others[cloud.links[i, k]]
    return found


@compiled
def grouped(labels: Ints) -> tuple[Ints, Ints]:
    """The indices with a label from 0 up, in the order of their labels, and where each label's run starts and ends."""
    bounds = np.zeros(max(labels.max(), -1) + 3, np.int64)
    for label in labels:
        bounds[label + 2] += label >= 0
    bounds = np.cumsum(bounds)
    order = np.empty(bounds[-1], np.int64)
    for i, label in enumerate(labels):
        if label >= 0:
            order[bounds[label + 1]] = i
            bounds[label + 1] += 1
    return order, bounds[:-1]


def members_of(labels: Ints) -> list[Ints]:
    """For each label from 0 up, the indices that carry it."""
    order, bounds = grouped(labels)
    return [order[start:end] for start, end in pairwise(bounds.tolist())]


def without_small(labels: Ints, fewest: int) -> Ints:
    """Renumbers densely. Labels that are too rare become -1."""
    kept = np.bincount(labels + 1, minlength=1) >= fewest
    kept[0] = False
    return np.where(kept, np.cumsum(kept) - 1, -1)[labels + 1]


class Summary(NamedTuple):
    """One row for each label."""

    sizes: Ints
    centers: Floats
    normals: Floats  # a mean, so shorter than 1 where the surface bends
    colors: Floats
    lows: Floats
    highs: Floats

    @property
    def areas_m2(self) -> Floats:
        return self.sizes * SURFEL_M2


@compiled
def summarize(cloud: Cloud, labels: Ints) -> Summary:
    count = labels.max() + 1
    sizes, sums = np.zeros(count, np.int64), np.zeros((3, count, 3))
    lows, highs = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    for i, label in enumerate(labels):
        if label >= 0:
            sizes[label] += 1
            for axis in range(3):
                sums[0, label, axis] += cloud.points[i, axis]
                sums[1, label, axis] += cloud.normals[i, axis]
                sums[2, label, axis] += cloud.colors[i, axis]
                lows[label, axis] = min(lows[label, axis], cloud.points[i, axis])
                highs[label, axis] = max(highs[label, axis], cloud.points[i, axis])
    sums /= np.maximum(sizes, 1).reshape(1, count, 1)
    return Summary(sizes, sums[0], sums[1], sums[2], lows, highs)


def thinned(indices: Ints, most: int) -> Ints:
    return indices[:: len(indices) // most + 1]


def contacts_between(cloud: Cloud, labels: Ints) -> tuple[Ints, Floats]:
    """The pairs of labels that touch. For each: its links, those concave, those convex, and their summed heights."""
    codes, values = _crossings(cloud, labels)
    codes, index = np.unique(codes, return_inverse=True)
    sums = np.column_stack([np.bincount(index, column, len(codes)) for column in values.T])
    return np.column_stack([codes >> 32, codes & 0xFFFFFFFF]), sums.astype(float)


@compiled
def _crossings(cloud: Cloud, labels: Ints) -> tuple[Ints, Floats]:
    room = cloud.degree[labels >= 0].sum() // 2
    codes, values, count = np.empty(room, np.int64), np.empty((room, 4), np.float32), 0
    for i, a in enumerate(labels):
        for k in range(cloud.degree[i] if a >= 0 else 0):
            j = cloud.links[i, k]
            if labels[j] > a:
                bend = 0.0
                for axis in range(3):
                    step = cloud.points[i, axis] - cloud.points[j, axis]
                    bend += (cloud.normals[i, axis] - cloud.normals[j, axis]) * step
                codes[count] = (a << 32) + labels[j]
                values[count, 0] = 1
                bend /= np.sqrt(gap2(cloud.points, i, cloud.points, j))
                values[count, 1], values[count, 2] = bend < _CONCAVE, bend > _CONVEX
                values[count, 3] = cloud.points[i, 2]
                count += 1
    return codes[:count], values[:count]
