"""Lays a scan on the surfels: point-to-plane ICP, in which each surfel is paired with the pixel that it falls on."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from scenekb.geometry.arrays import Floats, Ints, Pose
from scenekb.geometry.poses import invert, pose_from, transform
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.association import tiles_in_view
from scenekb.ingest.surfaces.scan import Scan, project
from scenekb.ingest.surfaces.surfels import SurfelTiles, joined

_REACHES_M = (0.2, 0.12, 0.07, 0.04, 0.025, 0.02)
_SETTLED_M = 0.015  # after a step this small, only the finest round is left
_SAMPLE = 8000
_FEWEST_PAIRS = 150
_WEAKEST = 0.012  # of the pairs' weight: a direction that less than this resists is left as it was given
_LEVER_M = 1.0  # a turn counts as the move that it gives at this distance


class Fit(NamedTuple):
    new_T_old: Pose  # moves the scan, in the map frame
    shift_m: float  # how far that moves the surfaces off themselves, as a root mean square
    agreement: float  # the share of the surfels in view that the scan then lies on
    born: int  # the keyframe by which half of those had been seen
    center: Floats  # of those


def register(tiles: SurfelTiles, scan: Scan) -> Fit | None:
    """None if the scan shows too little that is known."""
    parts = [tiles[tile] for tile in tiles_in_view(scan)]
    stride = sum(map(len, parts)) // _SAMPLE + 1
    surfels = joined(part[::stride] for part in parts)
    points, normals = np.ascontiguousarray(surfels["point"]), np.ascontiguousarray(surfels["normal"])
    firmness, new_T_old = surfels["support"].astype(np.float32), np.eye(4)
    waiting = list(_REACHES_M)
    while waiting:
        reach_m = waiting.pop(0)
        camera_T_map = scan.camera_T_map @ invert(new_T_old)
        rows, pairs, gaps_m, in_view = _paired(points, normals, firmness, scan, new_T_old, camera_T_map, reach_m)
        if len(rows) < _FEWEST_PAIRS:
            return None
        step = _step(pairs, gaps_m)
        new_T_old = step @ new_T_old
        if np.abs(transform(step, pairs[::16, :3]) - pairs[::16, :3]).max() < _SETTLED_M:
            del waiting[:-1]
    moves = transform(new_T_old, pairs[:, :3]) - pairs[:, :3]
    shift_m = np.sqrt(np.average((moves * pairs[:, 3:6]).sum(1) ** 2, weights=pairs[:, 6]))
    born = int(np.median(surfels["born"][rows]))
    return Fit(new_T_old, float(shift_m), len(rows) / in_view, born, pairs[:, :3].mean(0))


def _step(pairs: Floats, gaps_m: Floats) -> Pose:
    points, normals, weights = pairs[:, :3], pairs[:, 3:6], pairs[:, 6] / pairs[:, 6].sum()
    center = weights @ points
    slopes = np.hstack([np.cross(points - center, normals) / _LEVER_M, normals])
    strengths, directions = np.linalg.eigh(slopes.T @ (slopes * weights[:, None]))
    pulls = directions.T @ (slopes.T @ (weights * gaps_m))
    move = directions @ np.where(strengths > _WEAKEST, pulls / strengths.clip(_WEAKEST), 0)
    turn = Rotation.from_rotvec(move[:3] / _LEVER_M).as_matrix()
    return pose_from(turn, center + move[3:] - turn @ center)


@compiled
def _paired(
    points: Floats, normals: Floats, firmness: Floats, scan: Scan, new_T_old: Pose, camera_T_map: Pose, reach_m: float
) -> tuple[Ints, Floats, Floats, int]:
    """The paired surfels; rows of point, normal and weight; their gaps; and how many surfels could have been paired."""
    height, width = scan.depth_m.shape
    rows, pairs, gaps_m = np.empty(len(points), np.int64), np.empty((len(points), 7)), np.empty(len(points))
    count = in_view = 0
    for i in range(len(points)):
        column, row, z = project(points[i, 0], points[i, 1], points[i, 2], camera_T_map, scan.intrinsics)
        u, v = int(column + 0.5), int(row + 0.5)
        if not (0 <= u < width and 0 <= v < height) or scan.depth_m[v, u] == 0:
            continue
        gap_m = agreement = 0.0
        for axis in range(3):
            moved, turned = new_T_old[axis, 3], 0.0
            for other in range(3):
                moved += new_T_old[axis, other] * scan.points[v, u, other]
                turned += new_T_old[axis, other] * scan.normals[v, u, other]
            gap_m += normals[i, axis] * (points[i, axis] - moved)
            agreement += normals[i, axis] * turned
            pairs[count, axis], pairs[count, 3 + axis] = moved, normals[i, axis]
        scale_m = reach_m + 0.003 * z * z
        if agreement > 0.75 and abs(scan.depth_m[v, u] - z) < 0.25:
            in_view += 1
            if abs(gap_m) < 1.5 * scale_m:
                pairs[count, 6] = firmness[i] * (1 - (gap_m / (1.5 * scale_m)) ** 2) ** 2 / (1 + 0.3 * z * z)
                rows[count], gaps_m[count] = i, gap_m
                count += 1
    return rows[:count], pairs[:count], gaps_m[:count], in_view
