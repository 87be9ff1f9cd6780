"""What the surfels and the studied views say of each patch. All of it adds up, so any union of patches has it too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.segments.cloud import Cloud, bend, gap2, pairs_within, sorted_by
from scenekb.ingest.segments.studies import Origin, Study
from scenekb.ingest.surfaces.view_choice import Sight

SEEN = -1  # as the origin of a column of votes: it counts all that its view shows

# The columns of `Evidence.sums`, over a patch's surfels. The last six are filled by `traits`.
COUNT, POINT, SQUARES, NORMAL, COLOR, UP, FIRMNESS, STUDIED = 0, 1, 4, 13, 16, 19, 20, 21
GROUND, ON_GROUND, LOOKED, STRUCTURE_LOOK, USUAL_SIZE, MOST_SIZE = range(22, 28)
# The columns of `Evidence.contacts`, over the links between two patches.
LINKS, CONCAVE, CONVEX, COLOR_STEP = range(4)

_CREASE, _EDGE = -0.15, 0.15  # radians
_NEAR_M, _NEAR_STEP = 0.12, 5  # one surfel in so many is enough to find what is near
_HIDDEN_M = 0.25
_CUTTING_VIEWS = 4
_SUPPLIED_BIT = 1 << 15


class Witness(NamedTuple):
    sight: Sight
    study: Study


class Columns(NamedTuple):
    """For each column of votes. A view has one for all that it shows, and then one for each of its masks."""

    views: Ints
    origins: Ints
    qualities: Floats
    sizes: Floats  # in surfels


class Evidence(NamedTuple):
    """A row for each patch, or for each union of patches."""

    sums: Floats
    lows: Floats
    highs: Floats
    looks: Floats  # descriptors, summed with the weights in STUDIED, until `traits` makes likenesses of them
    votes: sparse.csr_array  # how many of its surfels lie in each mask
    pairs: Ints  # the rows that touch or are near, lower first
    contacts: Floats  # a row for each pair
    columns: Columns

    @property
    def sizes(self) -> Floats:
        return self.sums[:, COUNT]

    @property
    def centers(self) -> Floats:
        return self.means(POINT)

    @property
    def spreads(self) -> Floats:
        """The covariance of each row's points."""
        centers = self.centers
        return self.means(SQUARES, 9).reshape(-1, 3, 3) - centers[:, :, None] * centers[:, None]

    def means(self, column: int, width: int = 3) -> Floats:
        return self.sums[:, column : column + width] / self.sums[:, [COUNT]]

    def mean(self, column: int) -> Floats:
        return self.sums[:, column] / self.sizes

    def merged(self, labels: Ints) -> "Evidence":
        """`labels` gives each row its new row, from 0 up with none left out."""
        adder = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
        order, bounds = sorted_by(labels)
        votes, pairs = adder @ self.votes, labels[self.pairs]
        votes.sort_indices()
        return Evidence(
            adder @ self.sums,
            np.minimum.reduceat(self.lows[order], bounds[:-1]),
            np.maximum.reduceat(self.highs[order], bounds[:-1]),
            adder @ self.looks,
            votes,
            *_by_pair(pairs, self.contacts),
            self.columns,
        )


def mask_costs(cloud: Cloud, witnesses: Sequence[Witness]) -> Floats:
    """For each link, the share of the nearest few views whose masks part its two surfels.

    It is infinite where the recording's own mask does, in the nearest view that has one.
    """
    marks = np.zeros((len(cloud.points), _CUTTING_VIEWS), np.int32)
    ranges_m = np.full(marks.shape, np.inf, np.float32)
    for view, (sight, study) in enumerate(witnesses, 1):
        own = (view << 16) + _SUPPLIED_BIT * study.is_supplied + study.finest[study.atoms_at(sight.places)]
        _mark(marks, ranges_m, sight.indices, own, sight.ranges_m)
    return _disagreement(cloud.links, marks, ranges_m)


