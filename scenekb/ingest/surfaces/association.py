"""Geometry-first association: each surfel near the camera is looked up in the scan, and confirmed or refuted."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.geometry.poses import invert
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.scan import REACH_M, Scan, project
from scenekb.ingest.surfaces.surfels import LIGHTNESS, SPACING_M, TILE_M, Surfels, SurfelTiles, Tile

UNSEEN, SEEN_THROUGH, DOUBTED, COVERED = -1, -2, -3, -4
FULL_SUPPORT = 3  # so many clear views of an empty spot remove a surface
_OTHER_COLOR = 16.0
_SAME_LIGHT = 0.25  # with more of the view in another colour than this, it is the light that has changed


@compiled
def tolerance_m(range_m: float) -> float:
    """How far two readings of one surface can differ: pose error, and depth noise that grows with range squared."""
    return 0.022 + 0.007 * range_m * range_m


class Tally(NamedTuple):
    """Of one body's surfels."""

    confirmed: int
    refuted: int
    unclear: int  # there is a surface, but of another colour or slope


@dataclass(frozen=True, eq=False)
class Comparison:
    """A scan against the map. Nothing has changed yet."""

    scan: Scan
    pixels: dict[Tile, Ints]  # for each surfel: the flat index of its pixel, or why it has none
    explained: Bools  # pixels that the map already has a surfel for
    tallies: dict[int, Tally]  # by the body that owns the surfels
    gone: int  # surfels
    poor_share: float  # of what is seen again: so far seen only in passing, or from much farther away


