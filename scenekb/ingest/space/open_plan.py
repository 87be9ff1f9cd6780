"""Divides one space into rooms where no wall does: by names that were given, or by what stands where."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Floats
from scenekb.ingest.space.naming import Landmark, RoomNamer, room_kinds
from scenekb.ingest.space.shapes import polygons_in

_MIN_SPACE_M2 = 24.0
_MIN_PART_M2 = 6.0
_GROUP_RADIUS_M = 2.0
_MIN_EVIDENCE = 2.5
_MIN_APART_M = 3.0


class Anchor(NamedTuple):
    """A point that is known to lie in a certain room."""

    x: float
    y: float
    room: str
    label: str | None  # None leaves the naming to what is in it


class Part(NamedTuple):
    outline_m: shapely.Geometry
    label: str | None


def divide_by_anchors(space_m: shapely.Geometry, anchors: Sequence[Anchor]) -> list[Part]:
    """Each spot goes to the room of the nearest anchor."""
    anchors = list({anchor[:2]: anchor for anchor in anchors}.values())
    labels = {anchor.room: anchor.label for anchor in anchors}
    if len(labels) < 2:
        return [Part(space_m, next(iter(labels.values()), None))]
    sites = shapely.multipoints([anchor[:2] for anchor in anchors])
    cells = defaultdict(list)
    for anchor, cell in zip(
        anchors, shapely.voronoi_polygons(sites, extend_to=space_m, ordered=True).geoms, strict=True
    ):
        cells[anchor.room].append(cell)
    shares = {room: polygons_in(shapely.union_all(cells[room]) & space_m) for room in labels}
    return [Part(shapely.union_all(share), labels[room]) for room, share in shares.items() if share]


def divide_by_things(space_m: shapely.Geometry, things: Sequence[Landmark], namer: RoomNamer) -> list[Part]:
    """A large space with a kitchen at one end and sofas at the other is two rooms."""
    centers = _centers(things, namer) if space_m.area >= _MIN_SPACE_M2 else {}
    while len(centers) > 1:
        parts = divide_by_anchors(space_m, [Anchor(x, y, kind, kind) for kind, (x, y) in centers.items()])
        if min(part.outline_m.area for part in parts) >= _MIN_PART_M2:
            return parts
        centers.popitem()
    return [Part(space_m, None)]


def _centers(things: Sequence[Landmark], namer: RoomNamer) -> dict[str, Floats]:
    """Where each open-plan kind's things cluster, best attested first."""
    votes = namer.votes(things)
    groups = []
    for number, kind in enumerate(namer.kinds):
        if room_kinds()[kind].get("open_plan") and len(voters := np.flatnonzero(votes[:, number])):
            weights, xy = votes[voters, number], np.array([things[voter].position[:2] for voter in voters.tolist()])
            around = KDTree(xy).query_ball_point(xy, _GROUP_RADIUS_M, return_sorted=True)
            best = max(around, key=lambda rows: weights[rows].sum())
            evidence = namer.evidence([things[voter] for voter in voters[best]])[number]
            groups.append((-evidence, kind, np.average(xy[best], axis=0, weights=weights[best])))
    centers: dict[str, Floats] = {}
    for negated, kind, center in sorted(groups):
        if -negated >= _MIN_EVIDENCE and all(np.linalg.norm(center - xy) >= _MIN_APART_M for xy in centers.values()):
            centers[kind] = center
    return centers
