"""Chooses each object's few relations. They depend only on the objects within its reach."""

from collections.abc import Callable, Iterator

import numpy as np

from scenekb.clustering.overlaps import overlap_batches
from scenekb.errors import TooLarge
from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.relations import degrees
from scenekb.ingest.relations.degrees import HOLDS, Pairs
from scenekb.ingest.relations.footprints import Footprints
from scenekb.ingest.relations.forms import form_of, is_building
from scenekb.scene.graph import Edge, EdgeType
from scenekb.scene.objects import SceneObject

MAX_ABOVE = MAX_UNDER = 2
MAX_BESIDE = 4
MAX_MEAN_NEIGHBOURS = 2000

Parted = Callable[[list[SceneObject], list[SceneObject]], Bools]  # whether a wall stands between each pair


def relate(subjects: list[SceneObject], things: list[SceneObject], parted: Parted | None = None) -> Iterator[Edge]:
    """The edges that leave `subjects`. `things`, sorted by id, hold the subjects and all within their reach."""
    subjects = [thing for thing in subjects if not is_building(thing.label)]
    if not subjects:
        return
    ids = [thing.id for thing in things]
    row_of = {thing_id: row for row, thing_id in enumerate(ids)}
    rows = np.array([row_of[thing.id] for thing in subjects])
    boxes = np.array([thing.box.min + thing.box.max for thing in things], float).reshape(-1, 2, 3)
    forms = np.array([form_of(thing.label) for thing in things], np.int8)
    building = np.array([is_building(thing.label) for thing in things])
    footprints = Footprints(things, boxes)
    for found in _candidates(subjects, boxes[rows], boxes):
        a, b = rows[found[:, 0]], found[:, 1]
        a, b = a[a != b], b[a != b]
        pairs = Pairs.of_boxes(boxes[a], boxes[b], forms[a], forms[b])
        footprints.refine(pairs, a, b)
        beside = degrees.beside(pairs) > HOLDS
        if parted:
            beside[beside] = ~parted([things[i] for i in a[beside].tolist()], [things[j] for j in b[beside].tolist()])
        for relation, chosen in _choose(pairs, a, b, building[b], beside):
            yield from (
                Edge(ids[i], relation, ids[j]) for i, j in zip(a[chosen].tolist(), b[chosen].tolist(), strict=True)
            )


def _candidates(subjects: list[SceneObject], subject_boxes: Floats, boxes: Floats) -> Iterator[Ints]:
    across_m = degrees.reach_m(subject_boxes)
    reach_m = np.column_stack([across_m, across_m, np.full_like(across_m, degrees.MAX_GAP_UP_M)]) + 0.01
    pair_count = 0
    for found in overlap_batches(subject_boxes + np.stack([-reach_m, reach_m], 1), boxes):
        pair_count += len(found)
        last = found[-1, 0]  # every subject finds at least itself
        if pair_count > MAX_MEAN_NEIGHBOURS * (last + 1) + 20 * len(boxes):
            raise TooLarge(
                f"objects such as {subjects[last].id!r} each have over {MAX_MEAN_NEIGHBOURS} others within reach. "
                "Check that the boxes are in metres and in the map's frame."
            )
        yield found


def _choose(pairs: Pairs, a: Ints, b: Ints, b_is_building: Bools, beside: Bools) -> Iterator[tuple[EdgeType, Ints]]:
    on, inside = degrees.on(pairs), degrees.inside(pairs)
    holders = _best(a, b, np.maximum(on, inside) > HOLDS, degrees.misfit_m(pairs), 1)
    yield "ON", holders[on[holders] >= inside[holders]]
    yield "IN", holders[on[holders] < inside[holders]]
    mounts = _best(a, b, degrees.mounted(pairs) & ~np.isin(a, a[holders]), pairs.gap_m, 1)
    beside[mounts] = False
    yield "ON", mounts
    # Everything is above the floor and under the ceiling.
    yield "ABOVE", _best(a, b, (degrees.above(pairs) > HOLDS) & ~b_is_building, pairs.rise_m, MAX_ABOVE)
    yield "UNDER", _best(a, b, (degrees.under(pairs) > HOLDS) & ~b_is_building, pairs.swapped.rise_m, MAX_UNDER)
    yield "BESIDE", _best(a, b, beside, pairs.gap_m + np.abs(pairs.lift_m) / 2, MAX_BESIDE)


def _best(a: Ints, b: Ints, eligible: Bools, cost: Floats, count: int) -> Ints:
    """The rows of each subject's cheapest few. Ties go by id, never by the order of the search."""
    rows = np.flatnonzero(eligible)
    rows = rows[np.lexsort((b[rows], cost[rows].round(9), a[rows]))]
    return rows[np.arange(len(rows)) - np.searchsorted(a[rows], a[rows]) < count]
