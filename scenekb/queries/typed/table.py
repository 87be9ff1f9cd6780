"""A map's objects as arrays, and the edges between them. A change makes a new table without reading the rest again."""

from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np

from scenekb.geometry.arrays import Bools, Ints
from scenekb.scene.graph import EdgeType
from scenekb.scene.object_columns import ObjectColumns

# The sources and the targets of the edges of a type that leave these nodes, or any.
Ends = Callable[[EdgeType, Collection[str] | None], tuple[Sequence[str], Sequence[str]]]


class Coded:
    """A column with few distinct values."""

    def __init__(self, values: Sequence[str], known: Sequence[str] = ()) -> None:
        numbers = {name: number for number, name in enumerate(dict.fromkeys([*known, *sorted(set(values))]))}
        self.names = list(numbers)
        self.codes: Ints = np.fromiter(map(numbers.__getitem__, values), int, len(values))

    def spliced(self, values: Sequence[str], splice: "_Splice") -> "Coded":
        joined = Coded(values, self.names)
        joined.codes = splice(self.codes, joined.codes)
        return joined


class Rows(Mapping[str, int]):
    """Each id's row. The tables of one map share the dictionary, which only grows, since it is slow to copy."""

    def __init__(self, slots: dict[str, int], row_of_slot: Ints) -> None:
        self.slots, self.row_of_slot = slots, np.append(row_of_slot, -1)

    def of(self, ids: Collection[str]) -> Ints:
        """-1 for what is no object."""
        slots = np.fromiter(map(self.slots.get, ids, repeat(-1)), int, len(ids))
        return self.row_of_slot[np.minimum(slots, len(self.row_of_slot) - 1)]

    def __getitem__(self, key: str) -> int:
        if (row := int(self.row_of_slot[min(self.slots[key], len(self.row_of_slot) - 1)])) < 0:
            raise KeyError(key)
        return row

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, list(self.slots))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.row_of_slot >= 0))


class _Splice:
    """Drops some rows, and puts others in their places in the order of the ids."""

    def __init__(self, ids: list[str], dropped: Ints, added: list[str]) -> None:
        self.ids = ids.copy()
        for row in sorted(dropped.tolist(), reverse=True):
            del self.ids[row]
        places = []
        for key in added:
            places.append(bisect(self.ids, key))
            self.ids.insert(places[-1], key)
        self.added_rows = np.array(places, int)
        self._dropped, self._before = dropped, self.added_rows - np.arange(len(added))

    def __call__(self, old: Any, added: Any) -> Any:
        if np.array_equal(np.sort(self._dropped), self.added_rows):
            if np.array_equal(old[self.added_rows], added):
                return old
            new = old.copy()
            new[self.added_rows] = added
            return new
        return np.insert(np.delete(old, self._dropped, 0), self._before, added, 0)


class ObjectTable:
    """Rows are in the order of the ids, so that ties fall the same way however the map came about."""

    def __init__(
        self, ids: list[str], numbers: Iterable[Any], labels: Coded, rooms: Coded, rows: Rows, ends: Ends
    ) -> None:
        self.ids, self._numbers = ids, tuple(numbers)
        self.boxes, self.centers, self.sizes, self.confidences, self.imported = self._numbers
        self.labels, self.rooms, self.rows, self._ends = labels, rooms, rows, ends
        self._edges: dict[EdgeType, Ints] = {}  # each is source * count + target, sorted; read when first needed

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, columns: ObjectColumns, room_of: dict[str, str], ends: Ends) -> "ObjectTable":
        rows = Rows(dict(zip(columns.ids, count(), strict=False)), np.arange(len(columns.ids)))
        return cls(columns.ids, _numbers(columns), Coded(columns.labels), Coded(_homes(columns, room_of)), rows, ends)

    def patched(self, touched: set[str], fresh: ObjectColumns, room_of: dict[str, str], ends: Ends) -> "ObjectTable":
        """`fresh` are those of `touched` that are objects now."""
        stale = self.rows.of(touched)
        stale = stale[stale >= 0]
        splice = _Splice(self.ids, stale, fresh.ids)
        origins = splice(np.arange(len(self.ids)), np.full(len(fresh.ids), -1))
        new_rows = np.full(len(self.ids) + 1, -1)  # the last is for -1
        new_rows[origins] = np.arange(len(origins))
        new_rows[-1] = -1
        slots = self.rows.slots
        fresh_slots = [slots.setdefault(key, len(slots)) for key in fresh.ids]
        row_of_slot = np.full(len(slots) + 1, -1)
        row_of_slot[: len(self.rows.row_of_slot)] = new_rows[self.rows.row_of_slot]
        row_of_slot[fresh_slots] = splice.added_rows
        numbers = map(splice, self._numbers, _numbers(fresh))
        labels, rooms = self.labels.spliced(fresh.labels, splice), self.rooms.spliced(_homes(fresh, room_of), splice)
        table = ObjectTable(splice.ids, numbers, labels, rooms, Rows(slots, row_of_slot[:-1]), ends)
        # An edge that leaves a touched object is read again. One that only arrives at it stays.
        as_target = new_rows.copy()
        as_target[stale] = table.rows.of([self.ids[row] for row in stale])
        for edge_type in list(self._edges):
            sources, targets = self.edges(edge_type)
            codes = table._codes(new_rows[sources], as_target[targets]), table._read(edge_type, fresh.ids)
            table._edges[edge_type] = np.sort(np.concatenate(codes), kind="stable")
        return table

    def edges(self, edge_type: EdgeType) -> tuple[Ints, Ints]:
        return np.divmod(self._sorted(edge_type), max(len(self.ids), 1))

    def has_edge(self, sources: Ints, edge_type: EdgeType, targets: Ints) -> Bools:
        codes, wanted = self._sorted(edge_type), sources * len(self.ids) + targets
        return np.asarray(np.searchsorted(codes, wanted, "right") > np.searchsorted(codes, wanted))

    def _sorted(self, edge_type: EdgeType) -> Ints:
        if edge_type not in self._edges:
            self._edges[edge_type] = np.sort(self._read(edge_type, None))
        return self._edges[edge_type]

    def _read(self, edge_type: EdgeType, sources: Collection[str] | None) -> Ints:
        return self._codes(*map(self.rows.of, self._ends(edge_type, sources)))

    def _codes(self, sources: Ints, targets: Ints) -> Ints:
        return (sources * len(self.ids) + targets)[(sources >= 0) & (targets >= 0)]


def _numbers(columns: ObjectColumns) -> tuple[Any, ...]:
    low, high = columns.boxes[:, 0], columns.boxes[:, 1]
    return columns.boxes, (low + high) / 2, high - low, columns.confidences, columns.imported


def _homes(columns: ObjectColumns, room_of: dict[str, str]) -> list[str]:
    return list(map(room_of.get, columns.ids, repeat("")))
