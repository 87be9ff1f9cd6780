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
    sparse, floors = cloud.points[::8], []
    for face in level[summary.areas_m2[level] > 0.3]:
        low, high, area_m2 = summary.lows[face], summary.highs[face], summary.areas_m2[face]
        drop_m = summary.centers[face, 2] - summary.centers[level, 2]
        apart_m = np.maximum(summary.lows[level] - high, low - summary.highs[level])[:, :2].max(1)
        lower = summary.areas_m2[level][(drop_m > 0.12) & (drop_m < _HEADROOM_M) & (apart_m < 2)].sum()
        slab = sparse[(sparse[:, 2] < low[2] - 0.06) & (sparse[:, 2] > low[2] - 0.25), :2]
        under = 8 * np.count_nonzero(((slab > low[:2] - 0.1) & (slab < high[:2] + 0.1)).all(1))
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
    """A wall rises above furniture, or else is the last surface that faces its way: a cabinet has one behind it."""
    upright = np.abs(summary.normals[:, 2]) < _UPRIGHT
    sparse = np.arange(0, len(cloud.points), 8)
    sparse = sparse[np.abs(cloud.normals[sparse, 2]) < _UPRIGHT]
    points, normals = cloud.points[sparse], cloud.normals[sparse]
    wall = np.full(len(upright), -1)
    for face in sorted(np.flatnonzero(upright & (summary.areas_m2 > 0.2)), key=lambda f: -summary.sizes[f]):
        if wall[face] >= 0:
            continue
        normal = summary.normals[face] / np.linalg.norm(summary.normals[face])
        along, center = np.array([-normal[1], normal[0], 0]), summary.centers[face]
        own = (cloud.points[thinned(members[face], 400)] - center) @ along
        start, end = own.min(), own.max()
        offsets = summary.centers - center
        side_m = offsets @ along
        reach_m = np.maximum(start - side_m, side_m - end).clip(0)
        flush = (np.abs(offsets @ normal) < _FLUSH_M + 0.01 * reach_m) & (summary.normals @ normal > 0.85)
        near = flush & (reach_m < 0.5) & (np.abs(offsets[:, 2]) < 1.5)
        offsets = points[normals @ normal > 0.9] - center
        depth_m, side_m = -offsets @ normal, offsets @ along
        in_line = (side_m > start - 0.05) & (side_m < end + 0.05) & (np.abs(offsets[:, 2]) < 1.8)
        behind = 8 * np.count_nonzero(in_line & (depth_m > 0.12) & (depth_m < 1.0))
        height_m = summary.highs[face, 2] - floor_z[face]
        backmost = behind < 0.15 * summary.sizes[near].sum() and summary.areas_m2[near].sum() > 0.6
        if height_m > _HEADROOM_M + 0.1 or (backmost and not summary.highs[near, 2].max() - floor_z[face] < 1.1):
            wall[(wall < 0) & flush & (reach_m < 2)] = face
    return wall
