"""A map's objects as arrays, and the edges between them. A change makes a new table without reading the rest again."""

from collections.abc import Callable, Collection, Sequence
from itertools import compress, repeat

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

    def followed_by(self, values: Sequence[str], picks: Ints) -> "Coded":
        joined = Coded(values, self.names)
        joined.codes = np.concatenate([self.codes, joined.codes])[picks]
        return joined


class ObjectTable:
    """Rows are in the order of the ids, so that ties fall the same way however the map came about."""

    def __init__(
        self, columns: ObjectColumns, labels: Coded, rooms: Coded, ends: Ends, rows: dict[str, int] | None = None
    ) -> None:
        self.ids, _, self.boxes, self.confidences, self.imported = columns
        self.labels, self.rooms, self._ends = labels, rooms, ends
        self.rows = rows or dict(zip(self.ids, range(len(self.ids)), strict=True))
        self._edges: dict[EdgeType, Ints] = {}  # each is source * count + target, sorted; read when first needed

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, columns: ObjectColumns, room_of: dict[str, str], ends: Ends) -> "ObjectTable":
        return cls(columns, Coded(columns.labels), Coded(_homes(columns, room_of)), ends)

    def patched(self, touched: set[str], fresh: ObjectColumns, room_of: dict[str, str], ends: Ends) -> "ObjectTable":
        """`fresh` are those of `touched` that are objects now."""
        count, stale = len(self.ids), self._rows_of(sorted(touched))
        is_kept = np.ones(count, bool)
        picks: Ints
        is_kept[stale[stale >= 0]] = False
        if is_same := [self.ids[row] for row in stale[stale >= 0]] == fresh.ids:
            ids, picks = self.ids, np.arange(count)
            picks[~is_kept] = count + np.arange(len(fresh.ids))
        else:
            ids, picks = self._merged(is_kept, fresh.ids)
        old = self.boxes, self.confidences, self.imported
        boxes, confidences, imported = (
            np.concatenate(both).take(picks, 0) for both in zip(old, fresh[2:], strict=True)
        )
        table = ObjectTable(
            ObjectColumns(ids, (), boxes, confidences, imported),
            self.labels.followed_by(fresh.labels, picks),
            self.rooms.followed_by(_homes(fresh, room_of), picks),
            ends,
            self.rows if is_same else None,
        )
        new_rows = np.full(count + len(fresh.ids), -1)
        new_rows[picks] = np.arange(len(ids))
        new_rows[:count][~is_kept] = table._rows_of(list(compress(self.ids, ~is_kept)) if not is_same else fresh.ids)
        for edge_type, codes in self._edges.copy().items():
            sources, targets = np.divmod(codes, max(count, 1))
            kept = table._codes(np.where(is_kept[sources], new_rows[sources], -1), new_rows[targets])
            table._edges[edge_type] = np.sort(np.concatenate([kept, table._read(edge_type, fresh.ids)]), kind="stable")
        return table

    def _merged(self, is_kept: Bools, fresh_ids: list[str]) -> tuple[list[str], Ints]:
        ids = self.ids + fresh_ids
        picks = sorted([*np.flatnonzero(is_kept).tolist(), *range(len(self.ids), len(ids))], key=ids.__getitem__)
        return list(map(ids.__getitem__, picks)), np.array(picks, int)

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
        return self._codes(*map(self._rows_of, self._ends(edge_type, sources)))

    def _codes(self, sources: Ints, targets: Ints) -> Ints:
        return (sources * len(self.ids) + targets)[(sources >= 0) & (targets >= 0)]

    def _rows_of(self, ids: Sequence[str]) -> Ints:
        """-1 for what is no object."""
        return np.fromiter(map(self.rows.get, ids, repeat(-1)), int, len(ids))


def _homes(columns: ObjectColumns, room_of: dict[str, str]) -> list[str]:
    return list(map(room_of.get, columns.ids, repeat("")))
