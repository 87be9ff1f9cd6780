"""Cuts the surfaces near recent keyframes into bodies afresh, and hands each body the piece that it continues."""

from dataclasses import dataclass, field

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.assembly import assemble, is_supported, is_thing, stands_alone, told_apart
from scenekb.ingest.objects.bodies import Body, labels_of
from scenekb.ingest.objects.cloud import TOUCH_M, Cloud, cloud_of, members_of, thinned
from scenekb.ingest.objects.patches import patches_of
from scenekb.ingest.objects.pieces import STRUCTURE, Piece, Pieces, Shape
from scenekb.ingest.objects.shapes import footprint_of, iou, trimmed
from scenekb.ingest.objects.sightings import Sightings
from scenekb.ingest.objects.surfels import Tile, joined, tiles_around, tiles_between
from scenekb.ingest.objects.workspace import Workspace

_SAMPLE = 100
_STEADY_IOU = 0.7


@dataclass
class Recut:
    shaped: list[int] = field(default_factory=list)
    unsteady: set[int] = field(default_factory=set)  # of those, the ones that are new or still growing
    ended: list[tuple[Piece, int | None]] = field(default_factory=list)  # each with the piece that took it over


def recut(work: Workspace, fused: set[Tile], touched: set[int]) -> Recut:
    """`fused` are the tiles, and `touched` the pieces, that keyframes have changed since the last time."""
    tiles, pieces, sightings = work.tiles, work.pieces, work.sightings
    reach = fused.union(*(tiles_around(pieces[number].shape.box) for number in touched))
    # What lies above and below tells a wall from a wardrobe, and a floor from a table.
    window = sorted({(x, y, z + step) for x, y, z in reach for step in range(-2, 3)})
    in_window = set(window)
    surfels = joined(tiles[tile] for tile in window)
    before = surfels["owner"].copy()
    present = [number for number in np.unique(before[before > 0]).tolist() if pieces.get(number)]
    before[(before > 0) & ~np.isin(before, present)] = 0
    frozen = [number for number in present if not in_window.issuperset(tiles_around(pieces[number].shape.box))]
    owners, result = before, Recut()
    if len(surfels):
        sizes = [len(tiles[tile]) for tile in window]
        in_fused = np.repeat([tile in fused for tile in window], sizes)
        owners = _assign(cloud_of(surfels), before, frozen, in_fused, window, pieces, sightings, result)
        for tile, part in zip(window, np.split(owners, np.cumsum(sizes)[:-1]), strict=True):
            if (tiles[tile]["owner"] != part).any():
                tiles[tile]["owner"] = part
                tiles[tile] = tiles[tile]
    for number in sorted(touched.union(present).difference(frozen, result.shaped)):
        heirs = np.bincount(owners[before == number].clip(0), minlength=1)
        result.ended.append((pieces[number], int(heirs.argmax()) or None))
        pieces.drop(number)
    return result


def _assign(
    cloud: Cloud,
    before: Ints,
    frozen: list[int],
    in_fused: Bools,
    window: list[Tile],
    pieces: Pieces,
    sightings: Sightings,
    result: Recut,
) -> Ints:
    nearby = sightings.of(window)
    patches = patches_of(cloud, nearby)
    bodies = [body for body in assemble(cloud, patches, nearby) if is_thing(body)]
    labels, is_frozen = labels_of(bodies, patches), np.isin(before, frozen)
    columns = {(x, y) for x, y, _ in window}
    owners = np.where(is_frozen, before, np.where(patches.is_structure, STRUCTURE, 0))
    kept: dict[Body, Ints] = {}
    for body, members in zip(bodies, members_of(labels), strict=True):
        was_structure = 2 * np.count_nonzero(before[members] == STRUCTURE) > len(members)
        if was_structure and not columns.issuperset(_columns_around(body)):
            owners[members] = STRUCTURE  # too little of it is in the window to judge
        elif 2 * np.count_nonzero(is_frozen[members]) < len(members) and (
            in_fused[members].any() or (before[members] > 0).any()
        ):
            kept[body] = members[~is_frozen[members]]
    numbers = _inherit(kept, before)
    for body, members in kept.items():
        shape = _shape_of(body, cloud.points[members], cloud.normals[members])
        piece = pieces[numbers[body]] if body in numbers else pieces.new(shape)
        if body not in numbers or iou(piece.shape.box, shape.box) < _STEADY_IOU:
            result.unsteady.add(piece.number)
        piece.shape, numbers[body], owners[members] = shape, piece.number, piece.number
        result.shaped.append(piece.number)
    for body in kept:
        shape, near = pieces[numbers[body]].shape, [other for other in body.contacts if other in kept]
        near.sort(key=lambda other: -body.contacts[other].links)
        shape.touching = {numbers[other]: body.contacts[other].links for other in near}
        shape.apart = sorted(numbers[other] for other in near if told_apart(body, other))
    return owners


def _columns_around(body: Body) -> set[tuple[int, int]]:
    low, high = np.array(body.low) - TOUCH_M, np.array(body.high) + TOUCH_M
    return {(x, y) for x, y, _ in tiles_between(low, high)}


def _inherit(bodies: dict[Body, Ints], before: Ints) -> dict[Body, int]:
    """Each earlier piece goes to the body that has most of its surfels, the largest overlaps first."""
    had = np.bincount(before.clip(0))
    claims = []
    for index, members in enumerate(bodies.values()):
        numbers, counts = np.unique(before[members], return_counts=True)
        claims += [(-c, n, index) for n, c in zip(numbers.tolist(), counts.tolist(), strict=True) if n > 0]
    listed, heirs, taken = list(bodies), dict[Body, int](), set[int]()
    for overlap, number, index in sorted(claims):
        if listed[index] not in heirs and number not in taken and -overlap > 0.3 * had[number]:
            heirs[listed[index]] = number
            taken.add(number)
    return heirs


def _shape_of(body: Body, points: Floats, normals: Floats) -> Shape:
    inner, box = trimmed(points)
    chosen = np.concatenate([thinned(np.arange(len(points)), _SAMPLE), points.argmin(0), points.argmax(0)])
    return Shape(
        box=box,
        footprint_xy=footprint_of(inner[:, :2]),
        size=len(points),
        sample=np.column_stack([points[chosen].clip(*np.array(box, np.float32)), normals[chosen]]),
        floor_z=body.floor_z,
        kind=body.kind,
        is_supported=is_supported(body),
        stands_alone=stands_alone(body),
        name=body.name,
        hints=[body.hint] if body.hint else body.votes.labels(),
        touching={},
        apart=[],
    )
