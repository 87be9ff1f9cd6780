"""Sizes of objects and rooms, and the distances between them."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.relations.forms import Form, form_of
from scenekb.ingest.space.areas import UNDER_FLOOR_M
from scenekb.ingest.space.floors import floor_at
from scenekb.queries.matches import outline_of
from scenekb.queries.nouns import nouns
from scenekb.scene.object_records import footprint_of


@dataclass(frozen=True)
class Shape:
    footprint: shapely.Geometry
    bottom_z: float
    top_z: float | None  # the map does not know a room's ceiling
    floor_z: float
    label: str
    is_imported: bool = False

    @property
    def sides_m(self) -> tuple[float, float]:
        """The shorter and the longer, along its own axes."""
        corners = shapely.get_coordinates(shapely.oriented_envelope(self.footprint))
        *_, short_m, long_m = [0.0, 0.0, *sorted(np.linalg.norm(np.diff(corners[:3], axis=0), axis=1).tolist())]
        return short_m, long_m

    @property
    def height_m(self) -> float | None:
        """A table whose legs were not seen stands on the floor all the same."""
        if self.top_z is None:
            return None
        stands = not self.is_imported and form_of(self.label) == Form.TABLE
        return self.elevation_m if stands else self.top_z - self.bottom_z

    @property
    def elevation_m(self) -> float | None:
        return None if self.top_z is None else self.top_z - self.floor_z

    def size_m(self, kind: str) -> float | None:
        short_m, long_m = self.sides_m
        is_lengthwise = self.top_z is None or nouns().is_a(self.label, nouns().lengthwise)
        width_m, depth_m = (short_m, long_m) if is_lengthwise else (long_m, short_m)
        sizes_m = {"height": self.height_m, "elevation": self.elevation_m, "width": width_m, "depth": depth_m}
        return sizes_m.get(kind, max(long_m, self.height_m or 0) if kind == "size" else long_m)

    def gap_m(self, other: "Shape") -> float:
        """Between their nearest points."""
        if self.top_z is None or other.top_z is None:
            rise_m = abs(self.floor_z - other.floor_z)
        else:
            rise_m = max(self.bottom_z - other.top_z, other.bottom_z - self.top_z, 0)
        return math.hypot(self.footprint.distance(other.footprint), rise_m)


def shapes_of(reader: MapReader, ids: Collection[str], lowest_z: float) -> dict[str, Shape]:
    """`lowest_z` stands in for the floor of a map that has only objects."""
    heights = {key: node["position"][2] for key, node in reader.nodes("Floor").items()}
    shapes = {}
    for key, node in (reader.nodes("Object", ids) | reader.nodes("Part", ids)).items():
        footprint = footprint_of(node)
        bottom_z, top_z = node["box_min"][2], node["box_max"][2]
        floor_z = heights[floor_at(heights, bottom_z + UNDER_FLOOR_M)] if heights else lowest_z
        shapes[key] = Shape(footprint, bottom_z, top_z, floor_z, node["label"], node["source"] == "imported")
    for key, node in (reader.nodes("Room", ids) | reader.nodes("Floor", ids)).items():
        z = node["position"][2]
        shapes[key] = Shape(outline_of(node), z, None, z, node["label"])
    return shapes


def nearest_pair(shapes: dict[str, Shape], starts: Collection[str], ends: Collection[str]) -> tuple[str, str] | None:
    pairs = [(start, end) for start, end in product(starts, ends) if start != end and {start, end} <= shapes.keys()]
    return min(pairs, key=lambda pair: shapes[pair[0]].gap_m(shapes[pair[1]]), default=None)
