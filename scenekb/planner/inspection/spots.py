"""Where a thing may be, by the descriptors that were stored with each studied view. No image is loaded."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, cast

import cv2
import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import invert, transform
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.surfaces.surfels import tile_key, tiles_around
from scenekb.perception.models import Models
from scenekb.planner.inspection.checking import Wanted
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import object_from, primitive_from

MOST_VIEWS = 48
_CUES = 40  # segments, and objects
_APART_M = 0.15
_AS_LIKELY = 0.04  # of cosine, below the best
_WORTH_A_LOOK = 0.02  # a cell's belief
_MOST_CELLS = 1000


class Sketch(NamedTuple):
    """A studied view, cell by cell."""

    keyframe: int
    embeddings: Floats  # rows x columns x width
    points: Floats  # rows x columns x 3, in the map frame; NaN where there is no depth


class Spot(NamedTuple):
    keyframe: int
    row: int
    column: int
    point: Floats
    peak: float
    heat: Floats  # for each cell of the view: 0 for the usual one, and 1 at this peak


def records_of(reader: MapReader) -> Workspace:
    """As long as nothing is put, a workspace asks of a map's state only for records."""
    return Workspace(cast(MapState, reader))


def views_for(reader: MapReader, models: Models, wanted: Wanted, bounds: Box | None) -> list[int]:
    """All the studied views of a small map. In a large one, those of the likeliest segments."""
    studied = set(map(int, reader.record_keys("study")))
    if len(studied) <= MOST_VIEWS and not bounds:
        return sorted(studied)
    origin, votes = records_of(reader).origin, Counter[int]()
    for rank, box in enumerate([bounds] if bounds else _cues(reader, models, wanted)):
        keys = [tile_key(tile) for tile in tiles_around(Box.around(np.array(box) - origin))]
        for keyframes in reader.records("tile_sightings", keys).values():
            votes.update(dict.fromkeys(studied.intersection(keyframes), 1 + 1000 // ((rank + 2) * len(keys))))
    return sorted(sorted(votes, key=lambda key: (-votes[key], -key))[:MOST_VIEWS])


def _cues(reader: MapReader, models: Models, wanted: Wanted) -> Iterable[Box]:
    for kind, record_kind, read in (("segment", "primitive", primitive_from), ("surroundings", "object", object_from)):
        keys = [hit.id for hit in reader.nearest(kind, wanted.vector, models.embedder_name, _CUES, by_margin=False)]
        records = reader.records(record_kind, keys)
        yield from (read(records[key]).box for key in keys if key in records)


def sketch_of(work: Workspace, models: Models, keyframe: int) -> Sketch | None:
    """None if the models have not seen it."""
    if not (study := work.studies.get(keyframe)) or (grid := study.descriptors) is None:
        return None
    lens, (rows, columns) = work.sightings[keyframe].lens, grid.shape[:2]
    camera = Camera(*lens.depth_m.shape[::-1], *lens.depth_intrinsics)
    points = transform(invert(lens.depth_T_map), camera.back_project(lens.depth_m)[lens.depth_m > 0])
    in_color = transform(lens.color_T_map.astype(float), points)
    places = Camera(*lens.color_size, *lens.color_intrinsics).project(in_color) / lens.color_size
    is_framed = ((places >= 0) & (places < 1)).all(1)
    cells = (places[is_framed] * (columns, rows)).astype(int) @ (1, columns)
    counts = np.bincount(cells, minlength=rows * columns)
    sums = np.column_stack([np.bincount(cells, axis, rows * columns) for axis in points[is_framed].T])
    means = sums / np.where(counts > 0, counts, np.nan)[:, None] + work.origin
    embeddings = models.embedder.embed_descriptors(grid.reshape(rows * columns, -1))
    return Sketch(keyframe, embeddings.reshape(rows, columns, -1), means.reshape(rows, columns, 3))


def spots_in(sketches: list[Sketch], wanted: Wanted, within: list[Box], most: int) -> list[Spot]:
    """The likeliest first, each in the view where it is plainest. With no box, they may be anywhere."""
    cosines, cells = [sketch.embeddings @ wanted.vector for sketch in sketches], []
    for view, (sketch, own) in enumerate(zip(sketches, cosines, strict=True)):
        inside = [((sketch.points >= low) & (sketch.points <= high)).all(2) for low, high in within]
        rows, columns = np.nonzero(np.any(inside, 0) if within else np.isfinite(sketch.points[..., 0]))
        peaks = (own + cv2.GaussianBlur(own, (3, 3), 0))[rows, columns] / 2
        cells.append(np.column_stack([peaks, np.full(len(rows), view), rows, columns]))
    table, spots, tried = np.concatenate([np.zeros((0, 4)), *cells]), list[Spot](), list[Floats]()
    for peak, *place in table[np.argsort(-table[:, 0], kind="stable")[:_MOST_CELLS]].tolist():
        if len(spots) == most or len(tried) == 3 * most or (spots and peak < spots[0].peak - _AS_LIKELY):
            break
        view, row, column = map(int, place)
        sketch, usual = sketches[view], np.median(cosines[view])
        point = sketch.points[row, column]
        if not tried or np.linalg.norm(tried - point, axis=1).min() > _APART_M:
            tried.append(point)
            if wanted.belief([sketch.embeddings[row, column]])[0] >= _WORTH_A_LOOK and peak > usual:
                spots.append(Spot(sketch.keyframe, row, column, point, peak, (cosines[view] - usual) / (peak - usual)))
    return spots
