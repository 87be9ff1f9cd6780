"""The widest ways between places, found by flooding free space from all of them, roomiest cells first."""

import numpy as np

from scenekb.geometry.arrays import Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.space.grid import Cells


def widest_ways(clearance: Cells, places: Ints, min_clearance: int) -> Ints:
    """A row (a, b, clearance, x, y) for each two places whose floods meet, with the roomiest cell where they do.

    Whatever can drive from one place to another on the grid can do so over these ways.
    """
    room = np.pad(clearance, 1)
    seeds = np.ravel_multi_index(tuple(places.T + 1), room.shape)
    a, b, level, cell = _meetings(room.ravel(), room.shape[1], seeds, min_clearance).T
    _, first = np.unique(a * len(places) + b, return_index=True)
    x, y = np.unravel_index(cell[first], room.shape)
    return np.c_[a[first], b[first], level[first], x - 1, y - 1]


@compiled
def _meetings(room: Cells, stride: int, seeds: Ints, lowest: int) -> Ints:
    """Roomiest first. Each level has a queue, as a linked list through `following`."""
    owner, following = np.full(len(room), -1), np.full(len(room), -1)
    head, tail, done = np.full(256, -1), np.full(256, -1), np.zeros(len(room), np.bool_)

    def enqueue(cell: int, place: int, level: int) -> None:
        owner[cell] = place
        if head[level] < 0:
            head[level] = cell
        else:
            following[tail[level]] = cell
        tail[level] = cell

    for place in range(len(seeds)):
        enqueue(seeds[place], place, room[seeds[place]])
    met = [(0, 0, 0, 0)]  # tells numba the type
    for level in range(255, lowest - 1, -1):
        cell = head[level]
        while cell >= 0:
            done[cell], place = True, owner[cell]
            for step in (1, -1, stride, -stride, stride + 1, stride - 1, 1 - stride, -1 - stride):
                other = owner[cell + step]
                if other < 0:
                    enqueue(cell + step, place, min(level, room[cell + step]))
                elif other != place and done[cell + step]:
                    met.append((min(place, other), max(place, other), level, cell))
            cell = following[cell]
    return np.array(met)[1:]
