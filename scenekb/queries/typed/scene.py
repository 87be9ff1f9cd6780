"""One revision of a map's objects as arrays: all that a typed query is evaluated on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scenekb.clustering.overlaps import overlap_batches
from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.relations.forms import form_of, is_building
from scenekb.ingest.space.naming import UNNAMED
from scenekb.queries.labels import indexed
from scenekb.queries.nouns import Name, name_of
from scenekb.queries.typed.table import ObjectTable
from scenekb.scene.attributes import Value

PART_LABEL = ""  # a part is named only by the look that found it

_ARTICLES = ("the", "my", "our")
# Past this gap between footprints, nothing is even roughly on, in or under another.
_ADJOINING_M = np.outer((-1, 1), (0.8, 0.8, np.inf))


class Room(NamedTuple):
    id: str
    label: str
    floor: int | None  # 0 is the lowest
    area_m2: float = 0.0
    neighbors: Sequence[str] = ()


class Scene:
    """Objects are known by their row in these arrays."""

    def __init__(
        self,
        table: ObjectTable,
        described: Mapping[str, tuple[str | None, dict[str, Value]]],
        rooms: Sequence[Room] = (),
        floors: Sequence[str] = (),
        also_labelled: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`described` has names and attributes. `floors` are ids from the lowest up; `also_labelled`, by label."""
        self.ids, self.rows, self.has_edge, self.edges = table.ids, table.rows, table.has_edge, table.edges
        self.imported, self.confidences, self.boxes = table.imported, table.confidences, table.boxes
        self.centers: Floats = table.centers
        self.sizes: Floats = table.sizes
        self._described = described
        names, codes = table.labels.names, table.labels.codes
        self.label_of = np.array(names, object)[codes]
        counts = np.bincount(codes, minlength=len(names))
        by_label = np.split(np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable"), counts.cumsum())
        self.labelled: dict[str, Ints] = {name: rows for name, rows in zip(names, by_label, strict=False) if len(rows)}
        self.is_part = np.zeros(len(self.ids), bool)
        self.is_part[self.labelled.pop(PART_LABEL, [])] = True
        for label, ids in (also_labelled or {}).items():
            self.labelled[label] = np.union1d(self.labelled.get(label, np.zeros(0, int)), self.rows_of(ids))
        self.labels = indexed(tuple(sorted(self.labelled)))
        self.forms: Ints = np.array(list(map(form_of, names)), int)[codes]
        self.is_building = np.array(list(map(is_building, names)), bool)[codes]
        self.rooms, self.floors = rooms, floors
        self.room_labels = indexed(tuple(name for room in rooms for name in (room.id, room.label)))
        numbers = {room.id: number for number, room in enumerate(rooms)}
        # The objects outside every room count as one more.
        self.room_of = np.array([numbers.get(key, len(rooms)) for key in table.rooms.names], int)[table.rooms.codes]
        if rooms and 0 < self.is_part.sum() < len(self.ids):
            self._place_parts()

    def _place_parts(self) -> None:
        """Each is in the room of its object, or else of the nearest one."""
        parts, objects = np.flatnonzero(self.is_part), np.flatnonzero(~self.is_part)
        nearest = objects[KDTree(self.centers[objects], balanced_tree=False).query(self.centers[parts])[1]]
        self.room_of[parts] = self.room_of[np.where((wholes := self.wholes_of(parts)) < 0, nearest, wholes)]

    def wholes_of(self, rows: Ints) -> Ints:
        """The object that each lies within; -1 for what is no part of any."""
        wholes, (parts, objects) = np.full(len(self.ids), -1), self.edges("PART_OF")
        wholes[parts] = objects
        return wholes[rows]

    @cached_property
    def _descriptions(self) -> list[tuple[int, tuple[str | None, dict[str, Value]]]]:
        pairs = zip(self.rows.of(self._described).tolist(), self._described.values(), strict=True)
        return [pair for pair in pairs if pair[0] >= 0]

    @cached_property
    def attributes(self) -> dict[int, dict[str, Value]]:
        return {row: attributes for row, (_, attributes) in self._descriptions if attributes}

    @cached_property
    def called(self) -> dict[Name, list[int]]:
        called = defaultdict(list)
        for row, name in sorted((row, name) for row, (name, _) in self._descriptions if name):
            words = name_of(name)  # "my tea mug" is also "the tea mug", but "my mug" is not "the mug"
            is_told = len(words) > 2 and words[0] in _ARTICLES and not self.labels.spelled(words[1:])
            for each in (words, words[1:])[: 1 + is_told]:
                called[each].append(row)
        return dict(called)

    def holds(self, holders: Ints, rows: Ints) -> Bools:
        return self.has_edge(rows, "ON", holders) | self.has_edge(rows, "IN", holders)

    def rows_of(self, ids: Iterable[str]) -> Ints:
        rows = self.rows.of(list(ids))
        return rows[rows >= 0]

    def rooms_named(self, name: str) -> list[int]:
        names = self.room_labels.named_by(name, lambda _: {})
        return [number for number, room in enumerate(self.rooms) if room.id in names or room.label in names]

    def rooms_on(self, floor: int) -> list[int]:
        """Storeys count up from 0, or down from -1."""
        level = floor + len(self.floors) * (floor < 0)
        return [number for number, room in enumerate(self.rooms) if room.floor == level]

    def nearest(self, rows: Ints, anchors: Ints) -> Ints:
        """n x k positions in `anchors`: all of a few, or the nearest of many, so that no query is quadratic."""
        most = 16 if len(rows) < 1000 else 4
        if len(anchors) <= most:
            return np.broadcast_to(np.arange(len(anchors)), (len(rows), len(anchors)))
        return KDTree(self.centers[anchors], balanced_tree=False).query(self.centers[rows], most)[1]

    def adjoining(self, rows: Ints, anchors: Ints) -> tuple[Ints, Ints]:
        """Positions in `rows` and in `anchors` of the pairs of different objects whose footprints are close."""
        batches = overlap_batches(self.boxes[rows] + _ADJOINING_M, self.boxes[anchors])
        mine, theirs = np.concatenate([np.empty((0, 2), int), *batches]).T
        different = rows[mine] != anchors[theirs]
        return mine[different], theirs[different]

    @cached_property
    def unnamed_rooms(self) -> list[int]:
        return [number for number, room in enumerate(self.rooms) if room.label == UNNAMED]

    def coded(self, word: str) -> int | None:
        """The object that has this id in any letter case, if it cannot be taken for a word or a number, as "o12"."""
        return None if word.isalpha() or word.isdigit() else self.rows.get(word, self._folded.get(word))

    @cached_property
    def _folded(self) -> dict[str, int]:
        return {key.casefold(): row for row, key in enumerate(self.ids) if not key.islower()}

    @cached_property
    def room_boxes(self) -> Floats:
        """For each object, the box around the objects of its room."""
        low, high = np.full((len(self.rooms) + 1, 3), np.inf), np.full((len(self.rooms) + 1, 3), -np.inf)
        np.minimum.at(low, self.room_of, self.boxes[:, 0])
        np.maximum.at(high, self.room_of, self.boxes[:, 1])
        return np.stack([low, high], 1)[self.room_of]

    @cached_property
    def walls(self) -> Ints:
        return np.array([row for label in self.labels.spelled(("wall",)) for row in self.labelled[label]], int)