@compiled
def _mark(marks: Ints, farthest_m: Floats, indices: Ints, own: Ints, ranges_m: Floats) -> None:
    for n, i in enumerate(indices):
        slot = 0
        for other in range(1, _CUTTING_VIEWS):
            slot = other if farthest_m[i, other] > farthest_m[i, slot] else slot
        if ranges_m[n] < farthest_m[i, slot]:
            marks[i, slot], farthest_m[i, slot] = own[n], ranges_m[n]


@compiled
def _disagreement(links: Ints, marks: Ints, ranges_m: Floats) -> Floats:
    shares = np.zeros(len(links), np.float32)
    for link in range(len(links)):
        i, j, shared, parted, nearest_m, is_fenced = links[link, 0], links[link, 1], 0, 0, np.inf, False
        for one in range(_CUTTING_VIEWS):
            for other in range(_CUTTING_VIEWS):
                a, b = marks[i, one], marks[j, other]
                both = (a > 0) & (a >> 16 == b >> 16)
                shared += both
                parted += both & (a != b)
                if a & _SUPPLIED_BIT and both and ranges_m[i, one] < nearest_m:
                    nearest_m, is_fenced = ranges_m[i, one], a != b
        shares[link] = np.inf if is_fenced else parted / max(shared, 1)
    return shares


def evidence_of(cloud: Cloud, supports: Ints, patches: Ints, witnesses: Sequence[Witness]) -> Evidence:
    """`supports` say how firmly each surfel was fused. Surfels of no patch count for nothing."""
    sums, lows, highs = _summed(cloud, supports, patches)
    votes, columns = _votes(patches, witnesses)
    descriptors, sums[:, STUDIED] = descriptors_of(patches, witnesses)
    sample = np.flatnonzero(patches >= 0)[::_NEAR_STEP]
    near = sample[pairs_within(cloud.points[sample], _NEAR_M, most=24)].astype(np.int32)
    pairs, contacts = _crossings(cloud, near, patches)
    pairs = np.concatenate([pairs, _masked_together(votes, columns, sums[:, COUNT], lows, highs)])
    contacts = np.pad(contacts, ((0, len(pairs) - len(contacts)), (0, 0)))
    return Evidence(sums, lows, highs, descriptors, votes, *_by_pair(pairs, contacts), columns)


def _masked_together(votes: sparse.csr_array, columns: Columns, sizes: Floats, lows: Floats, highs: Floats) -> Ints:
    """Pairs each patch that lies in a mask of the recording's with that mask's largest, across a hidden part."""
    supplied = votes[:, columns.origins >= Origin.SUPPLIED].tocoo()
    if not supplied.nnz:
        return np.zeros((0, 2), int)
    a, b = supplied.row, supplied.argmax(0)[supplied.col]
    is_near = np.maximum(lows[a] - highs[b], lows[b] - highs[a]).max(1) < _HIDDEN_M
    return np.column_stack([a, b])[is_near & (supplied.data > sizes[a] / 3)]


@compiled
def _summed(cloud: Cloud, supports: Ints, patches: Ints) -> tuple[Floats, Floats, Floats]:
    count = patches.max() + 1
    sums, lows, highs = np.zeros((count, MOST_SIZE + 1)), np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    for i, row in enumerate(patches):
        if row < 0:
            continue
        sums[row, COUNT] += 1
        sums[row, UP] += cloud.normals[i, 2] > 0.85
        sums[row, FIRMNESS] += supports[i]
        for axis in range(3):
            x = np.float64(cloud.points[i, axis])
            sums[row, POINT + axis] += x
            sums[row, NORMAL + axis] += cloud.normals[i, axis]
            sums[row, COLOR + axis] += cloud.colors[i, axis]
            lows[row, axis], highs[row, axis] = min(lows[row, axis], x), max(highs[row, axis], x)
            for other in range(3):
                sums[row, SQUARES + 3 * axis + other] += x * cloud.points[i, other]
    return sums, lows, highs


