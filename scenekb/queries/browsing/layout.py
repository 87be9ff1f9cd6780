"""Where all the nodes of one layer are, and what they are called, as arrays that are kept for each revision."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.graphstore.reader import MapReader
from scenekb.queries.matches import outline_of
from scenekb.queries.task_objects import nodes_of, read_task_set
from scenekb.scene.graph import NodeKind, Properties

_Row = tuple[str, tuple[float, ...], float]  # a label, a box and a rank


class Region(NamedTuple):
    """An upright column of the map."""

    center_xy: tuple[float, float]
    radius_m: float
    low_z: float
    high_z: float


class Layout:
    """A rank is an object's confidence, a task object's relevance, or a place's clearance."""

    def __init__(self, ids: Sequence[str], labels: Sequence[str], boxes: ArrayLike, ranks: ArrayLike) -> None:
        self.ids, self.labels = ids, labels
        self.boxes: Floats = np.asarray(boxes, float).reshape(-1, 2, 3)
        self.ranks: Floats = np.asarray(ranks, float)
        self.centers: Floats = self.boxes.mean(1)

    def __len__(self) -> int:
        return len(self.ids)

    def between(self, low_z: float, high_z: float) -> Bools:
        return (low_z <= self.centers[:, 2]) & (self.centers[:, 2] < high_z)

    def within(self, region: Region) -> Ints:
        """Rows, the nearest to the middle first."""
        nearest_xy = np.clip(region.center_xy, self.boxes[:, 0, :2], self.boxes[:, 1, :2])
        distances_m = np.linalg.norm(nearest_xy - region.center_xy, axis=1)
        rows = np.flatnonzero((distances_m <= region.radius_m) & self.between(region.low_z, region.high_z))
        return rows[np.argsort(distances_m[rows], kind="stable")]


def box_of(node: Properties) -> tuple[float, ...]:
    """Of any kind of node: a room's is flat, and a place's is a point."""
    if "box_min" in node:
        return *node["box_min"], *node["box_max"]
    if "outline" in node or "bounds_xy" in node:
        x0, y0, x1, y1 = outline_of(node).bounds
        return x0, y0, node["position"][2], x1, y1, node["position"][2]
    return *node["position"], *node["position"]


def label_of(node: Properties) -> str:
    return node.get("task") or node.get("label") or ""


def layout_of(reader: MapReader, kind: NodeKind) -> Layout:
    def build() -> Layout:
        if kind == "Object":
            objects = reader.object_columns()
            return Layout(objects.ids, objects.labels, objects.boxes, objects.confidences)
        return _laid_out(reader.followed(("layout rows", kind), lambda ids: _rows(reader.nodes(kind, ids))))

    return reader.cached(("layout", kind), build)


def layout_of_things(reader: MapReader, task_set: str | None) -> Layout:
    """The objects, or else one set's task objects."""
    if task_set is None:
        return layout_of(reader, "Object")
    read_task_set(reader, task_set)
    return reader.cached(("task layout", task_set), lambda: _laid_out(_rows(nodes_of(reader, "TaskObject", task_set))))


def _rows(nodes: Mapping[str, Properties]) -> dict[str, _Row]:
    return {
        key: (label_of(node), box_of(node), node.get("relevance") or node.get("clearance_m") or 0.0)
        for key, node in nodes.items()
    }


def _laid_out(rows: Mapping[str, _Row]) -> Layout:
    labels, boxes, ranks = zip(*rows.values(), strict=True) if rows else ((), (), ())
    return Layout(list(rows), labels, boxes, ranks)
