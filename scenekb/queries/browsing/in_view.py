"""What lies in one region of a map, cut down to as much as can be drawn."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.thinning import one_per_cell
from scenekb.graphstore.reader import MapReader
from scenekb.queries.browsing.layout import Layout, Region, layout_of, layout_of_things
from scenekb.queries.export import node_json
from scenekb.queries.history.past import objects_at
from scenekb.scene.graph import EdgeType, NodeKind

_MOST_ROOMS, _MOST_PLACES = 1000, 5000
_DOTS_ACROSS = 100
_DRAWN = ("id", "label", "task", "name", "box", "prism", "position", "outline")

Point = list[float]  # x, y and z
Link = list[Point]  # its two ends


class InView(BaseModel):
    things: list[dict[str, Any]] = Field(description="The nearest to the middle, with what it takes to draw them")
    left_out: int = Field(description="How many more the region holds")
    dots: list[Point] = Field(description="Where those are, thinned to a grid")
    supports: list[Link] = Field(description="From each thing's middle to that of what it is on or in")
    rooms: list[dict[str, Any]]
    places: list[Point]
    ways: list[Link] = Field(description="Between the places")
    revision: int


def in_view(
    reader: MapReader, region: Region, limit: int, task_set: str | None, at_ns: int | None, with_places: bool
) -> InView:
    """The things are the objects now, the objects at an earlier time, or one set's task objects."""
    layout = layout_of_things(reader, task_set) if at_ns is None else _layout_at(reader, at_ns)
    rows, rooms, places = layout.within(region), layout_of(reader, "Room"), layout_of(reader, "Place")
    near, place_rows = rows[:limit], places.within(region)[: _MOST_PLACES if with_places else 0]
    if at_ns is None:
        things = _drawn(reader, "TaskObject" if task_set else "Object", layout, near)
    else:
        things = [{"id": layout.ids[row], "label": layout.labels[row]} | _box(layout, row) for row in near]
    return InView.model_construct(
        things=things,
        left_out=len(rows) - len(near),
        dots=_dots(layout.centers[rows[limit:]]),
        supports=_links(reader, ["ON", "IN"], layout, near) if at_ns is None else [],
        rooms=_drawn(reader, "Room", rooms, rooms.within(region)[:_MOST_ROOMS]),
        places=_points(places.centers[place_rows]),
        ways=_links(reader, ["CONNECTS"], places, place_rows),
        revision=reader.revision,
    )


def _layout_at(reader: MapReader, at_ns: int) -> Layout:
    def build() -> Layout:
        placed = objects_at(reader, at_ns)
        boxes = [(each.box.min, each.box.max) for each in placed]
        return Layout([each.id for each in placed], [each.label for each in placed], boxes, np.ones(len(placed)))

    return reader.cached(("layout at", at_ns), build)


def _drawn(reader: MapReader, kind: NodeKind, layout: Layout, rows: Ints) -> list[dict[str, Any]]:
    row_of = {layout.ids[row]: row for row in rows.tolist()}
    nodes = (node_json(key, node) | _box(layout, row_of[key]) for key, node in reader.nodes(kind, row_of).items())
    return [{field: node[field] for field in _DRAWN if node.get(field)} for node in nodes]


def _box(layout: Layout, row: int) -> dict[str, Any]:
    low, high = layout.boxes[row].tolist()
    return {"box": {"min": low, "max": high}}


def _links(reader: MapReader, types: list[EdgeType], layout: Layout, rows: Ints) -> list[Link]:
    centers = dict(zip((layout.ids[row] for row in rows), _points(layout.centers[rows]), strict=True))
    edges = reader.edges(types, sources=centers)
    return [[centers[source], centers[target]] for source, _, target in edges if target in centers]


def _dots(centers: Floats) -> list[Point]:
    if not len(centers):
        return []
    cell_m = max(np.ptp(centers, axis=0).max() / _DOTS_ACROSS, 0.01)
    return _points(centers[one_per_cell((centers - centers.min(0)) * (1, 1, 0), cell_m)])


def _points(points: Floats) -> list[Point]:
    return points.round(2).tolist()
