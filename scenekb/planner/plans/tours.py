"""A short order in which to visit things."""

from itertools import combinations

import numpy as np

from scenekb.geometry.box import Box, Point
from scenekb.queries.answers import Match

_OTHER_ROOM_M = 3.0  # straight lines know nothing of doors


def short_order(things: list[Match], start: Point | None) -> list[Match]:
    """Nearest first, then with every crossing undone (2-opt)."""
    points = np.array([Box(thing.box.min, thing.box.max).center for thing in things]).reshape(-1, 3)
    rooms = np.array([thing.room.id if thing.room else "" for thing in things])
    # The last row and column stand for both the start and the end, which costs nothing to reach.
    lengths_m = np.zeros((len(things) + 1,) * 2)
    lengths_m[:-1, :-1] = np.linalg.norm(points[:, None] - points, axis=2) + _OTHER_ROOM_M * (rooms[:, None] != rooms)
    lengths_m[-1, :-1] = np.linalg.norm(points - start, axis=1) if start else 0
    tour, left = [-1], set(range(len(things)))
    while left:
        tour.append(min(left, key=lambda row: (lengths_m[tour[-1], row], row)))
        left.remove(tour[-1])
    tour.append(-1)
    is_shorter = True
    while is_shorter:
        is_shorter = False
        for i, j in combinations(range(1, len(tour) - 1), 2):
            before, first, last, after = tour[i - 1], tour[i], tour[j], tour[j + 1]
            gain_m = (
                lengths_m[before, first] + lengths_m[last, after] - lengths_m[before, last] - lengths_m[first, after]
            )
            if gain_m > 1e-9:
                tour[i : j + 1], is_shorter = tour[i : j + 1][::-1], True
    return [things[row] for row in tour[1:-1]]
