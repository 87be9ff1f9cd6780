"""Cuts the surfaces near recent keyframes into bodies afresh, and hands each body the piece that it continues."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Ints
from scenekb.ingest.objects.assembly import assemble
from scenekb.ingest.objects.bodies import Body, labels_of
from scenekb.ingest.objects.cloud import TOUCH_M, cloud_of, members_of, thinned
from scenekb.ingest.objects.observing import Batch
from scenekb.ingest.objects.patches import patches_of
from scenekb.ingest.objects.pieces import STRUCTURE, Piece, Shape
from scenekb.ingest.objects.shapes import footprint_of, iou, trimmed
from scenekb.ingest.objects.support import is_supported, stands_alone, told_apart
from scenekb.ingest.objects.surfels import Surfels, Tile, chosen_from, joined, tile_key, tiles_around, tiles_between
from scenekb.ingest.objects.workspace import Workspace

_SAMPLE = 100
_STEADY_IOU = 0.7
_MUCH = 0.25  # of a piece's surfels


@dataclass
class Recut:
    shaped: list[int] = field(default_factory=list)
    unsteady: set[int] = field(default_factory=set)  # of those, the ones that are new or still growing
    gone: list["Gone"] = field(default_factory=list)
    ended: list[tuple[Piece, int | None]] = field(default_factory=list)  # each with the piece that took it over


class Gone(NamedTuple):
    piece: Piece
    noticed_ns: int
    deployment: str


class _Window:
    """The tiles to be cut afresh. A piece that reaches out of them, or is as it was, is frozen and stays."""

    def __init__(self, work: Workspace, fused: set[Tile], touched: set[int]) -> None:
        reach = fused.union(*(tiles_around(work.pieces[number].shape.box) for number in touched))
        # What lies above and below tells a wall from a wardrobe, and a floor from a table.
        inside = {(x, y, z + step) for x, y, z in reach for step in range(-2, 3)}
        self.columns = {(x, y) for x, y, _ in inside}
        self.tiles = [tile for tile in sorted(inside) if len(work.tiles[tile])]
        self.sizes = [len(work.tiles[tile]) for tile in self.tiles]
        self.surfels = joined(work.tiles[tile] for tile in self.tiles)
        self.is_fused = np.repeat([tile in fused for tile in self.tiles], self.sizes)
        self.before = self.surfels["owner"].copy()
        numbers, counts = np.unique(self.before[self.before > 0], return_counts=True)
        self.counts = dict(zip(numbers.tolist(), counts.tolist(), strict=True))
        self.present = list(filter(work.pieces.get, self.counts))
        self.before[(self.before > 0) & ~np.isin(self.before, self.present)] = 0
        unowned = chosen_from(self.surfels, self.before == 0)
        self.frozen = [
            piece.number
            for piece in map(work.pieces.__getitem__, self.present)
            if not inside.issuperset(tiles_around(piece.shape.box))
            or _is_as_it_was(piece, self.counts[piece.number], unowned)
        ]
        self.is_frozen = np.isin(self.before, self.frozen)

    def cuts_off(self, body: Body) -> bool:
        around = tiles_between(np.array(body.low) - TOUCH_M, np.array(body.high) + TOUCH_M)
        return any((x, y) not in self.columns for x, y, _ in around)


def _is_as_it_was(piece: Piece, count: int, unowned: Surfels) -> bool:
    """A finished piece is cut again only if it has lost or gained much. Cutting clutter twice never gives the same."""
    if not piece.finished_at or count < (1 - _MUCH) * piece.shape.size:
        return False
    points = unowned["point"][unowned["born"] > piece.finished_at]
    low, high = piece.shape.box.grown(_MUCH * max(piece.shape.box.size) / 2)  # where the rest of it would be
    return bool(np.count_nonzero(((points > low) & (points < high)).all(1)) < _MUCH * piece.shape.size)


def track(work: Workspace, batch: Batch) -> Recut:
    gone = _take_away(work, batch)
    cut = recut(work, batch.fused, set(filter(work.pieces.get, batch.touched))) if batch.fused else Recut()
    cut.gone = gone
    cut.ended += [(piece, None) for piece, _, _ in gone]
    return cut


def _take_away(work: Workspace, batch: Batch) -> list[Gone]:
    """Removes what was seen to be gone, hidden sides and all. An object goes with its largest piece."""
    gone = []
    for number, noticed in sorted(batch.refuted.items()):
        if not (piece := work.pieces.get(number)) or not piece.doubt:
            continue
        if piece.doubt < 1 and len(work.tiles.owned_by(number, piece.shape.box)) > 0.45 * piece.shape.size:
            continue
        group = work.pieces_of(piece.object_id) if piece.object_id else [piece]
        for part in group if piece is group[0] else [piece]:
            for tile in tiles_around(part.shape.box.grown(0.5)):
                if (own := work.tiles[tile]["owner"] == part.number).any():
                    work.tiles[tile] = chosen_from(work.tiles[tile], ~own)
                    if part.object_id:
                        work.state.put_record("tile_cleared", tile_key(tile), batch.last_keyframe)
            work.pieces.drop(part.number)
            gone.append(Gone(part, *noticed))
    return gone


def recut(work: Workspace, fused: set[Tile], touched: set[int]) -> Recut:
    """`fused` are the tiles, and `touched` the pieces, that keyframes have changed since the last time."""
    window, result = _Window(work, fused, touched), Recut()
    owners = window.before
    if window.tiles:
        bodies, owners = _cut(work, window)
        for number, members in _continue_pieces(work, window, bodies, result).items():
            owners[members] = number
        for tile, part in zip(window.tiles, np.split(owners, np.cumsum(window.sizes)[:-1]), strict=True):
            if ((surfels := work.tiles[tile])["owner"] != part).any():
                surfels["owner"] = part
                work.tiles[tile] = surfels
    for number in sorted(touched.union(window.present).difference(window.frozen, result.shaped)):
        heirs = np.bincount(owners[window.before == number].clip(0), minlength=1)
        result.ended.append((work.pieces[number], int(heirs.argmax()) or None))
        work.pieces.drop(number)
    return result


def _cut(work: Workspace, window: _Window) -> tuple[dict[Body, Ints], Ints]:
    """The bodies that are to be pieces, each with its surfels, and the owners of all other surfels."""
    cloud, sightings = cloud_of(window.surfels), work.sightings.of(window.tiles)
    patches = patches_of(cloud, sightings)
    bodies = assemble(cloud, patches, sightings)
    owners = np.where(window.is_frozen, window.before, np.where(patches.is_structure, STRUCTURE, 0))
    kept = {}
    for body, members in zip(bodies, members_of(labels_of(bodies, patches)), strict=True):
        free = members[~window.is_frozen[members]]
        before = window.before[free]
        if 2 * np.count_nonzero(before == STRUCTURE) > len(free) and window.cuts_off(body):
            owners[free] = STRUCTURE  # too little of it is in the window to judge
        elif 2 * len(free) > len(members) and (window.is_fused[free].any() or before.max() > 0):
            kept[body] = free
    return kept, owners


def _continue_pieces(work: Workspace, window: _Window, bodies: dict[Body, Ints], result: Recut) -> dict[int, Ints]:
    numbers = _inherit(bodies, window.before, window.counts)
    for body, members in bodies.items():
        shape = _shape_of(body, chosen_from(window.surfels, members))
        piece = work.pieces[numbers[body]] if body in numbers else work.pieces.new(shape)
        if body not in numbers or iou(piece.shape.box, shape.box) < _STEADY_IOU:
            result.unsteady.add(piece.number)
        else:
            shape.born = min(shape.born, piece.shape.born)
        piece.shape, piece.finished_at, numbers[body] = shape, 0, piece.number
        result.shaped.append(piece.number)
    for body in bodies:
        near = sorted((other for other in body.contacts if other in bodies), key=lambda o: -body.contacts[o].links)
        shape = work.pieces[numbers[body]].shape
        shape.touching = [numbers[other] for other in near]
        shape.apart = sorted(numbers[other] for other in near if told_apart(body, other))
    return {numbers[body]: members for body, members in bodies.items()}


def _inherit(bodies: dict[Body, Ints], before: Ints, had: dict[int, int]) -> dict[Body, int]:
    """Each earlier piece goes to the body that has most of its surfels, the largest overlaps first."""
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


def _shape_of(body: Body, surfels: Surfels) -> Shape:
    points, count = np.ascontiguousarray(surfels["point"]), len(surfels)
    inner, box = trimmed(points)
    chosen = np.concatenate([thinned(np.arange(count), _SAMPLE), points.argmin(0), points.argmax(0)])
    return Shape(
        box=box,
        footprint_xy=footprint_of(inner[:, :2]),
        size=count,
        sample=np.column_stack([points[chosen].clip(*np.array(box, np.float32)), surfels["normal"][chosen]]),
        color=body.color,
        born=int(np.sort(surfels["born"])[count // 2]),
        is_glimpse=bool(np.count_nonzero(surfels["support"] > 1) < 0.3 * count),
        floor_z=body.floor_z,
        kind=body.kind,
        is_supported=is_supported(body),
        stands_alone=stands_alone(body),
        name=body.name,
        hints=[body.hint] if body.hint else [],
        touching=[],
        apart=[],
    )
