"""Which faces are floor, ceiling and wall."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.cloud import Cloud, Summary, members_of, thinned

_LEVEL = 0.94  # the least vertical part of a level surface's normal
_UPRIGHT = 0.2
_HEADROOM_M = 2.1  # furniture is lower than this, and ceilings are higher
_FLUSH_M = 0.045
_SPARSE = 8  # one surfel in so many is enough for counting


class Structure(NamedTuple):
    """One row for each face."""

    is_floor: Bools
    is_ceiling: Bools
    wall: Ints  # the number of the wall that the face lies flush with, or -1
    floor_z: Floats  # under the face; NaN if no floor is in sight


def structure_of(cloud: Cloud, faces: Ints, summary: Summary) -> Structure:
    members = members_of(faces)
    floors = _floors(cloud, summary)
    floor_z = _floor_under(summary, [cloud.points[thinned(members[f], summary.sizes[f] // 40 + 1)] for f in floors])
    heights_m, up = summary.centers[:, 2] - floor_z, summary.normals[:, 2]
    is_floor = ((up > 0.8) & (heights_m < 0.035)) | (summary.highs[:, 2] - floor_z < 0.02)
    is_floor[floors] = True
    is_ceiling = (up < -0.7) & ((heights_m > _HEADROOM_M) | (np.isnan(floor_z) & (summary.areas_m2 > 1.5)))
    return Structure(is_floor, is_ceiling, _walls(cloud, summary, members, floor_z), floor_z)


def _floors(cloud: Cloud, summary: Summary) -> list[int]:
    """A floor has no level surface a step below it nearby, and nothing is seen just under it."""
    level = np.flatnonzero((summary.normals[:, 2] > _LEVEL) & (summary.areas_m2 > 0.15))
    sparse, floors = cloud.points[::_SPARSE], []
    for face in level[summary.areas_m2[level] > 0.3]:
        low, high, area_m2 = summary.lows[face], summary.highs[face], summary.areas_m2[face]
        drop_m = summary.centers[face, 2] - summary.centers[level, 2]
        apart_m = np.maximum(summary.lows[level] - high, low - summary.highs[level])[:, :2].max(1)
        lower = summary.areas_m2[level][(drop_m > 0.12) & (drop_m < _HEADROOM_M) & (apart_m < 2)].sum()
        slab = sparse[(sparse[:, 2] < low[2] - 0.06) & (sparse[:, 2] > low[2] - 0.25), :2]
        under = _SPARSE * np.count_nonzero(((slab > low[:2] - 0.1) & (slab < high[:2] + 0.1)).all(1))
        if area_m2 > 8 or (lower < 0.2 * area_m2 and under < 0.05 * summary.sizes[face]):
            floors.append(int(face))
    return floors


def _floor_under(summary: Summary, floors: list[Floats]) -> Floats:
    if not floors:
        return np.full(len(summary.sizes), np.nan)
    points = np.concatenate(floors)
    tree, feet = KDTree(points), np.column_stack([summary.centers[:, :2], summary.lows[:, 2]])
    floor_z = points[tree.query(feet)[1], 2]
    # What hangs under a ceiling is nearer to the floor upstairs than to its own.
    upstairs = floor_z > summary.highs[:, 2] + 0.1
    floor_z[upstairs] = points[tree.query(feet[upstairs] - (0, 0, _HEADROOM_M))[1], 2]
    return floor_z


def _walls(cloud: Cloud, summary: Summary, members: list[Ints], floor_z: Floats) -> Ints:
    """Takes the largest upright face that is left, and if that is a wall, all the faces flush with it."""
    upright = np.abs(summary.normals[:, 2]) < _UPRIGHT
    sparse = np.arange(0, len(cloud.points), _SPARSE)
    sparse = sparse[np.abs(cloud.normals[sparse, 2]) < _UPRIGHT]
    points, normals = cloud.points[sparse], cloud.normals[sparse]
    wall = np.full(len(upright), -1)
    for face in sorted(np.flatnonzero(upright & (summary.areas_m2 > 0.12)), key=lambda f: -summary.sizes[f]):
        if wall[face] >= 0:
            continue
        normal = summary.normals[face] / np.linalg.norm(summary.normals[face])
        axes, center = np.array([normal, [-normal[1], normal[0], 0], [0, 0, 1]]).T, summary.centers[face]
        side_m = (cloud.points[thinned(members[face], 400)] - center) @ axes[:, 1]
        ends_m = side_m.min(), side_m.max()
        ahead_m, side_m, above_m = ((summary.centers - center) @ axes).T
        reach_m = np.maximum(ends_m[0] - side_m, side_m - ends_m[1]).clip(0)
        flush = (np.abs(ahead_m) < _FLUSH_M + 0.02 * reach_m) & (summary.normals @ normal > 0.85) & (reach_m < 2)
        plane = flush & (np.abs(above_m) < 1.5)
        top_z = summary.highs[plane & (reach_m < 1), 2].max()
        is_wall = summary.highs[face, 2] - floor_z[face] > _HEADROOM_M + 0.1
        is_wall |= summary.areas_m2[plane & (wall >= 0) & (reach_m < 1)].sum() > 0.15  # it continues one
        if not is_wall and summary.areas_m2[plane].sum() > 0.5 and not top_z - floor_z[face] < 1.1:
            hidden = _behind((points - center) @ axes, normals @ normal, ends_m, top_z - center[2])
            is_wall = hidden < 0.15 * summary.sizes[plane & (reach_m < 0.5)].sum()
        if is_wall:
            wall[(wall < 0) & flush] = face
    return wall


def _behind(points: Floats, facing: Floats, ends_m: tuple[float, float], top_m: float) -> int:
    """Counts what shows that a plane is the side of a cabinet: surfaces behind it that face its way or rise past it.

    `points` are measured ahead of the plane, along it, and up.
    """
    near = (points[:, 0] < -0.12) & (points[:, 0] > -1.0) & (np.abs(points[:, 2]) < 1.8)
    (_, side_m, up_m), facing = points[near].T, facing[near]
    reach_m = np.maximum(ends_m[0] - side_m, side_m - ends_m[1])
    rises = (reach_m < 0.2) & (up_m > top_m + 0.1) & (facing > -0.5)
    return _SPARSE * int(np.count_nonzero(((reach_m < 0.05) & (facing > 0.9)) | rises))
