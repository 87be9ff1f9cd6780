"""One revision of a map's objects as arrays: all that a typed query is evaluated on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.relations.forms import form_of, is_building
from scenekb.ingest.space.naming import UNNAMED
from scenekb.queries.labels import Labels
from scenekb.queries.nouns import Name, name_of
from scenekb.scene.attributes import Value

_ADJOINING_M = 0.8  # past this gap between footprints, nothing is even roughly on, in or under another


class Entry(NamedTuple):
    id: str
    label: str
    imported: bool
    low: Sequence[float]
    high: Sequence[float]
    confidence: float = 1.0
    name: str | None = None
    attributes: Sequence[tuple[str, Value]] = ()


class Room(NamedTuple):
    id: str
    label: str
    floor: int | None  # 0 is the lowest
    object_ids: Sequence[str]
    area_m2: float = 0.0
    neighbors: Sequence[str] = ()


class Scene:
    """Objects are known by their row in these arrays."""

    def __init__(
        self,
        objects: Sequence[Entry],
        held: Iterable[tuple[str, str, str]] = (),
        rooms: Sequence[Room] = (),
        floors: Sequence[str] = (),
    ) -> None:
        """`held` are the graph's ON and IN edges, and `floors` are ids from the lowest up."""
        objects = sorted(objects)
        self.ids = [entry.id for entry in objects]
        self.label_of = [entry.label for entry in objects]
        self.imported = np.array([entry.imported for entry in objects], bool)
        self.confidences: Floats = np.array([entry.confidence for entry in objects], float)
        self.boxes: Floats = np.array([(entry.low, entry.high) for entry in objects], float).reshape(-1, 2, 3)
        self.centers: Floats = self.boxes.mean(1)
        self.sizes: Floats = np.ptp(self.boxes, axis=1)
        self.attributes = {row: dict(entry.attributes) for row, entry in enumerate(objects) if entry.attributes}
        self.called: defaultdict[Name, list[int]] = defaultdict(list)
        for row, entry in enumerate(objects):
            if entry.name:
                self.called[name_of(entry.name)].append(row)
        self.rows = {key: row for row, key in enumerate(self.ids)}
        self.labelled: defaultdict[str, list[int]] = defaultdict(list)
        for row, label in enumerate(self.label_of):
            self.labelled[label].append(row)
        self.labels = Labels(self.labelled)
        forms = {label: form_of(label) for label in self.labelled}
        self.forms: Ints = np.array([forms[label] for label in self.label_of], int)
        building = {label: is_building(label) for label in self.labelled}
        self.is_building = np.array([building[label] for label in self.label_of], bool)
        self.holders = {kind: np.full(len(objects), -1) for kind in ("ON", "IN")}
        for subject, kind, holder in held:
            if subject in self.rows and holder in self.rows:
                self.holders[kind][self.rows[subject]] = self.rows[holder]
        self.rooms, self.floors = rooms, floors
        self.room_labels = Labels(name for room in rooms for name in (room.id, room.label))
        self.room_of = np.full(len(objects), len(rooms))  # the objects outside every room count as one more
        for number, room in enumerate(rooms):
            self.room_of[self.rows_of(room.object_ids)] = number

    def rows_of(self, ids: Iterable[str]) -> Ints:
        return np.array([self.rows[key] for key in ids if key in self.rows], int)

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
        mine, theirs = shapely.STRtree(self._reaches[anchors]).query(self._reaches[rows])
        different = rows[mine] != anchors[theirs]
        return mine[different], theirs[different]

    @cached_property
    def unnamed_rooms(self) -> list[int]:
        return [number for number, room in enumerate(self.rooms) if room.label == UNNAMED]

    @cached_property
    def coded(self) -> dict[str, int]:
        """The ids that cannot be taken for a word or a number, such as "o12", in lower case."""
        return {key.casefold(): row for key, row in self.rows.items() if not (key.isalpha() or key.isdigit())}

    @cached_property
    def _reaches(self) -> np.ndarray:
        low, high = self.boxes[:, 0, :2] - _ADJOINING_M / 2, self.boxes[:, 1, :2] + _ADJOINING_M / 2
        return shapely.box(*low.T, *high.T)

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