def compare(tiles: SurfelTiles, scan: Scan, visit_start: int, may_refute: bool = True) -> Comparison:
    """`visit_start` is a keyframe. What was last seen before it may since have been covered by something flat."""
    explained = np.zeros(scan.depth_m.shape, np.bool_)
    # Eroding depth forgives a pose that is a few pixels off, and a pixel with no reading refutes nothing.
    nearest_m = cv2.erode(scan.depth_m, np.ones((7, 7), np.uint8)) * np.float32(may_refute)
    pixels = {}
    for tile in tiles_in_view(scan):
        if len(surfels := tiles[tile]) and len(own := _look_up(surfels, scan, nearest_m, explained)):
            pixels[tile] = own
    if may_refute:
        _find_covered(tiles, pixels, scan, visit_start, explained)
    sums = np.zeros(3)
    verdicts = [_sum_up(tiles[tile], own, scan, sums) for tile, own in pixels.items()]
    codes, counts = np.unique(np.concatenate([np.zeros(0, np.int64), *verdicts]), return_counts=True)
    counted = dict(zip(codes.tolist(), counts.tolist(), strict=True))
    tallies = {code // 3: Tally(*(counted.get(code // 3 * 3 + k, 0) for k in range(3))) for code in counted}
    area, poor, gone = sums.tolist()
    return Comparison(scan, pixels, explained, tallies, int(gone), poor / max(area, 1e-9))


def _find_covered(tiles: SurfelTiles, pixels: dict[Tile, Ints], scan: Scan, visit_start: int, explained: Bools) -> None:
    """A magazine that is put down or taken away changes no depth, only the colour of a patch of table."""
    recolored = {tile: _recolored(tiles[tile], own, scan, visit_start) for tile, own in pixels.items()}
    count = sum(map(np.count_nonzero, recolored.values()))
    if not 20 < count < _SAME_LIGHT * sum(np.count_nonzero(own >= 0) for own in pixels.values()):
        return
    patches = np.zeros((2, *explained.shape), np.bool_)
    for tile, own in pixels.items():
        _cover_by_kind(patches, scan, own, recolored[tile])
    cores = cv2.erode((patches[1] & ~patches[0]).view(np.uint8), np.ones((7, 7), np.uint8))
    covered = cv2.dilate(cores, np.ones((17, 17), np.uint8)).view(np.bool_) & patches[1]
    for tile, own in pixels.items():
        own[recolored[tile] & covered.ravel()[own.clip(0)]] = COVERED
    explained &= ~covered | patches[0]


def tiles_in_view(scan: Scan) -> list[Tile]:
    """Those that come within the pyramid from the camera to its farthest reading."""
    height, width = scan.depth_m.shape
    fx, fy, cx, cy = scan.intrinsics
    far_m = float(scan.depth_m.max()) + 0.1
    rays = np.array([[(u - cx) / fx, (v - cy) / fy, 1] for u, v in ((0, 0), (width, 0), (width, height), (0, height))])
    map_T_camera = invert(scan.camera_T_map)
    eye, rays = map_T_camera[:3, 3], rays @ map_T_camera[:3, :3].T
    corners = np.vstack([eye, eye + (far_m * rays).clip(-REACH_M, REACH_M)]) // TILE_M
    low, high = corners.min(0).astype(int), corners.max(0).astype(int)
    tiles = np.indices(high - low + 1).reshape(3, -1).T + low
    inward = np.vstack([np.cross(rays, np.roll(rays, -1, 0)), -map_T_camera[:3, 2]])
    deepest = ((tiles + 0.5) * TILE_M - eye) @ inward.T + np.abs(inward).sum(1) * (TILE_M / 2 + 0.05)
    return [(x, y, z) for x, y, z in tiles[(deepest > (0, 0, 0, 0, -far_m)).all(1)].tolist()]


@compiled
def cover(covered: Bools, scan: Scan, v: int, u: int, radius_m: float) -> None:
    """Marks the pixels whose points lie within a radius of this pixel's point."""
    points = scan.points
    height, width = covered.shape
    reach = int(radius_m * scan.intrinsics[0] / scan.depth_m[v, u]) + 1
    x, y, z, limit = points[v, u, 0], points[v, u, 1], points[v, u, 2], np.float32(radius_m * radius_m)
    for row in range(max(v - reach, 0), min(v + reach + 1, height)):
        for column in range(max(u - reach, 0), min(u + reach + 1, width)):
            dx, dy, dz = points[row, column, 0] - x, points[row, column, 1] - y, points[row, column, 2] - z
            covered[row, column] |= dx * dx + dy * dy + dz * dz < limit


@compiled
def _look_up(surfels: Surfels, scan: Scan, nearest_m: Floats, explained: Bools) -> Ints:
    """Empty if none of the surfels is in sight."""
    height, width = scan.depth_m.shape
    pixels = np.full(len(surfels), UNSEEN, np.int32)
    for i in range(len(surfels)):
        surfel = surfels[i]
        point = surfel["point"]
        column, row, z = project(point[0], point[1], point[2], scan.camera_T_map, scan.intrinsics)
        u, v = int(column + 0.5), int(row + 0.5)
        if not (0 <= u < width and 0 <= v < height) or scan.depth_m[v, u] == 0:
            continue
        tolerance = tolerance_m(max(z, surfel["range_m"]))
        agreement = off_plane = 0.0
        for axis in range(3):
            agreement += surfel["normal"][axis] * scan.normals[v, u, axis]
            off_plane += scan.normals[v, u, axis] * (scan.points[v, u, axis] - point[axis])
        if abs(off_plane) < tolerance and abs(scan.depth_m[v, u] - z) < 2.5 * tolerance:
            if agreement > 0.2:
                pixels[i] = v * width + u
                cover(explained, scan, v, u, 1.15 * SPACING_M)
            elif agreement > -0.6 and surfel["support"] == 1:
                pixels[i] = DOUBTED  # noise, unless it is the back of a thin thing
        elif nearest_m[v, u] > z + tolerance:
            pixels[i] = SEEN_THROUGH
    return pixels if (pixels != UNSEEN).any() else pixels[:0]


@compiled
def differs(own: Floats, lab: Floats, v: int, u: int) -> bool:
    lightness, a, b = own[0] - lab[v, u, 0], own[1] - lab[v, u, 1], own[2] - lab[v, u, 2]
    return (LIGHTNESS * lightness) ** 2 + a * a + b * b > _OTHER_COLOR**2


@compiled
def _recolored(surfels: Surfels, pixels: Ints, scan: Scan, visit_start: int) -> Bools:
    found, width = np.zeros(len(surfels), np.bool_), scan.depth_m.shape[1]
    for i in range(len(surfels)):
        if pixels[i] >= 0 and surfels[i]["keyframe"] < visit_start and surfels[i]["owner"] > 0:
            v, u = pixels[i] // width, pixels[i] % width
            found[i] = surfels[i]["normal"][2] > 0.7 and differs(surfels[i]["lab"], scan.lab, v, u)
    return found


@compiled
def _cover_by_kind(covered: Bools, scan: Scan, pixels: Ints, kinds: Bools) -> None:
    width = scan.depth_m.shape[1]
    for i in np.nonzero(pixels >= 0)[0]:
        cover(covered[int(kinds[i])], scan, pixels[i] // width, pixels[i] % width, SPACING_M)


@compiled
def _sum_up(surfels: Surfels, pixels: Ints, scan: Scan, sums: Floats) -> Ints:
    """Adds to the image areas seen and poorly known, and to the count of surfels gone.

    Returns a code for each owned surfel in view: three times its owner, plus its field's number in a `Tally`.
    """
    verdicts, count, width = np.empty(len(surfels), np.int64), 0, scan.depth_m.shape[1]
    for i in range(len(surfels)):
        surfel, verdict = surfels[i], 1 if pixels[i] == SEEN_THROUGH or pixels[i] == COVERED else 2
        sums[2] += verdict == 1
        if pixels[i] >= 0:
            v, u = pixels[i] // width, pixels[i] % width
            z, verdict = scan.depth_m[v, u], 2 * differs(surfel["lab"], scan.lab, v, u)
            sums[0] += 1 / z**2
            sums[1] += (surfel["support"] < FULL_SUPPORT or surfel["range_m"] > 1.3 * z) / z**2
        if pixels[i] != UNSEEN and surfel["owner"] > 0:
            verdicts[count] = 3 * surfel["owner"] + verdict
            count += 1
    return verdicts[:count]
