"""Which rooms open onto which: through the widest doorway between them, or along an open side."""

import numpy as np
import shapely

from scenekb.ingest.space.doorways import sides_of
from scenekb.ingest.space.enclosures import Enclosures
from scenekb.ingest.space.grid import cell_of, center_m, tiles_between
from scenekb.ingest.space.shapes import Shapes
from scenekb.scene.graph import Edge
from scenekb.scene.working_graph import WorkingGraph

_THRESHOLD_M = 0.3  # how far apart the outlines on the two sides of a doorway can be
_TOUCHING_M = 0.003
_MIN_OPENING_M = 0.5


def link_room(
    graph: WorkingGraph, rooms: Shapes, enclosures: Enclosures, room: str, change_m: shapely.Geometry
) -> None:
    """Puts right the room's links to those that lie near where its outline changed."""
    floor, outline_m = rooms.floor(room), rooms.get(room)
    shapely.prepare(outline_m)
    for other, shape in rooms.near(floor, change_m, _THRESHOLD_M).items():
        edge = Edge(min(room, other), "CONNECTS", max(room, other))
        if other != room and (way := _way_between(enclosures, floor, outline_m, shape)):
            center_xy = [round(way.centroid.x, 3), round(way.centroid.y, 3)]
            graph.put_edge(edge, {"width_m": round(way.length, 2), "doorway_xy": center_xy})
        else:
            graph.drop_edge(edge)


def _way_between(
    enclosures: Enclosures, floor: str, a: shapely.Geometry, b: shapely.Geometry
) -> shapely.Geometry | None:
    low = np.maximum(a.bounds[:2], b.bounds[:2]) - _THRESHOLD_M
    high = np.minimum(a.bounds[2:], b.bounds[2:]) + _THRESHOLD_M
    ways = []
    for jambs in enclosures.doorways(tiles_between(floor, cell_of(low), cell_of(high))):
        sides = center_m(sides_of(jambs))
        if shapely.contains_xy(a, sides).any() and shapely.contains_xy(b, sides).any():
            ways.append(shapely.LineString(center_m(jambs)))
    if not ways and a.dwithin(b, _TOUCHING_M):
        ways = [side for side in [a.boundary & b.buffer(_TOUCHING_M)] if side.length >= _MIN_OPENING_M]
    return max(ways, key=shapely.length, default=None)
