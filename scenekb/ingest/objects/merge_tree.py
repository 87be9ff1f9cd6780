"""The one grouping. Patches merge, surest first, into a tree; the nodes likeliest to be whole things are the objects.

No single threshold suits both a row of bottles and the parts of a chair, so merging goes on well past even odds, and
the choice is made afterwards.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.objects.cues import Regions
from scenekb.ingest.objects.fitted import Fitted, Logistic
from scenekb.ingest.segments.evidence import Evidence
from scenekb.ingest.tuning import GROUPING

_MOST_LAST_ROUNDS = 12
_HELD_WORTH = 100.0
_SUPPLIED_IOU = 0.35
_MUCH, _LARGE = 0.35, 4000  # a share, and a number of surfels


class Standing(NamedTuple):
    """What is already decided about each patch. A held body is one patch, which only new surfaces can join."""

    is_held: Bools
    judged: np.ndarray  # how many of its surfels were found before to belong to no thing


class Level(NamedTuple):
    regions: Regions
    logits: Floats  # for its pairs
    labels: Ints  # for each patch, its region
    nodes: Ints  # for each region, its node in the tree
    standing: Standing
    threshold: float  # of the merges that come next


def levels(patches: Evidence, same: Logistic, standing: Standing) -> Iterator[Level]:
    """From the patches up. Nodes are numbered as they are made, so a parent comes after its children."""
    labels = nodes = np.arange(len(patches.sizes))
    regions, made = Regions(patches), len(labels)
    falling = np.arange(GROUPING.first_merge, GROUPING.last_merge, -GROUPING.step).tolist()
    for threshold in [*falling, *[GROUPING.last_merge] * _MOST_LAST_ROUNDS, np.inf]:
        logits = same.logits(regions.pair_cues)
        logits += GROUPING.supplied_mask * (regions.votes.supplied_together - regions.votes.supplied_apart)
        logits[regions.is_underground[regions.small] != regions.is_underground[regions.large]] = -np.inf
        yield Level(regions, logits, labels, nodes, standing, threshold)
        # What touches goes first: a seat joins its own back before it can join the next chair's seat.
        ranks = logits - GROUPING.across_a_gap * (1 - regions.pair_cues["touching"]) * (threshold > GROUPING.last_merge)
        order = np.flatnonzero(ranks > threshold)
        order = order[np.argsort(-ranks[order], kind="stable")]
        is_old = 2 * standing.judged > regions.sizes
        hosts = _hosts(regions.small[order], regions.large[order], standing.is_held.copy(), is_old)
        kept, merged, counts = np.unique(hosts, return_inverse=True, return_counts=True)
        if len(kept) < len(hosts):
            nodes = np.where(counts > 1, made + np.cumsum(counts > 1) - 1, nodes[kept])
            standing = Standing(np.bincount(merged, standing.is_held) > 0, np.bincount(merged, standing.judged))
            regions, labels, made = Regions(regions.evidence.merged(merged)), merged[labels], int(nodes.max()) + 1
        elif threshold == GROUPING.last_merge:
            return


@compiled
def _hosts(small: Ints, large: Ints, is_held: Bools, is_old: Bools) -> Ints:
    """Each region joins its likeliest larger neighbour, unless either has been changed by a likelier merge."""
    hosts, has_chosen = np.arange(len(is_held)), np.zeros(len(is_held), np.bool_)
    for pair in range(len(small)):
        a, b = small[pair], large[pair]
        if (is_held[a] and (is_held[b] or is_old[b])) or (is_held[b] and is_old[a]):
            continue
        if not has_chosen[a] and hosts[b] == b:
            hosts[a], has_chosen[b] = b, True
            is_held[b], is_old[b] = is_held[a] or is_held[b], is_old[a] or is_old[b]
        has_chosen[a] = True
    return hosts


@dataclass(frozen=True)
class Grouping:
    """For each patch."""

    things: Ints  # a number from 0 up, or -1
    chances: Floats  # that its thing is one whole thing
    is_structure: Bools
    segments: Ints


def group(patches: Evidence, fitted: Fitted, standing: Standing, least_chances: Floats) -> Grouping:
    """`least_chances` has, for each patch, how likely a thing that it is part of has to be."""
    count = len(patches.sizes)
    parents = np.full(2 * count, -1)
    chances, worths, is_structure = np.zeros(2 * count), np.zeros(2 * count), np.zeros(2 * count, bool)
    owners: Ints = np.arange(count)
    segments, doubts, doubt = owners, np.zeros(2 * count), 0.0
    for regions, logits, labels, nodes, (is_held, _), threshold in levels(patches, fitted.same, standing):
        # A corner of a room looks like neither a wall nor a floor, but its parts did.
        was_structure = np.bincount(labels, patches.sizes * is_structure[owners]) > _MUCH * regions.sizes
        has_merged = owners != nodes[labels]
        parents[owners[has_merged]], owners = nodes[labels][has_merged], nodes[labels]
        # A node made against the odds is less likely to be whole than its shape suggests.
        doubts[owners[has_merged]], doubt = doubt, GROUPING.against_the_odds * min(threshold - GROUPING.fair_merge, 0)
        if threshold >= GROUPING.segment - GROUPING.step and threshold != np.inf:
            segments = labels
        cues, supplied = regions.thing_cues(logits), regions.outlines.by_supplied + regions.outlines.by_named
        is_named = regions.outlines.by_named > _SUPPLIED_IOU
        structural = (fitted.structure.logits(cues) > GROUPING.structure) | (was_structure & (regions.sizes > _LARGE))
        structural &= ~is_named
        chance = expit(fitted.whole.logits(cues) + doubts[nodes])
        chance += np.where(supplied > _SUPPLIED_IOU, 2 * supplied**2, 0)
        least = np.bincount(labels, least_chances * patches.sizes) / regions.sizes
        is_barred = structural | regions.is_underground | ((regions.sizes < GROUPING.fewest_surfels) & ~is_named)
        worths[nodes] = np.where(is_held, _HELD_WORTH + chance, np.where(is_barred, -1, chance - least))
        chances[nodes], is_structure[nodes] = chance.clip(max=1), structural
    chosen, in_structure = _choose(parents, worths, is_structure)
    numbers = np.unique(np.append(chosen[:count], -1), return_inverse=True)[1][:-1] - 1
    return Grouping(numbers, chances[chosen[:count]], in_structure[:count] & (numbers < 0), segments)


@compiled
def _choose(parents: Ints, worths: Floats, is_structure: Bools) -> tuple[Ints, Bools]:
    """The nodes, none within another, whose worths have the largest sum.

    Returns for each node the chosen one that it lies in, or -1, and whether it or a node above it is structure.
    """
    below, is_better = np.zeros(len(parents)), np.zeros(len(parents), np.bool_)
    for node in range(len(parents)):
        is_better[node] = worths[node] > below[node]
        if parents[node] >= 0:
            below[parents[node]] += max(worths[node], below[node])
    chosen, in_structure = np.full(len(parents), -1), is_structure.copy()
    for node in range(len(parents) - 1, -1, -1):
        above = chosen[parents[node]] if parents[node] >= 0 else -1
        chosen[node] = above if above >= 0 or not is_better[node] else node
        in_structure[node] |= parents[node] >= 0 and in_structure[parents[node]]
    return chosen, in_structure
