"""From columns of voxels to the cells of one floor."""

import numpy as np

from scenekb.ingest.space.grid import CELL_M, FREE, NO_LINTEL, OCCUPIED, OPEN, WALL, Cells, Tile, cell_of, center_m
from scenekb.ingest.space.voxels import EMPTY, EVIDENCE, TRAVELLED, Voxels

_DROP_M = -0.25  # empty space right down to here is a stairwell or a ledge
_STEP_M = 0.1  # what is lower cannot be told from the floor
_ANKLE_M = 0.2
_ROBOT_HEIGHT_M = 1.5
_UNDER_LINTEL_M = 1.85
_OVER_LINTEL_M = (2.25, 2.4)
_HEADROOM_M = 0.15


def flatten(voxels: Voxels, tile: Tile, floor_z: float) -> Cells:
    bottom, top = cell_of(floor_z + np.array([_DROP_M, _OVER_LINTEL_M[1]])).tolist()
    columns = np.ascontiguousarray(np.moveaxis(voxels.columns(tile.x, tile.y, bottom, top), 2, 0))
    heights_m = center_m(range(bottom, top)) - floor_z

    def between(low_m: float, high_m: float) -> slice:
        return slice(*np.searchsorted(heights_m, (low_m, high_m)))

    solid, empty = columns & EVIDENCE > EMPTY, columns & EVIDENCE == EMPTY
    above_floor_m = _STEP_M + CELL_M / 2
    occupied = solid[between(above_floor_m, _ROBOT_HEIGHT_M)].any(0) | empty[between(_DROP_M, 0.05)].all(0)
    # Seeing over a sofa says nothing of the floor behind it.
    floor_seen = solid[between(-CELL_M, _ANKLE_M)].any(0) | empty[between(0, _ANKLE_M)].any(0)
    free = ~occupied & (floor_seen | (columns[between(0, _OVER_LINTEL_M[0])] & TRAVELLED).any(0))

    storey = between(above_floor_m, _UNDER_LINTEL_M)
    covered = np.logical_or.accumulate(solid[storey][::-1], axis=0)[::-1]
    is_open = free | ((empty[storey] & ~covered).sum(0) * CELL_M >= _HEADROOM_M)
    wall = covered[0] & ~is_open
    no_lintel = is_open & empty[between(*_OVER_LINTEL_M)].any(0)
    return (free * FREE + occupied * OCCUPIED + is_open * OPEN + wall * WALL + no_lintel * NO_LINTEL).astype(np.uint8)
