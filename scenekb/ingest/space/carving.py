"""What a voxel holds, and how one depth image changes it."""

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.compiled import compiled
from scenekb.ingest.space.grid import Cells

# The low bits of a voxel: 0 unknown, 1 empty, and above that solid, by how many clear views it takes to empty it.
EVIDENCE, EMPTY, _MOST_SOLID = 7, 1, 4
LEVEL, TRAVELLED, _HIT = 8, 16, 32
LEVEL_CELLS = 4  # level surfaces are counted in squares of this side

_MARGIN_M = 0.08
_NEAREST_M = 0.05


@compiled
def integrate(voxels: Cells, bounds: Ints, projection: Floats, clear_m: Floats, surface: Ints) -> tuple[Bools, int]:
    """Empties by one step each voxel within `bounds` that the image sees past, and fills each that holds a point.

    `projection` takes a voxel's index to its pixel. Returns the columns seen through, and how many voxels that changed.
    """
    for point in surface:
        voxels[point[0], point[1], point[2]] |= _HIT
    seen, changed = np.zeros(voxels.shape[:2], np.bool_), 0
    (height, width), p, far_m = clear_m.shape, projection, clear_m.max()
    for x in range(bounds[0, 0], bounds[1, 0] + 1):
        for y in range(bounds[0, 1], bounds[1, 1] + 1):
            u0, v0 = p[0, 0] * x + p[0, 1] * y + p[0, 3], p[1, 0] * x + p[1, 1] * y + p[1, 3]
            depth0_m = p[2, 0] * x + p[2, 1] * y + p[2, 3]
            for z in range(bounds[0, 2], bounds[1, 2] + 1):
                u, v, depth_m = u0 + p[0, 2] * z, v0 + p[1, 2] * z, depth0_m + p[2, 2] * z
                if not (_NEAREST_M < depth_m < far_m and 0 <= u < width * depth_m and 0 <= v < height * depth_m):
                    continue
                row, column = min(int(v / depth_m), height - 1), min(int(u / depth_m), width - 1)
                if depth_m + _MARGIN_M < clear_m[row, column] and not voxels[x, y, z] & _HIT:
                    seen[x, y], evidence = True, voxels[x, y, z] & EVIDENCE
                    if evidence != EMPTY:
                        voxels[x, y, z] += 1 if evidence == 0 else -1
                        changed += 1
    _fill_hits(voxels, surface)
    return seen, changed


@compiled
def _fill_hits(voxels: Cells, surface: Ints) -> None:
    for x, y, z in surface:
        voxel = int(voxels[x, y, z])
        if voxel & _HIT:
            voxels[x, y, z] = voxel & (LEVEL | TRAVELLED) | min(max(voxel & EVIDENCE, EMPTY) + 1, _MOST_SOLID)


@compiled
def mark_levels(voxels: Cells, cells: Ints) -> Bools:
    """Whether each cell is the first to be marked in its square."""
    first = np.zeros(len(cells), np.bool_)
    for row in range(len(cells)):
        x, y, z = cells[row]
        square = x - x % LEVEL_CELLS, y - y % LEVEL_CELLS, z
        first[row] = not voxels[square] & LEVEL
        voxels[square] |= LEVEL
    return first