@compiled
def _crossings(cloud: Cloud, near: Ints, patches: Ints) -> tuple[Ints, Floats]:
    count, room = 0, len(cloud.links) + len(near)
    pairs, values = np.empty((room, 2), np.int64), np.empty((room, COLOR_STEP + 1), np.float32)
    for touching, links in ((True, cloud.links), (False, near)):
        for link in range(len(links)):
            i, j = links[link, 0], links[link, 1]
            if patches[i] == patches[j] or min(patches[i], patches[j]) < 0:
                continue
            pairs[count, 0], pairs[count, 1], values[count] = patches[i], patches[j], 0
            if touching:
                angle, row = bend(cloud, i, j), values[count]
                row[LINKS], row[CONCAVE], row[CONVEX] = 1, angle < _CREASE, angle > _EDGE
                row[COLOR_STEP] = np.sqrt(gap2(cloud.colors, i, cloud.colors, j))
            count += 1
    return pairs[:count], values[:count]


@compiled
def _by_pair(pairs: Ints, values: Floats) -> tuple[Ints, Floats]:
    """Sums the rows of each pair, whichever way round it is given, and drops pairs of a row with itself."""
    order, bounds = sorted_by(np.where(pairs[:, 0] == pairs[:, 1], -1, np.minimum(pairs[:, 0], pairs[:, 1])))
    slots = np.full(pairs.max() + 1 if len(pairs) else 0, -1)
    distinct, sums, count = np.empty((len(order), 2), np.int64), np.zeros((len(order), values.shape[1]), np.float32), 0
    for low in range(len(bounds) - 1):
        first = count
        for n in order[bounds[low] : bounds[low + 1]]:
            high = pairs[n, 0] + pairs[n, 1] - low
            if slots[high] < first:
                slots[high], distinct[count, 0], distinct[count, 1] = count, low, high
                count += 1
            for column in range(values.shape[1]):
                sums[slots[high], column] += values[n, column]
    return distinct[:count].copy(), sums[:count].copy()


def _tally(rows: Ints, columns: Ints, weights: Floats | None, width: int) -> tuple[Ints, Floats]:
    """The rows from 0 up that occur, and a table of their summed weights by column."""
    occurs = np.bincount(rows + 1, minlength=1) > 0
    occurs[0] = True
    dense = np.cumsum(occurs) - 1
    table = np.bincount(dense[rows + 1] * width + columns, weights, (dense[-1] + 1) * width)
    return np.flatnonzero(occurs[1:]), table.reshape(-1, width)[1:].astype(np.float32)


def _votes(patches: Ints, witnesses: Sequence[Witness]) -> tuple[sparse.csr_array, Columns]:
    entries, described = [np.zeros((3, 0), int)], list[tuple[int, int, float]]()
    for view, (sight, study) in enumerate(witnesses):
        rows, table = _tally(patches[sight.indices], study.atoms_at(sight.places), None, len(study.members))
        counts = np.column_stack([table.sum(1), table @ study.members.astype(np.float32)]).astype(int)
        own, columns = counts.nonzero()
        entries.append(np.stack([counts[own, columns], rows[own], columns + len(described)]))
        described += [(view, SEEN, float(sight.qualities.mean())), *((view, *mask[:2]) for mask in study.masks)]
    counts, rows, columns = np.concatenate(entries, 1)
    votes = sparse.csr_array((counts.astype(np.float32), (rows, columns)), (patches.max() + 1, len(described)))
    views, origins, qualities = np.array(described).reshape(-1, 3).T.copy()
    return votes, Columns(views.astype(int), origins.astype(int), qualities, votes.sum(0).astype(float))


def descriptors_of(patches: Ints, witnesses: Sequence[Witness]) -> tuple[Floats, Floats]:
    """For each label from 0 up, the weighted sum of the descriptors that its surfels show in, and of the weights."""
    grids = [(sight, study.descriptors) for sight, study in witnesses if study.descriptors is not None]
    count, width = patches.max() + 1, grids[0][1].shape[-1] if grids else 0
    sums, totals = np.zeros((count, width), np.float32), np.zeros(count)
    for sight, grid in grids:
        columns, lines = (sight.places * grid.shape[1::-1]).astype(int).T
        cells = lines * grid.shape[1] + columns
        rows, table = _tally(patches[sight.indices], cells, sight.qualities**2, grid.size // width)
        sums[rows] += sparse.csr_array(table) @ grid.reshape(-1, width)
        totals[rows] += table.sum(1)
    return sums, totals
