"""The objects' prisms as triangles, worked out for all footprints with the same number of corners at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Ints

_SLIVER_M = 0.001


class Solids(NamedTuple):
    """Objects whose meshes have the same faces."""

    objects: list[dict[str, Any]]
    vertices: Floats  # objects x corners x 3
    faces: Ints  # wound outwards


def solids_of(parts: Iterable[dict[str, Any]]) -> Iterator[Solids]:
    """`parts` are pieces of an export. It is read only as far as its objects go."""
    name, has_any = "", False
    for part in parts:
        name = part.get("map", name)
        if has_any and "objects" not in part:
            return
        by_corners = defaultdict(list)
        for thing in part.get("objects", ()):
            by_corners[len(thing["prism"]["footprint_xy"])].append(thing)
        for things in by_corners.values():
            has_any = True
            yield from _alike(things)
    if not has_any:
        raise InvalidInput(f"Map {name!r} has no objects to draw. Ingest or import some first.")


def _alike(things: list[dict[str, Any]]) -> Iterator[Solids]:
    rings = np.array([thing["prism"]["footprint_xy"] for thing in things], float)
    spokes = rings[:, 1:] - rings[:, :1]
    turns = spokes[:, :-1, 0] * spokes[:, 1:, 1] - spokes[:, :-1, 1] * spokes[:, 1:, 0]
    # Where the first corner sees all the others in turn, a fan from it covers the footprint.
    is_clockwise = (turns < 0).all(1)
    is_fan = (turns > 0).all(1) | is_clockwise
    rings[is_clockwise, 1:] = rings[is_clockwise, :0:-1]
    if is_fan.any():
        second = np.arange(1, rings.shape[1] - 1)
        fan = np.c_[np.zeros_like(second), second, second + 1]
        yield _extruded([things[row] for row in np.flatnonzero(is_fan)], rings[is_fan], fan)
    for row in np.flatnonzero(~is_fan):
        ring, cap = _triangulated(rings[row])
        yield _extruded([things[row]], ring[None], cap)


def _triangulated(corners: Floats) -> tuple[Floats, Ints]:
    footprint = shapely.remove_repeated_points(shapely.Polygon(corners))
    if not footprint.is_valid:  # a poster or a point has no area
        footprint = shapely.multipoints(corners).convex_hull.buffer(_SLIVER_M, quad_segs=1)
    ring = shapely.get_coordinates(shapely.orient_polygons(footprint))[:-1]
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(footprint))
    return ring, (shapely.get_coordinates(triangles).reshape(-1, 4, 1, 2)[:, :3] == ring).all(-1).argmax(-1)


def _extruded(things: list[dict[str, Any]], rings: Floats, cap: Ints) -> Solids:
    count = rings.shape[1]
    here, following = np.arange(count), np.arange(1, count + 1) % count
    sides = np.c_[here, following, following + count], np.c_[here, following + count, here + count]
    heights = np.repeat([(thing["prism"]["bottom_z"], thing["prism"]["top_z"]) for thing in things], count, 1)
    vertices = np.dstack([np.tile(rings, (1, 2, 1)), heights])
    return Solids(things, vertices, np.vstack([cap[:, ::-1], cap + count, *sides]))
