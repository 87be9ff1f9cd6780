"""The rules by which patches become whole, single things."""

import math

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Ints
from scenekb.ingest.objects.bodies import Body, Contact, bodies_of, join, labels_of
from scenekb.ingest.objects.boxes import names_of, numbers_in, votes_of
from scenekb.ingest.objects.cloud import Cloud
from scenekb.ingest.objects.patches import Kind, Patches
from scenekb.ingest.objects.scraps import is_seam, without_scraps
from scenekb.ingest.objects.shelving import with_shelving
from scenekb.ingest.objects.sightings import Sighting
from scenekb.ingest.objects.support import (
    area_m2,
    color_gap,
    is_afloat,
    rests_on,
    shared_area_m2,
    stacked,
    stands_alone,
    told_apart,
)

_NEAR_M, _NEAR_BELOW_M = 0.14, 0.3
_FRAGMENT = 40  # surfels
_BACKREST_WIDTH_M = {"chair": 0.0, "toilet": 0.0, "couch": 0.7, "bench": 0.7, "bed": 0.8}
_WIDEST_M = {"chair": 1.1, "toilet": 0.9, "couch": 4.0, "bed": 2.8, "bench": 2.5, "dining table": 4.0, "tv": 1.9}


def assemble(cloud: Cloud, patches: Patches, sightings: list[Sighting]) -> list[Body]:
    bodies = bodies_of(cloud, patches, votes_of(cloud, patches.labels, sightings))
    outlined = [body for body in bodies if body.kind is Kind.OUTLINED]
    bodies = join([body for body in bodies if body.kind is not Kind.OUTLINED], _convex)
    _introduce_near(cloud, labels_of(bodies, patches), bodies)
    bodies = join(bodies, _detected_together)
    bodies = join(bodies, _same_row)
    bodies = join(with_shelving(bodies), _attached)
    bodies = without_scraps(outlined + join(bodies, _held_up))
    for body, name in zip(bodies, names_of([body.votes for body in bodies]), strict=True):
        body.hint = body.hint or name
    return bodies


def _both_solid(a: Body, b: Body) -> bool:
    return a.kind is b.kind is Kind.SOLID


def _votes_apart(a: Body, b: Body) -> int:
    (_, a_outside, a_subject), (_, b_outside, b_subject) = a.votes.bits, b.votes.bits
    return (a_subject & b_outside | b_subject & a_outside).bit_count()


def _convex(large: Body, small: Body, contact: Contact) -> float:
    """One solid has no inward crease across it. Round an outer edge its colour may change; along a side it may not."""
    if not _both_solid(large, small):
        return 0
    concave, convex = contact.concave / contact.links, contact.convex / contact.links
    breadth = contact.links / (2 * math.sqrt(small.size))
    score = 0.42 - concave - color_gap(large, small) * (1 / 50 - convex / 70) - 0.3 * max(0, 1 - breadth)
    if score <= 0 or stacked(large, small, contact) or _votes_apart(large, small) > 1:
        return 0
    return score * min(breadth, 3)


