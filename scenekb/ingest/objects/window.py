"""The surfels that are grouped together at one checkpoint."""

from collections.abc import Collection

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.surfaces.surfels import Tile, joined, tiles_around
from scenekb.ingest.tuning import IDENTITY


class Window:
    """The tiles that are due, the rest of the bodies in them, and what lies above and below."""

    def __init__(self, work: Workspace, due: Collection[Tile]) -> None:
        self._work = work
        touched = _bodies_among(work, joined(work.tiles[tile] for tile in due)["owner"])
        reach = set(due).union(*(tiles_around(body.shape.box) for body in touched))
        # The ground, and how far up a surface goes, tell a floor from a table and a wall from a wardrobe.
        self.inside = {(x, y, z + step) for x, y, z in reach for step in range(-2, 3)}
        self.tiles = [tile for tile in sorted(self.inside) if len(work.tiles[tile])]
        self._sizes = [len(work.tiles[tile]) for tile in self.tiles]
        self.surfels = joined(work.tiles[tile] for tile in self.tiles)
        self.is_due: Bools = np.repeat(np.array([tile in due for tile in self.tiles], bool), self._sizes)
        self.bodies = _bodies_among(work, self.surfels["owner"])
        owners = self.surfels["owner"]
        owners[(owners > 0) & ~np.isin(owners, [body.number for body in self.bodies])] = 0
        self.owners: Ints = owners.copy()  # as they were before this grouping

    def held(self, studied: Floats) -> list[Body]:
        """The bodies that are not to be grouped afresh. Breaking one up takes more evidence than forming it did."""
        index = np.searchsorted([body.number for body in self.bodies], self.owners[self.owners > 0])
        counts, totals = np.bincount(index).tolist(), np.bincount(index, studied[self.owners > 0]).tolist()
        return [
            body
            for body, count, total in zip(self.bodies, counts, totals, strict=True)
            if self._is_held(body, count, total)
        ]

    def _is_held(self, body: Body, count: int, studied: float) -> bool:
        if self._work.is_pinned(body) or not self.inside.issuperset(tiles_around(body.shape.box)):
            return True
        if body.finished_with is None or count < (1 - IDENTITY.lost_share) * body.shape.size:
            return False
        return studied <= IDENTITY.more_evidence * body.finished_with

    def write(self, owners: Ints, segments: Ints) -> None:
        self.surfels["owner"], self.surfels["segment"] = owners, segments
        ends = np.cumsum(self._sizes)[:-1]
        for tile, own, cut in zip(self.tiles, np.split(owners, ends), np.split(segments, ends), strict=True):
            surfels = self._work.tiles[tile]
            if (surfels["owner"] != own).any() or (surfels["segment"] != cut).any():
                surfels["owner"], surfels["segment"] = own, cut
                self._work.tiles[tile] = surfels


def _bodies_among(work: Workspace, owners: Ints) -> list[Body]:
    return list(filter(None, map(work.bodies.get, np.unique(owners[owners > 0]).tolist())))
