"""The agglomerative Information Bottleneck over a graph.

Merging clusters a and b loses (n_a + n_b) * JS(p_a, p_b) bits. With `cost` = n * H(p) for a cluster, that is
cost(a + b) - cost(a) - cost(b), so a merge changes only the losses on its own edges, and a heap finds the next.
"""

import heapq
import math

import numba
import numpy as np

from scenekb.geometry.arrays import Floats, Ints

NO_PAIRS = np.empty((0, 2), np.int64)
_ROUNDING_BITS = 1e-11


def cluster(
    distributions: Floats, edges: Ints, max_loss_bits: float, apart: Ints = NO_PAIRS, tolls_bits: Floats | None = None
) -> Ints:
    """For each row, the lowest row of its cluster.

    A merge that brings together pairs of `apart` costs the highest of their tolls more. By default it cannot be made.

    A connected component's result depends only on its own rows and their order. So clustering some components
    gives exactly what clustering everything gives for them.
    """
    sums = np.array(distributions, np.float64, order="C")
    first, second = np.sort(edges, 1).astype(np.int64).T
    ordered = np.column_stack(np.divmod(np.sort(first * len(sums) + second), max(len(sums), 1)))
    tolls = np.full(len(apart), np.inf) if tolls_bits is None else tolls_bits
    by_entry = np.concatenate([np.zeros(len(sums)), tolls, tolls])[_entries(apart, len(sums))]
    chains = _chains(ordered, len(sums)), _chains(apart, len(sums))
    return _agglomerate(sums, *chains, by_entry, max_loss_bits + _ROUNDING_BITS)


# Each node's partners as a linked list, so that merging two nodes joins their lists in constant time:
# per entry its partner and the next entry; per node its first entry, its last entry and their number.
Chains = tuple[Ints, Ints, Ints, Ints, Ints]


def _entries(pairs: Ints, node_count: int) -> Ints:
    """The order of the nodes, the pairs and the pairs reversed, in which each node's entries come together."""
    return np.concatenate([np.arange(node_count), pairs[:, 0], pairs[:, 1]]).argsort(kind="stable")


def _chains(pairs: Ints, node_count: int) -> Chains:
    """Every list starts with its own node, which saves a special case for an empty one."""
    nodes = np.arange(node_count)
    owners, partners = (np.concatenate([nodes, pairs[:, side], pairs[:, 1 - side]], dtype=np.int64) for side in (0, 1))
    lengths = np.bincount(owners, minlength=node_count)
    last, following = lengths.cumsum() - 1, np.arange(1, len(owners) + 1)
    following[last] = -1
    return partners[_entries(pairs, node_count)], following, last - lengths + 1, last, lengths


@numba.njit(cache=True, nogil=True)
def _agglomerate(sums: Floats, neighbours: Chains, apart: Chains, tolls: Floats, max_loss_bits: float) -> Ints:
    count = len(sums)
    parent, size = np.arange(count), np.ones(count, np.int64)
    _merge_equals(sums, parent, size, neighbours, apart, tolls)
    cost = np.zeros(count)
    for node in range(count):
        cost[node] = _joint_cost(sums, node, node, 2 * size[node]) / 2

    heap = [(0.0, 0, 0, 0) for _ in range(0)]
    visited = np.full(count, -1)
    next_node, step = 0, 0
    while next_node < count or heap:
        starting = next_node < count
        if starting:
            a, next_node = next_node, next_node + 1
            if parent[a] != a:
                continue
        else:
            _, a, b, joint_size = heapq.heappop(heap)
            # Sizes only grow, so they tell whether either cluster has changed since this entry was made.
            if parent[a] != a or parent[b] != b or size[a] + size[b] != joint_size:
                continue
            cost[a] = _joint_cost(sums, a, b, joint_size)
            _merge(a, b, sums, parent, size, neighbours, apart)
        step += 1
        _tidy(a, parent, neighbours, visited, step)
        partners, following, first = neighbours[:3]
        entry = following[first[a]]
        while entry >= 0:
            b, entry = partners[entry], following[entry]
            if b > a or not starting:
                loss = _joint_cost(sums, a, b, size[a] + size[b]) - cost[a] - cost[b]
                if loss <= max_loss_bits and (loss := loss + _toll(a, b, parent, apart, tolls)) <= max_loss_bits:
                    heapq.heappush(heap, (loss, min(a, b), max(a, b), size[a] + size[b]))
    for node in range(count):
        parent[node] = parent[parent[node]]  # a parent is always lower than its child, so it is final by now
    return parent


@numba.njit(cache=True)
def _merge_equals(sums: Floats, parent: Ints, size: Ints, neighbours: Chains, apart: Chains, tolls: Floats) -> None:
    """Equal rows merge first, at no loss. Through the heap, a floor of n null rows would take n * n steps."""
    rows, partners = sums.copy(), neighbours[0]
    for node, end in enumerate(neighbours[3].copy()):
        for entry in range(neighbours[2][node] + 1, end + 1):
            other, column = partners[entry], 0
            while column < rows.shape[1] and rows[node, column] == rows[other, column]:
                column += 1
            if column == rows.shape[1]:
                a, b = _root(node, parent), _root(other, parent)
                if a != b and not _toll(a, b, parent, apart, tolls):
                    _merge(min(a, b), max(a, b), sums, parent, size, neighbours, apart)


@numba.njit(cache=True)
def _joint_cost(sums: Floats, a: int, b: int, joint_size: int) -> float:
    bits = 0.0
    for outcome in range(sums.shape[1]):
        mass = sums[a, outcome] + sums[b, outcome]
        if mass > 0:
            bits -= mass * math.log2(mass / joint_size)
    return bits


@numba.njit(cache=True)
def _root(node: int, parent: Ints) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@numba.njit(cache=True)
def _merge(a: int, b: int, sums: Floats, parent: Ints, size: Ints, neighbours: Chains, apart: Chains) -> None:
    parent[b] = a
    size[a] += size[b]
    for outcome in range(sums.shape[1]):
        sums[a, outcome] += sums[b, outcome]
    for _, following, first, last, lengths in (neighbours, apart):
        following[last[a]], last[a] = first[b], last[b]
        lengths[a] += lengths[b] - 1


@numba.njit(cache=True)
def _toll(a: int, b: int, parent: Ints, apart: Chains, tolls: Floats) -> float:
    partners, following, first, _, lengths = apart
    if lengths[b] < lengths[a]:
        a, b = b, a
    entry, highest = first[a] if lengths[a] > 1 else -1, 0.0
    while entry >= 0:
        if tolls[entry] > highest and _root(partners[entry], parent) == b:
            highest = tolls[entry]
        entry = following[entry]
    return highest


@numba.njit(cache=True)
def _tidy(node: int, parent: Ints, neighbours: Chains, visited: Ints, step: int) -> None:
    """Leaves the node's list with its own entry, and then each neighbouring cluster once."""
    partners, following, first, last, _ = neighbours
    visited[node], kept = step, first[node]
    entry = following[kept]
    while entry >= 0:
        other = _root(partners[entry], parent)
        if visited[other] != step:
            visited[other], partners[entry], following[kept] = step, other, entry
            kept = entry
        entry = following[entry]
    following[kept], last[node] = -1, kept
