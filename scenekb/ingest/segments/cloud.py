"""Surfels as plain arrays, with the links between those that touch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.surfels import LIGHTNESS, SPACING_M, Surfels

TOUCH_M = 1.8 * SPACING_M
SURFEL_M2 = 1.15 * SPACING_M**2  # the area that one surfel stands for
_MOST_LINKS = 8  # that start at one point

Index = int | np.integer


class Cloud(NamedTuple):
    points: Floats
    normals: Floats
    colors: Floats  # Lab, with lightness scaled by LIGHTNESS
    links: Ints  # pairs of indices


def cloud_of(surfels: Surfels) -> Cloud:
    points = np.ascontiguousarray(surfels["point"])
    colors = surfels["lab"] * np.array([LIGHTNESS, 1, 1], np.float32)
    return Cloud(points, np.ascontiguousarray(surfels["normal"]), colors, pairs_within(points, TOUCH_M))


def pairs_within(points: Floats, reach_m: float, most: int = _MOST_LINKS) -> Ints:
    """Several times quicker than a k-d tree, for points that are spread evenly."""
    cells = ((points - points.min(0)) / reach_m).astype(np.int64) + 1
    _, rows, layers = cells.max(0) + 2
    codes = (cells[:, 0] * rows + cells[:, 1]) * layers + cells[:, 2]
    order = np.argsort(codes, kind="stable")
    offsets = np.array([0, 1, rows - 1, rows, rows + 1]) * layers
    return _pairs(points[order], codes[order], order, offsets, reach_m**2, most)


@compiled
def _pairs(points: Floats, codes: Ints, names: Ints, offsets: Ints, reach_m2: float, most: int) -> Ints:
    """In the order of cell codes, each neighbouring column of cells is a run whose start only moves forward."""
    count, found = len(points), 0
    pairs, starts = np.empty((count * most, 2), np.int32), np.zeros(len(offsets), np.int64)
    for i in range(count):
        limit = found + most
        for k in range(len(offsets)):
            column = codes[i] + offsets[k]
            while starts[k] < count and codes[starts[k]] < column - 1:
                starts[k] += 1
            j = max(starts[k], i + 1)
            while j < count and codes[j] <= column + 1 and found < limit:
                pairs[found, 0], pairs[found, 1] = names[i], names[j]
                found += gap2(points, i, points, j) < reach_m2
                j += 1
    return pairs[:found]


@compiled
def gap2(a: Floats, i: Index, b: Floats, j: Index) -> float:
    return (a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2


@compiled
def dot(a: Floats, i: Index, b: Floats, j: Index) -> float:
    return a[i, 0] * b[j, 0] + a[i, 1] * b[j, 1] + a[i, 2] * b[j, 2]


@compiled
def bend(cloud: Cloud, i: Index, j: Index) -> float:
    """About the angle from one surfel to the next, in radians: positive over an outer edge, negative in a crease."""
    total = 0.0
    for axis in range(3):
        total += (cloud.normals[i, axis] - cloud.normals[j, axis]) * (cloud.points[i, axis] - cloud.points[j, axis])
    return total / np.sqrt(gap2(cloud.points, i, cloud.points, j) + 1e-12)


@compiled
def sorted_by(labels: Ints) -> tuple[Ints, Ints]:
    """The indices with a label from 0 up, in the order of their labels, and where each label's run starts and ends."""
    bounds = np.zeros((max(labels.max(), -1) if len(labels) else -1) + 3, np.int64)
    for label in labels:
        if label >= 0:
            bounds[label + 2] += 1
    bounds = np.cumsum(bounds)
    order = np.empty(bounds[-1], np.int64)
    for i, label in enumerate(labels):
        if label >= 0:
            order[bounds[label + 1]] = i
            bounds[label + 1] += 1
    return order, bounds[:-1]


def members_of(labels: Ints) -> list[Ints]:
    """For each label from 0 up, the indices that carry it."""
    order, bounds = sorted_by(labels)
    return [order[start:end] for start, end in pairwise(bounds.tolist())]


def without_small(labels: Ints, fewest: int) -> Ints:
    """Renumbers densely. Labels that are too rare become -1."""
    kept = np.bincount(labels + 1, minlength=1) >= fewest
    kept[0] = False
    return np.where(kept, np.cumsum(kept) - 1, -1)[labels + 1]


def thinned(indices: Ints, most: int) -> Ints:
    return indices[:: len(indices) // most + 1]
