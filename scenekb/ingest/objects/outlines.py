"""Patches joined by the consensus of instance masks, whether supplied or from a model that gives them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.cloud import Cloud, contacts_between, grouped, summarize
from scenekb.ingest.objects.compiled import compiled
from scenekb.ingest.objects.sightings import Sighting

_SAMPLES = 12
_AGREEMENT = 0.6
_SLIVER = 40  # surfels; with no keyframe to say otherwise, so little belongs to what it touches
_FARTHEST_M = 0.6  # between two parts of one mask that do not touch


class Outlines(NamedTuple):
    labels: Ints  # for each surfel; -1 where masks say nothing
    names: list[str | None]


def outlines_of(cloud: Cloud, patches: Ints, sightings: list[Sighting]) -> Outlines:
    masked = [sighting for sighting in sightings if sighting.segments.masks is not None]
    if not masked or patches.max() < 0:
        return Outlines(np.full(len(patches), -1), [])
    chosen, ends = _samples(patches)
    points, normals, born = cloud.points[chosen], cloud.normals[chosen], cloud.born[chosen]
    seen_in = np.column_stack([_majority(*_numbers(sighting, points, normals, born), ends) for sighting in masked])
    summary = summarize(cloud, patches)
    pairs = np.concatenate(
        [contacts_between(cloud, patches)[0], _mates(seen_in, summary.sizes, summary.lows, summary.highs)]
    )
    is_outlined = (seen_in > 0).any(1) & ((seen_in > 0).sum(1) >= 0.3 * (seen_in >= 0).sum(1))
    roots = _consensus(seen_in, summary.sizes.copy(), pairs[is_outlined[pairs].all(1)])
    leaders, numbers = np.unique(roots[is_outlined], return_inverse=True)
    by_patch = np.full(len(roots) + 1, -1)
    by_patch[np.flatnonzero(is_outlined)] = numbers
    has_names = any(sighting.segments.mask_labels for sighting in masked)
    return Outlines(by_patch[patches], [_name(seen_in[leader], masked) if has_names else None for leader in leaders])


def _samples(patches: Ints) -> tuple[Ints, Ints]:
    """A few evenly spread surfels of each patch, and where each patch's run of them ends."""
    order, bounds = grouped(patches)
    sizes = np.diff(bounds)
    counts = sizes.clip(max=_SAMPLES)
    ends, owners = np.cumsum(counts), np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(ends[-1]) - (ends - counts)[owners]
    return order[bounds[owners] + (2 * ranks + 1) * sizes[owners] // (2 * counts[owners])], ends


def _numbers(sighting: Sighting, points: Floats, normals: Floats, born: Ints) -> tuple[Ints, Bools]:
    pixels, visible = sighting.look(points, normals)
    visible &= born <= sighting.keyframe  # an earlier keyframe saw whatever was there before
    return sighting.masks_at(pixels, visible), visible


def _name(masks: Ints, sightings: list[Sighting]) -> str | None:
    names = Counter(sightings[i].segments.mask_labels.get(int(masks[i])) for i in np.flatnonzero(masks > 0))
    return next((name for name, _ in names.most_common() if name), None)


@compiled
def _majority(numbers: Ints, visible: Bools, ends: Ints) -> Ints:
    """Each patch's mask in one keyframe: 0 for none, and -1 if it was hardly seen or lay across masks."""
    found, start = np.full(len(ends), -1, np.int32), 0
    for patch, end in enumerate(ends):
        leader, lead, seen, votes = 0, 0, 0, 0
        for i in range(start, end):
            if visible[i]:
                seen += 1
                leader = leader if lead else numbers[i]
                lead += 1 if numbers[i] == leader else -1
        for i in range(start, end):
            votes += visible[i] and numbers[i] == leader
        if 4 * seen >= end - start and votes > _AGREEMENT * seen:
            found[patch] = leader
        start = end
    return found


@compiled
def _mates(seen_in: Ints, sizes: Ints, lows: Floats, highs: Floats) -> Ints:
    """Pairs each patch with the largest in the same mask, since something in front can cut a thing in two."""
    pairs, count = np.empty(((seen_in > 0).sum(), 2), np.int64), 0
    order = np.argsort(-sizes, kind="mergesort")
    for frame in range(seen_in.shape[1]):
        largest = np.full(seen_in[:, frame].max() + 1, -1)
        for patch in order:
            mask = seen_in[patch, frame]
            if mask > 0 and largest[mask] < 0:
                largest[mask] = patch
            elif mask > 0:
                mate, gap_m = largest[mask], 0.0
                for axis in range(3):
                    gap_m = max(gap_m, lows[mate, axis] - highs[patch, axis], lows[patch, axis] - highs[mate, axis])
                if gap_m < _FARTHEST_M:
                    pairs[count, 0], pairs[count, 1] = mate, patch
                    count += 1
    return pairs[:count]


@compiled
def _agreement(seen_in: Ints, a: int, b: int) -> tuple[int, int]:
    same = both = 0
    for frame in range(seen_in.shape[1]):
        shared = (seen_in[a, frame] > 0) & (seen_in[b, frame] > 0)
        both += shared
        same += shared & (seen_in[a, frame] == seen_in[b, frame])
    return same, both


@compiled
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@compiled
def _consensus(seen_in: Ints, sizes: Ints, pairs: Ints) -> Ints:
    """Joins the best attested pairs first. A root's row of `seen_in` comes to stand for its whole group."""
    doubts = np.empty(len(pairs), np.int64)
    for k in range(len(pairs)):
        same, both = _agreement(seen_in, pairs[k, 0], pairs[k, 1])
        doubts[k] = both - 2 * same
    parents = np.arange(len(sizes))
    for k in np.argsort(doubts, kind="mergesort"):
        a, b = _root(parents, pairs[k, 0]), _root(parents, pairs[k, 1])
        if a == b:
            continue
        same, both = _agreement(seen_in, a, b)
        if same > _AGREEMENT * both or (both == 0 and min(sizes[a], sizes[b]) < _SLIVER):
            a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
            parents[b] = a
            sizes[a] += sizes[b]
            for frame in range(seen_in.shape[1]):
                if seen_in[a, frame] <= 0:
                    seen_in[a, frame] = max(seen_in[a, frame], seen_in[b, frame])
    for node in range(len(parents)):
        parents[node] = _root(parents, node)
    return parents
