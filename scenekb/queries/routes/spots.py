"""Where on a holder a thing can be put down."""

from typing import NamedTuple

import numpy as np
import shapely

from scenekb.geometry.arrays import Floats, Ints
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.relations.forms import Form, form_of
from scenekb.ingest.space.carving import EMPTY, EVIDENCE
from scenekb.ingest.space.grid import CELL_M, Grid, cell_of, center_m, tiles_between
from scenekb.ingest.space.voxels import columns_of
from scenekb.scene.graph import Properties
from scenekb.scene.object_records import footprint_of

MARGIN_M = 0.05
_HEADROOM_M = 0.1
_MAX_HALF_SIZE_M = 3.0


class Spots(NamedTuple):
    xy_m: Floats
    z: float


def free_spots(reader: MapReader, holder_id: str, load_id: str) -> Spots:
    """Where the load's underside can have its middle, however it is turned, on a level part of the holder."""
    held = [key for key, _, _ in reader.edges(["ON", "IN"], targets=[holder_id]) if key != load_id]
    nodes = reader.nodes("Object", [holder_id, load_id, *held])
    holder, load = nodes[holder_id], nodes[load_id]
    form, top_z = form_of(holder["label"]), holder["box_max"][2]
    middle = np.array(holder["position"][:2])
    surface_m = footprint_of(holder) & shapely.box(*middle - _MAX_HALF_SIZE_M, *middle + _MAX_HALF_SIZE_M)
    if form in (Form.UPRIGHT, Form.HANGER) or not surface_m.area:
        return Spots(np.zeros((0, 2)), top_z)
    low, high = cell_of(np.reshape(surface_m.bounds, (2, 2)))
    cells = np.argwhere(np.ones(high - low + 1, bool)) + low
    cells = cells[shapely.contains_xy(surface_m, center_m(cells))]
    tall_m = load["box_max"][2] - load["box_min"][2] + _HEADROOM_M
    z, uneven = _surface(reader, holder, cells, tall_m) if len(cells) else (None, cells)
    if z is None:
        # Depth has not seen it. A seat's box reaches up to its back, so only what lies on it tells its height.
        bases_z = [nodes[key]["box_min"][2] for key in held if key in nodes]
        if form == Form.SEAT and not bases_z:
            return Spots(np.zeros((0, 2)), top_z)
        z = float(np.median(bases_z)) if form == Form.SEAT else top_z
    taken = [footprint_of(nodes[key]) for key in held if key in nodes and nodes[key]["box_max"][2] > z - CELL_M]
    radius_m = shapely.minimum_bounding_radius(footprint_of(load))
    # A cell is already larger than the clutter in it, so it needs no margin.
    clutter_m = shapely.union_all(shapely.box(*(uneven * CELL_M).T, *((uneven + 1) * CELL_M).T)).buffer(radius_m)
    usable_m = (surface_m - shapely.union_all(taken)).buffer(-radius_m - MARGIN_M) - clutter_m
    return Spots(center_m(cells[shapely.contains_xy(usable_m, center_m(cells))]), round(z, 3))


def _surface(reader: MapReader, holder: Properties, cells: Ints, tall_m: float) -> tuple[float | None, Ints]:
    """The holder's commonest height in depth, and the cells that differ from it, as under clutter that is no object."""
    top_z = holder["box_max"][2]
    bottom, top = cell_of([holder["box_min"][2], min(top_z + tall_m, holder["box_min"][2] + 3)]).tolist()
    tiles = tiles_between("", cells.min(0), cells.max(0))
    levels = np.arange(1, top - bottom + 2, dtype=np.uint8)
    tops = Grid.gather(
        tiles, lambda tile: ((columns_of(reader.record, tile, bottom, top + 1) & EVIDENCE > EMPTY) * levels).max(2)
    ).at(cells)
    if not holder["deployments"] or "reported" in holder or (tops > 0).mean() < 0.3:
        return None, cells[:0]
    level = int(np.bincount(tops[tops > 0]).argmax())
    z = float(center_m(bottom + level - 1))
    is_uneven = np.abs(tops.astype(int) - level) > 1
    # The box is the finer measure, where the surface is its top.
    return top_z if abs(top_z - z) <= 1.5 * CELL_M else z, cells[is_uneven]
