"""The places of one floor as arrays, for shortest paths."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from scenekb.geometry.arrays import Floats, Ints
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.grid import Tile


class Paths(NamedTuple):
    """The shortest paths from one start. A length is in cells, and infinite where no path leads."""

    lengths: Floats
    previous: Ints

    def to(self, place: int) -> list[int]:
        path = [place]
        while (before := int(self.previous[path[-1]])) != len(self.lengths):
            path.append(before)
        return path[::-1]


class Network:
    def __init__(self, rows: list[Any]) -> None:
        self.ids = [row[0] for row in rows]
        self.numbers = {place: number for number, place in enumerate(self.ids)}
        self.cells = np.array([row[1:3] for row in rows], int).reshape(-1, 2)
        links = [(a, self.numbers[b], width) for a, row in enumerate(rows) for b, width in row[3].items()]
        self._sources, self._targets, self._widths_cm = np.array(links, np.int32).reshape(-1, 3).T
        self._lengths = np.linalg.norm(self.cells[self._sources] - self.cells[self._targets], axis=1)

    @classmethod
    def of(cls, reader: MapReader, floor: str) -> "Network":
        def build() -> Network:
            records = reader.records("places").items()
            return cls([row for key, rows in records if Tile.from_key(key).floor == floor for row in rows])

        return reader.cached(("network", floor), build)

    def paths(self, start: Ints, entries: Ints, needed_cm: int) -> Paths:
        """From a cell that is joined to these places, over the links that are wide enough."""
        wide, count = self._widths_cm >= needed_cm, len(self.ids)
        # A length of zero would count as no link.
        lengths = np.r_[self._lengths[wide], np.linalg.norm(self.cells[entries] - start, axis=1) + 1e-6]
        ends = np.r_[self._sources[wide], [count] * len(entries)], np.r_[self._targets[wide], entries]
        graph = csr_array((lengths, np.array(ends, np.int32)), shape=(count + 1, count + 1))
        lengths, previous = dijkstra(graph, indices=count, return_predecessors=True)
        return Paths(lengths[:count], previous)
