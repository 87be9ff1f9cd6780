"""One thing's surfels, read from the store together with those round it."""

import math
from collections import ChainMap
from collections.abc import Collection
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np

from scenekb.errors import Missing
from scenekb.geometry.arrays import Bools, Floats, Pose
from scenekb.geometry.box import Box
from scenekb.geometry.poses import invert, pose_from, transform
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.parts import PART
from scenekb.ingest.details.traces import TRACE, Trace
from scenekb.ingest.segments.cloud import thinned
from scenekb.ingest.surfaces.sightings import Sighting, sighting_from
from scenekb.ingest.surfaces.store import Surfaces
from scenekb.ingest.surfaces.surfels import SURFEL, Surfels, chosen_from, joined, tiles_around
from scenekb.migrations.records import FORMAT
from scenekb.queries.grasping.selection import selections_of
from scenekb.queries.history.past import current_id
from scenekb.scene.map_state import MapState
from scenekb.scene.points import POINT

_ROUNDING_M = 0.001
_SAMPLE = 400
_MOST_CANDIDATES = 48
_NEAR_ENOUGH_M = 0.7


class Specimen:
    """Surfels and sightings count from the surfaces' origin. `world` is the frame that was asked for.

    With `fused`, what a closer look found has the map's surfels in its box, which are coarser but have true normals.
    """

    def __init__(
        self, reader: MapReader, node_id: str, map_T_world: Pose, around_m: float = 0.05, fused: bool = False
    ) -> None:
        self.id, self.revision, self._reader = current_id(reader, node_id), reader.revision, reader
        self._selections = selections_of(reader, self.id)
        if reader.record("objects", "format") != FORMAT:
            raise Missing("The map's surfaces are in an earlier version's format. Any edit or ingest converts them.")
        # As long as nothing is put, the surfaces ask of a map's state only for records.
        self._surfaces = surfaces = Surfaces(cast(MapState, reader))
        self.world_T_surfaces = invert(map_T_world) @ pose_from(np.eye(3), surfaces.origin)
        boxes = [Box.around(np.array(selection.box) - surfaces.origin) for selection in self._selections]
        tiles = sorted({tile for box in boxes for tile in tiles_around(box.grown(around_m))})
        surfels = joined(surfaces.tiles[tile] for tile in tiles)
        (is_own, is_near, is_replaced), traced = np.zeros((3, len(surfels)), bool), list[Surfels]()
        for box, (_, field, numbers, objects) in zip(boxes, self._selections, strict=True):
            is_near |= _within(surfels, box.grown(around_m))
            is_inside = _within(surfels, box.grown(_ROUNDING_M))
            if field is None or (field == "trace" and fused):
                is_own |= is_inside
            elif field == "trace":
                traced += [self._traced(key, Trace(*record)) for key, record in reader.records(TRACE, objects).items()]
                is_replaced |= is_inside
            else:
                is_own |= is_inside & np.isin(surfels[field], list(numbers))
        self.own = joined([chosen_from(surfels, is_own), *traced])
        self.around = chosen_from(surfels, is_near & ~is_own & ~is_replaced)
        if not len(self.own):
            raise Missing(f"The map keeps no surface of {self.id!r}. Drive past it, or run `scenekb maps rederive`.")

    def _traced(self, key: str, trace: Trace) -> Surfels:
        """They are taken to face the camera that found them."""
        surfels, keyframe = np.zeros(len(trace.points), SURFEL), self._records([key])[0]["views"][0][0]
        surfels["point"] = trace.points - self._surfaces.origin
        rays = self._surfaces.sightings[keyframe].position - surfels["point"]
        surfels["normal"] = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        surfels["lab"] = cv2.cvtColor(trace.rgb[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]
        return surfels

    def _records(self, keys: Collection[str]) -> list[dict[str, Any]]:
        by_kind = [self._reader.records(kind, keys) for kind in ("unedited", "object", PART)]
        return list(ChainMap(*by_kind).values())

    def points(self) -> np.ndarray:
        points = np.empty(len(self.own), POINT)
        points["position_m"] = transform(self.world_T_surfaces, self.own["point"].astype(float))
        points["rgb"] = np.rint(255 * cv2.cvtColor(self.own["lab"][None], cv2.COLOR_Lab2RGB)[0].clip(0, 1))
        return points

    def world_T_camera(self, camera_T_surfaces: Floats) -> Pose:
        return self.world_T_surfaces @ invert(np.asarray(camera_T_surfaces, float))

    def look(self, sighting: Sighting) -> tuple[Floats, float]:
        """Where a sample of its points shows in the colour image, and the share of them that does."""
        pixels, visible = sighting.look(*self._sample)
        return pixels[visible], float(visible.mean())

    def sightings(self) -> list[Sighting]:
        """Best first: the most of it, the nearest and the sharpest.

        Only its objects' own keyframes count, since an earlier one shows what stood there before.
        """
        objects = {key for selection in self._selections for key in selection.objects}
        records = self._records(objects)
        best = [keyframe for record in records for keyframe, *_ in record["views"]]
        keyframes = dict.fromkeys([*best, *(keyframe for record in records for keyframe in record["keyframes"])])
        middle, ranked = self._sample[0].mean(0), []
        # Slow mode may have used a keyframe that was never fused, and so has no sighting.
        for key, record in self._reader.records("sighting", list(map(str, keyframes))[:_MOST_CANDIDATES]).items():
            sighting = sighting_from(int(key), record)
            if share := self.look(sighting)[1]:
                range_m = max(math.dist(sighting.position, middle), _NEAR_ENOUGH_M)
                ranked.append((share * sighting.sharpness / range_m, sighting))
        return [sighting for _, sighting in sorted(ranked, key=lambda pair: -pair[0])]

    @cached_property
    def _sample(self) -> tuple[Floats, Floats]:
        chosen = thinned(np.arange(len(self.own)), _SAMPLE)
        return self.own["point"][chosen], self.own["normal"][chosen]


def _within(surfels: Surfels, box: Box) -> Bools:
    x, y, z = ((values >= low) & (values <= high) for values, low, high in zip(surfels["point"].T, *box, strict=True))
    return x & y & z
