"""Clio's Algorithm 1 as the paper states it, with no shortcut: the tests' oracle and the benchmark's baseline."""

from itertools import combinations

import numpy as np
from scipy.special import entr


def overlapping_pairs(boxes):
    return [
        (i, j)
        for i, j in combinations(range(len(boxes)), 2)
        if np.all(boxes[i, 0] <= boxes[j, 1]) and np.all(boxes[j, 0] <= boxes[i, 1])
    ]


def entropy_bits(distributions):
    return entr(distributions).sum(-1) / np.log(2)


def cluster(distributions, edges, max_loss_bits, apart=()):
    """Clusters as sorted lists. Each step scans every edge, and recomputes the information of the whole partition."""
    members = {row: [row] for row in range(len(distributions))}
    rows, sizes = np.array(distributions, float), np.ones(len(distributions))

    def merged(a, b):
        return (sizes[a] * rows[a] + sizes[b] * rows[b]) / (sizes[a] + sizes[b])

    def weight(a, b):
        together = (sizes[a] + sizes[b]) * entropy_bits(merged(a, b))
        return together - sizes[a] * entropy_bits(rows[a]) - sizes[b] * entropy_bits(rows[b])

    apart = {frozenset(pair) for pair in apart}
    weights = {frozenset(pair): weight(*pair) for pair in edges}
    while allowed := weights.keys() - apart:
        a, b = sorted(min(allowed, key=weights.get))
        before = sizes @ entropy_bits(rows)
        rows[a], sizes[a], sizes[b] = merged(a, b), sizes[a] + sizes[b], 0
        if sizes @ entropy_bits(rows) - before > max_loss_bits + 1e-9:
            break
        members[a] += members.pop(b)
        apart = {pair - {b} | {a} if b in pair else pair for pair in apart}
        for pair in [pair for pair in weights if a in pair or b in pair]:
            del weights[pair]
            for other in pair - {a, b}:
                weights[frozenset((a, other))] = None
        weights |= {pair: weight(*pair) for pair, known in weights.items() if known is None}
    return sorted(sorted(group) for group in members.values())
