"""Where on a holder a thing can be put down."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from scenekb.errors import Missing
from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.relations.forms import Form, form_of
from scenekb.ingest.surfaces.surfels import LIGHTNESS, SPACING_M, joined
from scenekb.queries.grasping.specimen import Specimen
from scenekb.queries.things import thing_nodes
from scenekb.scene.graph import Properties
from scenekb.scene.object_records import footprint_of

_MARGINS_M = (0.1, 0.05, 0.02)  # round the load, in the order of preference
_AS_ROOMY_M = 0.01
_HEADROOM_M = 0.1
_MAX_HALF_SIZE_M = 3.0
_MOST_SPOTS = 3000
_LEVEL_M = 0.025  # depth cannot tell what is lower from the surface itself
_UPWARD = 0.9
_LEAST_SURFELS = 25
_HOLE_M = 2 * SPACING_M
_OTHER_COLOR = 20


class Spots(NamedTuple):
    xy_m: Floats
    z: float


class _Seen(NamedTuple):
    """What depth shows of a holder's surface, as points on the plan."""

    z: float
    level: Floats
    clutter: Floats  # on it or over it, whether that is an object or not
    doubts: Floats  # where another colour may be something flat, and where a thing is only said to have gone


def free_spots(reader: MapReader, holder_id: str, load_id: str, promised: Mapping[str, Point]) -> list[Spots]:
    """Where the load's underside can have its middle, however it is turned: first the roomy spots, then the tight.

    `promised` has the spots that other objects will have been put on by then.
    """
    held, reported = _held_by(reader, holder_id), reader.record_keys("reported")
    nodes = thing_nodes(reader, [holder_id, load_id, *held, *reported, *promised])
    holder, load = nodes[holder_id], nodes[load_id]
    # No depth shows what a robot has put down, and its edge may lead to another piece of the same furniture.
    held |= {key for key in reported if key in nodes and _lies_at(nodes[key], holder)}
    others = [nodes[key] for key in sorted(held & nodes.keys() - {holder_id, load_id})]
    form, middle = form_of(holder["label"]), np.array(holder["position"][:2])
    surface_m = footprint_of(holder) & shapely.box(*middle - _MAX_HALF_SIZE_M, *middle + _MAX_HALF_SIZE_M)
    if form in (Form.UPRIGHT, Form.HANGER) or not surface_m.area:
        return []
    seen = _seen(reader, holder_id, load_id, load["box_max"][2] - load["box_min"][2] + _HEADROOM_M)
    # A seat's box reaches up to its back, so without depth only what lies on it tells its height.
    bases_z = [other["box_min"][2] for other in others] if form == Form.SEAT else [holder["box_max"][2]]
    if not seen and not bases_z:
        return []
    z = seen.z if seen else float(np.median(bases_z))
    if seen:  # a perceived footprint takes in strays past the edge
        surface_m &= shapely.multipoints(seen.level).convex_hull
    taken = [footprint_of(other) for other in others if other["box_max"][2] > z - _LEVEL_M]
    for key in promised.keys() - {load_id}:
        taken.append(shapely.Point(promised[key][:2]).buffer(shapely.minimum_bounding_radius(footprint_of(nodes[key]))))
    if (free_m := (surface_m - shapely.union_all(taken)).buffer(0)).is_empty:
        return []
    xy_m = _lattice(free_m)
    room_m = plain_m = shapely.distance(shapely.points(xy_m), free_m.boundary)
    if seen:
        unseen = xy_m[_distances_m(xy_m, seen.level) > _HOLE_M]
        room_m = np.minimum(room_m, _distances_m(xy_m, np.vstack([seen.clutter, unseen])))
        plain_m = np.minimum(room_m, _distances_m(xy_m, seen.doubts))
    radius_m = shapely.minimum_bounding_radius(footprint_of(load))
    fits = room_m >= radius_m + _MARGINS_M[-1]
    roomiest = fits & (plain_m >= plain_m[fits].max(initial=0) - _AS_ROOMY_M)
    choices = [*(plain_m >= radius_m + margin_m for margin_m in _MARGINS_M[:-1]), roomiest, fits]
    return [Spots(xy_m[choice], round(z, 3)) for choice in choices if choice.any()]


def _lies_at(thing: Properties, holder: Properties) -> bool:
    is_as_high = holder["box_min"][2] <= thing["box_min"][2] <= holder["box_max"][2] + _HEADROOM_M
    return bool(is_as_high and "carried_by" not in thing and footprint_of(thing).intersects(footprint_of(holder)))


def _held_by(reader: MapReader, holder_id: str) -> set[str]:
    """Also what stands on those, since a tray may be narrower than its load. Only whole objects hold things."""
    wholes = {whole for _, _, whole in reader.edges(["PART_OF", "OVERLAPS"], sources=[holder_id])}
    held, below = set[str](), {holder_id, *wholes}
    while below := {key for key, _, _ in reader.edges(["ON", "IN"], targets=below)} - held:
        held |= below
    return held


def _seen(reader: MapReader, holder_id: str, load_id: str, tall_m: float) -> _Seen | None:
    """The surface is the largest level one, such as a sofa's seat."""
    try:
        holder = Specimen(reader, holder_id, np.eye(4), around_m=tall_m, fused=True)
    except Missing:
        return None
    origin = holder.world_T_surfaces[:3, 3]
    heights = np.sort(holder.own["point"][holder.own["normal"][:, 2] > _UPWARD, 2]) + origin[2]
    counts = np.searchsorted(heights, heights + _LEVEL_M) - np.arange(len(heights))
    if counts.max(initial=0) < _LEAST_SURFELS:
        return None
    z, surfels = float(heights[counts.argmax() + counts.max() // 2]), joined([holder.own, holder.around])
    xy_m, above_m = surfels["point"][:, :2] + origin[:2], surfels["point"][:, 2] + origin[2] - z
    is_level, is_over = np.abs(above_m) <= _LEVEL_M, (above_m > _LEVEL_M) & (above_m < tall_m)
    colors = surfels["lab"][is_level] * (LIGHTNESS, 1, 1)
    marks = xy_m[is_level][np.linalg.norm(colors - np.median(colors, 0), axis=1) > _OTHER_COLOR]
    # What a robot has taken away still has its surfels, and has hidden the surface that it stood on.
    vacated: list[Floats] = [np.zeros((0, 2))]
    for body in reader.records("object_body", [load_id, *reader.record_keys("reported")]).values():
        if ((is_own := surfels["owner"] == body) & (is_level | is_over)).any():
            vacated.append(_lattice(shapely.multipoints(xy_m[is_own]).convex_hull.buffer(_HOLE_M)))
            is_over &= ~is_own
    return _Seen(z, np.vstack([xy_m[is_level], *vacated]), xy_m[is_over], np.vstack([marks, *vacated]))


def _lattice(area_m: shapely.Geometry) -> Floats:
    (x0, y0, x1, y1), step_m = area_m.bounds, max(SPACING_M, (area_m.envelope.area / _MOST_SPOTS) ** 0.5)
    xy_m = np.mgrid[x0:x1:step_m, y0:y1:step_m].reshape(2, -1).T
    return xy_m[shapely.contains_xy(area_m, xy_m)]


def _distances_m(xy_m: Floats, others_xy_m: Floats) -> Floats:
    return KDTree(others_xy_m).query(xy_m)[0]
