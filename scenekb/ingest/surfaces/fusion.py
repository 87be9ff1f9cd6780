"""Folds a scan into the surfels: averages those that it confirms, wears down the refuted, and adds new ones."""

import numpy as np

from scenekb.geometry.arrays import Bools, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.association import COVERED, FULL_SUPPORT, UNSEEN, Comparison, cover, differs
from scenekb.ingest.surfaces.scan import Scan
from scenekb.ingest.surfaces.surfels import SPACING_M, SURFEL, Surfels, SurfelTiles

_MAX_WEIGHT = 8.0  # old evidence fades, so that a surface can follow a corrected pose


def fuse(tiles: SurfelTiles, comparison: Comparison, keyframe: int) -> Surfels:
    """Updates the surfels that the scan saw, and returns new ones for the rest of it."""
    for tile, pixels in comparison.pixels.items():
        tiles[tile] = _blend(tiles[tile], pixels, comparison.scan, keyframe)
    blank = np.zeros(np.count_nonzero(~comparison.explained), SURFEL)
    return _sprout(blank, comparison.scan, comparison.explained.copy(), keyframe)


@compiled
def _absorb(surfels: Surfels, i: int, scan: Scan, v: int, u: int, keyframe: int) -> None:
    surfel, z = surfels[i], scan.depth_m[v, u]
    weight = 1 / max(z, 0.7) ** 3
    share = weight / (weight + surfel["weight"])
    length = 0.0
    if surfel["weight"] == 0 or not differs(surfel["lab"], scan.lab, v, u):
        surfel["keyframe"] = keyframe
    for axis in range(3):
        surfel["point"][axis] += share * (scan.points[v, u, axis] - surfel["point"][axis])
        surfel["normal"][axis] += share * (scan.normals[v, u, axis] - surfel["normal"][axis])
        surfel["lab"][axis] += share * (scan.lab[v, u, axis] - surfel["lab"][axis])
        length += surfel["normal"][axis] ** 2
    for axis in range(3):
        surfel["normal"][axis] /= np.sqrt(length)
    surfel["weight"] = min(surfel["weight"] + weight, _MAX_WEIGHT)
    surfel["range_m"] = min(surfel["range_m"], z)
    surfel["support"] = min(surfel["support"] + 1, FULL_SUPPORT)


@compiled
def _blend(surfels: Surfels, pixels: Ints, scan: Scan, keyframe: int) -> Surfels:
    width, kept = scan.depth_m.shape[1], 0
    for i in range(len(surfels)):
        if pixels[i] >= 0:
            _absorb(surfels, i, scan, pixels[i] // width, pixels[i] % width, keyframe)
        elif pixels[i] != UNSEEN:
            surfels[i]["support"] -= FULL_SUPPORT if pixels[i] == COVERED else 1
        if surfels[i]["support"] > 0:
            surfels[kept] = surfels[i]
            kept += 1
    return surfels[:kept]


@compiled
def _sprout(blank: Surfels, scan: Scan, explained: Bools, keyframe: int) -> Surfels:
    count = 0
    for v in range(explained.shape[0]):
        for u in range(explained.shape[1]):
            if scan.depth_m[v, u] > 0 and not explained[v, u]:
                blank[count]["range_m"], blank[count]["born"] = scan.depth_m[v, u], keyframe
                _absorb(blank, count, scan, v, u, keyframe)
                cover(explained, scan, v, u, SPACING_M)
                count += 1
    return blank[:count]
