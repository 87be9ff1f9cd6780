"""Geometry-first association: each surfel near the camera is looked up in the scan, and confirmed or refuted."""

from dataclasses import dataclass

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.geometry.poses import invert, transform
from scenekb.ingest.objects.compiled import compiled
from scenekb.ingest.objects.scan import Scan, project
from scenekb.ingest.objects.surfels import SPACING_M, SURFEL, Surfels, SurfelTiles, Tile, joined, tiles_between

UNSEEN, SEEN_THROUGH, DOUBTED = -1, -2, -3
FULL_SUPPORT = 3  # so many clear views of an empty spot remove a surface
MAX_WEIGHT = 8.0  # old evidence fades, so that a surface can change its colour
NEW_SHARE = 0.03
NEW_BLOB_PX = 12  # after erosion; a mug at three metres
GONE_SURFELS = 150


@compiled
def tolerance_m(range_m: float) -> float:
    """How far two readings of one surface can differ: pose error, and depth noise that grows with range squared."""
    return 0.022 + 0.007 * range_m * range_m


@dataclass(frozen=True, eq=False)
class Comparison:
    """A scan against the map. Nothing has changed yet."""

    scan: Scan
    pixels: dict[Tile, Ints]  # for each surfel: the flat index of its pixel, or why it has none
    explained: Bools  # pixels that the map already has a surfel for
    seen: Surfels
    seen_depth_m: Floats
    touched: set[int]  # the pieces that fusing would change

    @property
    def shows_change(self) -> bool:
        """There is a surface that the map lacks, or the map has one that is not there."""
        new = ((self.scan.depth_m > 0) & ~self.explained).astype(np.uint8)
        gone = sum(np.count_nonzero(pixels == SEEN_THROUGH) for pixels in self.pixels.values())
        blobs = cv2.erode(new, np.ones((5, 5), np.uint8))
        return bool(new.mean() > NEW_SHARE or blobs.sum() > NEW_BLOB_PX or gone > GONE_SURFELS)

    @property
    def unsearched_share(self) -> float:
        """How much of the image the detector has never had a look at."""
        if not len(self.seen):
            return 1.0
        searched = np.average(self.seen["searched"], weights=self.seen_depth_m**-2)
        return float(1 - searched * np.count_nonzero(self.explained) / np.count_nonzero(self.scan.depth_m))

    @property
    def shows_better(self) -> bool:
        """Much of the view has been seen only in passing, or only from much farther away."""
        poor = (self.seen["support"] < FULL_SUPPORT) | (self.seen["range_m"] > 1.3 * self.seen_depth_m)
        return bool(len(poor) and np.average(poor, weights=self.seen_depth_m**-2) > 0.15)


def compare(tiles: SurfelTiles, scan: Scan) -> Comparison:
    explained = np.zeros(scan.depth_m.shape, np.bool_)
    # Eroding depth forgives a pose that is a few pixels off, and a pixel with no reading refutes nothing.
    nearest_m = cv2.erode(scan.depth_m, np.ones((7, 7), np.uint8))
    pixels, seen, depths, owners = {}, [], [np.zeros(0, np.float32)], [np.zeros(0, np.int32)]
    for tile in _tiles_in_view(scan):
        if len(surfels := tiles[tile]):
            found = _look_up(surfels, scan, nearest_m, explained)
            if (found != UNSEEN).any():
                pixels[tile] = found
                owners.append(surfels["owner"][found != UNSEEN])
                seen.append(surfels[found >= 0])
                depths.append(scan.depth_m.ravel()[found[found >= 0]])
    touched = {number for number in np.unique(np.concatenate(owners)).tolist() if number > 0}
    return Comparison(scan, pixels, explained, joined(seen), np.concatenate(depths), touched)


def fuse(tiles: SurfelTiles, comparison: Comparison, keyframe_id: int, searched: bool) -> list[Tile]:
    """Returns the tiles that the scan saw or changed."""
    first_mask = (keyframe_id & 0xFFFF) << 16
    for tile, pixels in comparison.pixels.items():
        tiles[tile] = _blend(tiles[tile], pixels, comparison.scan, first_mask, searched)
    room = np.zeros(np.count_nonzero(~comparison.explained), SURFEL)
    born = _sprout(room, comparison.scan, comparison.explained.copy(), first_mask, searched)
    return sorted({*comparison.pixels, *tiles.add(born)})


def _tiles_in_view(scan: Scan) -> list[Tile]:
    height, width = scan.depth_m.shape
    fx, fy, cx, cy = scan.intrinsics
    rays = np.array([[0, 0, 0], *([(u - cx) / fx, (v - cy) / fy, 1] for u in (0, width) for v in (0, height))])
    corners = transform(invert(scan.camera_T_map), rays * float(scan.depth_m.max()))
    return list(tiles_between(corners.min(0) - 0.1, corners.max(0) + 0.1))


@compiled
def _cover(covered: Bools, scan: Scan, v: int, u: int, radius_m: float) -> None:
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
                _cover(explained, scan, v, u, 1.15 * SPACING_M)
            elif agreement > -0.6 and surfel["support"] == 1:
                pixels[i] = DOUBTED  # noise, unless it is the back of a thin thing
        elif nearest_m[v, u] > z + tolerance:
            pixels[i] = SEEN_THROUGH
    return pixels


@compiled
def _absorb(surfels: Surfels, i: int, scan: Scan, v: int, u: int, first_mask: int, searched: bool) -> None:
    surfel, z = surfels[i], scan.depth_m[v, u]
    weight = 1 / max(z, 0.7) ** 3
    share = weight / (weight + surfel["weight"])
    length = 0.0
    for axis in range(3):
        surfel["point"][axis] += share * (scan.points[v, u, axis] - surfel["point"][axis])
        surfel["normal"][axis] += share * (scan.normals[v, u, axis] - surfel["normal"][axis])
        surfel["lab"][axis] += share * (scan.lab[v, u, axis] - surfel["lab"][axis])
        length += surfel["normal"][axis] ** 2
    for axis in range(3):
        surfel["normal"][axis] /= np.sqrt(length)
    if scan.masks[v, u] and (surfel["mask"] == 0 or z < 0.8 * surfel["range_m"]):
        surfel["mask"] = first_mask + scan.masks[v, u]
    surfel["weight"] = min(surfel["weight"] + weight, MAX_WEIGHT)
    surfel["range_m"] = min(surfel["range_m"], z)
    surfel["support"] = min(surfel["support"] + 1, FULL_SUPPORT)
    surfel["searched"] |= searched


@compiled
def _blend(surfels: Surfels, pixels: Ints, scan: Scan, first_mask: int, searched: bool) -> Surfels:
    width, kept = scan.depth_m.shape[1], 0
    for i in range(len(surfels)):
        if pixels[i] >= 0:
            _absorb(surfels, i, scan, pixels[i] // width, pixels[i] % width, first_mask, searched)
        elif pixels[i] != UNSEEN:
            surfels[i]["support"] -= 1
        if surfels[i]["support"] > 0:
            surfels[kept] = surfels[i]
            kept += 1
    return surfels[:kept]


@compiled
def _sprout(blank: Surfels, scan: Scan, explained: Bools, first_mask: int, searched: bool) -> Surfels:
    count = 0
    for v in range(explained.shape[0]):
        for u in range(explained.shape[1]):
            if scan.depth_m[v, u] > 0 and not explained[v, u]:
                blank[count]["range_m"] = scan.depth_m[v, u]
                _absorb(blank, count, scan, v, u, first_mask, searched)
                _cover(explained, scan, v, u, SPACING_M)
                count += 1
    return blank[:count]