def _introduce_near(cloud: Cloud, labels: Ints, bodies: list[Body]) -> None:
    """Depth misses thin and dark parts, so the parts of one thing need not touch."""
    chosen = np.flatnonzero(labels >= 0)
    cells = np.floor(cloud.points[chosen] / (_NEAR_M / 2)).astype(np.int64) % 1024
    chosen = chosen[np.unique(cells @ (1, 1 << 10, 1 << 20) + (labels[chosen] << 30), return_index=True)[1]]
    # Heights count for less: what joins a seat to its foot is the thinnest part of all, and lies in shadow.
    tree = KDTree(cloud.points[chosen] * (1, 1, _NEAR_M / _NEAR_BELOW_M))
    pairs = np.sort(labels[chosen][tree.query_pairs(_NEAR_M, output_type="ndarray")])
    for code in np.unique(pairs[pairs[:, 0] != pairs[:, 1]] @ (len(bodies), 1)).tolist():
        a, b = bodies[code // len(bodies)], bodies[code % len(bodies)]
        if b not in a.contacts:
            a.contacts[b] = b.contacts[a] = Contact()


def _detected_together(large: Body, small: Body, contact: Contact) -> float:
    """Boxes that hold both, and that the two fill, against boxes that have one as their subject and omit the other."""
    shared = large.votes.bits[0] & small.votes.bits[0]
    if not shared or not {large.kind, small.kind} <= {Kind.SOLID, Kind.LYING, Kind.HANGING}:
        return 0
    width_m = max(max(large.high[i], small.high[i]) - min(large.low[i], small.low[i]) for i in (0, 1))
    if large.kind is not small.kind and (large.tops or small.tops) and width_m > 0.5:
        return 0  # a magazine lies inside its table's box
    sticks_out = max(max(large.low[i] - small.low[i], small.high[i] - large.high[i]) for i in (0, 1)) > 0.12
    loads = [thing for thing, holder in ((large, small), (small, large)) if rests_on(thing, holder, contact)]
    union, support = large.votes + small.votes, 0.0
    for box in numbers_in(shared):
        region, fit = union.boxes.regions[box], union.fit(box)
        if fit < 0.4 or width_m > _WIDEST_M.get(region.label or "", 1.0):
            continue
        if sticks_out and fit < large.votes.fit(box) + 0.03:
            continue  # the box is explained without it, so it is something that shows behind
        if all(_is_backrest(load, region.label) for load in loads):
            support += region.score * fit
    return support - 0.6 * _votes_apart(large, small) - 0.3 - color_gap(large, small) / 100


def _is_backrest(body: Body, whole: str | None) -> bool:
    """As against a coat left on a chair, or a pillow on a bed."""
    return whole in _BACKREST_WIDTH_M and body.extent[2] > 0.25 and max(body.extent[:2]) > _BACKREST_WIDTH_M[whole]


def _same_row(large: Body, small: Body, contact: Contact) -> float:
    if not large.kind is small.kind is Kind.CROWD:
        return 0
    shared_m = min(large.high[2], small.high[2]) - max(large.low[2], small.low[2])
    return shared_m / max(large.extent[2], small.extent[2]) - 0.55


def _held_up(large: Body, small: Body, contact: Contact) -> float:
    """Nothing floats. A top takes the legs or the stand under it, whose joints a camera never sees."""
    upper, lower = (large, small) if large.high[2] > small.high[2] else (small, large)
    if not _both_solid(upper, lower) or is_seam(lower) or told_apart(upper, lower) or stacked(upper, lower, contact):
        return 0
    inside = shared_area_m2(upper, lower) / area_m2(lower)
    is_leg = min(lower.extent[:2]) < 0.16 and lower.extent[2] > 0.15 and lower.size < upper.size
    if is_leg and inside > 0.6 and any(-0.03 < z - lower.high[2] < _NEAR_BELOW_M for z, _ in upper.tops):
        return 1 - color_gap(upper, lower) / 20 + is_afloat(upper) / 2
    if not is_afloat(upper) or not -0.1 < upper.low[2] - lower.high[2] < _NEAR_BELOW_M or lower.extent[2] < 0.1:
        return 0
    covered = shared_area_m2(upper, lower) / area_m2(upper)
    return min(inside - 0.6, covered - (0.3 if upper.tops and not is_leg else 0)) / 2


def _attached(large: Body, small: Body, contact: Contact) -> float:
    """Legs, arms, handles and crumbs belong to what they touch most."""
    if not contact.links or not _both_solid(large, small):
        return 0
    if stacked(large, small, contact) or _votes_apart(large, small) > 1 or small.votes.bits[2]:
        return 0
    share = contact.links / sum(other.links for other in small.contacts.values())
    gap = color_gap(large, small)
    if small.size < _FRAGMENT:
        return share / (1 + gap / 10) - 0.08
    if small.low[2] - small.floor_z < 0.05 and min(small.extent) > 0.08 and large.low[2] - large.floor_z < 0.1:
        share /= 2  # both stand on the floor, so neither needs the other
    if large.hint or small.hint or (stands_alone(large) and stands_alone(small)):
        return 0
    return (share * min(1, contact.links / math.sqrt(small.size)) - 0.1 - gap / 30) / 2
