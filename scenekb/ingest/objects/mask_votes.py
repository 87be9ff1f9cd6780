"""What the masks say about a region, or about a pair of them, averaged over the views that show it."""

from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.segments.evidence import SEEN, Columns, Evidence
from scenekb.ingest.segments.studies import Origin


class PairVotes(NamedTuple):
    """Each from 0 to 1, for a small region and a large one."""

    small_apart: Floats  # a mask holds the small one without the other
    large_apart: Floats
    union_outlined: Floats  # a mask is just the two of them
    large_outlined: Floats
    overlap: Floats  # the cosine between their memberships of all masks
    supplied_together: Floats
    supplied_apart: Floats


class Outlines(NamedTuple):
    """For each region, how closely a mask outlines it, as an IoU in the mean over its views."""

    by_any: Floats
    by_supplied: Floats
    by_named: Floats


_VOTES = len(PairVotes._fields)
_SUPPLIED = int(Origin.SUPPLIED)
_CLEAR_SURFELS = 8.0
_DOUBT = 0.1  # the weight of a view that says nothing, so that one glimpse does not speak as loudly as ten looks


def mask_votes(regions: Evidence, small: Ints, large: Ints) -> PairVotes:
    return PairVotes(*_averaged(*_rows(regions), small, large).T)


def outlines(regions: Evidence) -> Outlines:
    return Outlines(*_outlined(*_rows(regions)).T)


def _rows(regions: Evidence) -> tuple[Ints, Ints, Floats, Columns, Floats]:
    votes = regions.votes
    return votes.indptr.astype(int), votes.indices.astype(int), votes.data, regions.columns, regions.sizes.copy()


@compiled
def _averaged(
    starts: Ints, columns: Ints, counts: Floats, about: Columns, sizes: Floats, small: Ints, large: Ints
) -> Floats:
    rows, said = np.zeros((len(small), _VOTES)), np.zeros(_VOTES)
    for pair in range(len(small)):
        i, i_end, j, j_end = starts[small[pair]], starts[small[pair] + 1], starts[large[pair]], starts[large[pair] + 1]
        total = 0.0
        while i < i_end and j < j_end:
            if columns[i] != columns[j] or about.origins[columns[i]] != SEEN:
                i, j = i + (columns[i] <= columns[j]), j + (columns[j] <= columns[i])
                continue
            least = min(counts[i], counts[j])
            weight = about.qualities[columns[i]] * least / (least + _CLEAR_SURFELS)
            weight *= np.sqrt(counts[i] / sizes[small[pair]]) * (counts[j] / sizes[large[pair]]) ** 0.25
            i, j = _one_view(columns, counts, about, i, i_end, j, j_end, said)
            total += weight
            for column in range(_VOTES):
                rows[pair, column] += weight * said[column]
        rows[pair] /= total + _DOUBT
    return rows


@compiled
def _one_view(
    columns: Ints, counts: Floats, about: Columns, i: int, i_end: int, j: int, j_end: int, said: Floats
) -> tuple[int, int]:
    """`i` and `j` are at the view's first column in the two regions' rows. Returns where the next view starts."""
    view, seen_a, seen_b = about.views[columns[i]], counts[i], counts[j]
    said[:], both, only_a, only_b = 0, 0.0, 1e-3, 1e-3
    i, j = i + 1, j + 1
    while True:
        next_a = columns[i] if i < i_end and about.views[columns[i]] == view else len(about.views)
        next_b = columns[j] if j < j_end and about.views[columns[j]] == view else len(about.views)
        column = min(next_a, next_b)
        if column == len(about.views):
            said[4] = both / np.sqrt(only_a * only_b)
            return i, j
        in_a, in_b = counts[i] if next_a == column else 0.0, counts[j] if next_b == column else 0.0
        i, j = i + (next_a == column), j + (next_b == column)
        a, b, quality, size = in_a / seen_a, in_b / seen_b, about.qualities[column], about.sizes[column]
        said[0] = max(said[0], quality * (a - b))
        said[1] = max(said[1], quality * (b - a))
        said[2] = max(said[2], quality * min(a, b) * (in_a + in_b) / (seen_a + seen_b + size - in_a - in_b))
        said[3] = max(said[3], quality * (1 - a) * in_b / (seen_b + size - in_b))
        if about.origins[column] >= _SUPPLIED:
            said[5], said[6] = max(said[5], min(a, b)), max(said[6], abs(a - b))
        both, only_a, only_b = both + quality**2 * a * b, only_a + (quality * a) ** 2, only_b + (quality * b) ** 2


@compiled
def _outlined(starts: Ints, columns: Ints, counts: Floats, about: Columns, sizes: Floats) -> Floats:
    rows, best = np.zeros((len(sizes), 3)), np.zeros(3)
    for row in range(len(sizes)):
        i, total = starts[row], _DOUBT
        while i < starts[row + 1]:
            seen, weight = counts[i], about.qualities[columns[i]] * counts[i] / sizes[row]
            best[:], i = 0, i + 1
            while i < starts[row + 1] and about.origins[columns[i]] != SEEN:
                fit = about.qualities[columns[i]] * counts[i] / (seen + about.sizes[columns[i]] - counts[i])
                for column in (0, max(about.origins[columns[i]] - _SUPPLIED + 1, 0)):
                    best[column] = max(best[column], fit)
                i += 1
            for column in range(3):
                rows[row, column] += weight * best[column]
            total += weight
        rows[row] /= total
    return rows
