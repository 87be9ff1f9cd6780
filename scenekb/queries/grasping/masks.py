"""Which pixels of a depth image lie on a thing."""

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Pose
from scenekb.geometry.camera import Camera
from scenekb.ingest.compiled import compiled
from scenekb.ingest.surfaces.association import tolerance_m
from scenekb.ingest.surfaces.scan import NEAREST_M, intrinsics_of, project
from scenekb.ingest.surfaces.surfels import SPACING_M, Surfels, joined

_DISC_M = 1.25 * SPACING_M  # so that the discs leave no gaps
_ACROSS = 2.0  # an offset from a disc's plane counts so many times over, which keeps a thing apart from its table


def depth_mask(own: Surfels, around: Surfels, depth_m: Floats, camera: Camera, camera_T_surfaces: Pose) -> Bools:
    """The pixels whose nearest surfel is one of the thing's own. One with no depth is never among them."""
    surfels = joined([own, around])
    points, normals = np.ascontiguousarray(surfels["point"]), surfels["normal"] @ camera_T_surfaces[:3, :3].T
    return _nearest_is_own(points, normals, len(own), depth_m, np.array(camera_T_surfaces), intrinsics_of(camera))


@compiled
def _nearest_is_own(
    points: Floats, normals_camera: Floats, own_count: int, depth_m: Floats, camera_T_points: Pose, intrinsics: Floats
) -> Bools:
    (height, width), (fx, fy, cx, cy) = depth_m.shape, intrinsics
    mask, least = np.zeros((height, width), np.bool_), np.full((height, width), np.inf, np.float32)
    for i in range(len(points)):
        column, row, z = project(points[i, 0], points[i, 1], points[i, 2], camera_T_points, intrinsics)
        if z < NEAREST_M:
            continue
        x, y, (nx, ny, nz) = (column - cx) / fx * z, (row - cy) / fy * z, normals_camera[i]
        reach_m, wide, high = _DISC_M + tolerance_m(z), _DISC_M * fx / z, _DISC_M * fy / z
        for v in range(max(int(row - high + 1), 0), min(int(row + high) + 1, height)):
            for u in range(max(int(column - wide + 1), 0), min(int(column + wide) + 1, width)):
                seen = depth_m[v, u]
                if abs(seen - z) < reach_m and (i < own_count or mask[v, u]):
                    dx, dy, dz = (u - cx) / fx * seen - x, (v - cy) / fy * seen - y, seen - z
                    gap = dx * dx + dy * dy + dz * dz + (_ACROSS * (dx * nx + dy * ny + dz * nz)) ** 2
                    if gap < least[v, u]:
                        least[v, u], mask[v, u] = gap, i < own_count
    return mask
