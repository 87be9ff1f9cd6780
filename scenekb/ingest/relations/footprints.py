"""Measures pairs by the objects' own footprints, where those say more than their boxes."""

import numpy as np
import shapely

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.relations.degrees import Pairs
from scenekb.scene.objects import SceneObject

# A table's outline has a notch wherever something on it hid the top. Wider bays, as in an L-shaped desk, are real.
_NOTCH_RADIUS_M = 0.15
_EDGE_NOISE_M = 0.01


class Footprints:
    def __init__(self, things: list[SceneObject], boxes: Floats) -> None:
        rings = [thing.prism.footprint_xy for thing in things]
        owners = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
        self._polygons = shapely.polygons(shapely.linearrings(np.concatenate(rings), indices=owners))
        self._shaped = shapely.area(self._polygons) < 0.98 * (boxes[:, 1, :2] - boxes[:, 0, :2]).prod(1)
        grown = shapely.buffer(shapely.make_valid(self._polygons[self._shaped]), _NOTCH_RADIUS_M, quad_segs=4)
        self._polygons[self._shaped] = shapely.buffer(grown, _EDGE_NOISE_M - _NOTCH_RADIUS_M, quad_segs=4)
        self._area_m2 = shapely.area(self._polygons)

    def refine(self, pairs: Pairs, a: Ints, b: Ints) -> None:
        """Corrects, in place, pairs that were just made from the boxes of things `a` and `b`."""
        rows = np.flatnonzero((self._shaped[a] | self._shaped[b]) & (self._area_m2[a] > 0) & (self._area_m2[b] > 0))
        a, b = a[rows], b[rows]
        gap_m = shapely.distance(self._polygons[a], self._polygons[b])
        # No wider than the boxes reach, so that the boxes alone find every candidate.
        pairs.gap_m[rows] = np.maximum(gap_m, pairs.gap_m[rows])
        meet, shared_m2 = gap_m == 0, np.zeros(len(rows))
        shared_m2[meet] = shapely.area(shapely.intersection(self._polygons[a[meet]], self._polygons[b[meet]]))
        pairs.cover[rows], pairs.covered[rows] = shared_m2 / self._area_m2[a], shared_m2 / self._area_m2[b]
