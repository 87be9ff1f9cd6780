"""From columns of voxels to the cells of one floor."""

import numpy as np

from scenekb.geometry.arrays import Bools
from scenekb.ingest.space.carving import EMPTY, EVIDENCE, TRAVELLED
from scenekb.ingest.space.grid import CELL_M, FREE, NO_LINTEL, OCCUPIED, OPEN, WALL, Cells, Tile, cell_of, center_m
from scenekb.ingest.space.voxels import Records, columns_of

_DROP_M = -0.25  # empty space right down to here is a stairwell or a ledge
SEEN_ABOVE_M = 0.125  # depth cannot tell what is lower from the floor
_ANKLE_M = 0.2
ROBOT_HEIGHT_M = 1.5
_UNDER_LINTEL_M = 1.85
_OVER_LINTEL_M = (2.25, 2.4)
_HEADROOM_M = 0.15
_MAX_HIDDEN_M = 0.22


def flatten(record: Records, tile: Tile, floor_z: float) -> Cells:
    bottom, top = cell_of(floor_z + np.array([_DROP_M, _OVER_LINTEL_M[1]])).tolist()
    columns = np.ascontiguousarray(np.moveaxis(columns_of(record, tile, bottom, top), 2, 0))
    heights_m = center_m(range(bottom, top)) - floor_z

    def between(low_m: float, high_m: float) -> slice:
        return slice(*np.searchsorted(heights_m, (low_m, high_m)))

    solid, empty = columns & EVIDENCE > EMPTY, columns & EVIDENCE == EMPTY
    occupied = solid[between(SEEN_ABOVE_M, ROBOT_HEIGHT_M)].any(0) | empty[between(_DROP_M, 0.05)].all(0)
    # Seeing over a sofa says nothing of the floor behind it.
    floor_seen = solid[between(-CELL_M, _ANKLE_M)].any(0) | empty[between(0, _ANKLE_M)].any(0)
    # Nor does the floor between a chair's legs say anything of its seat.
    body = between(SEEN_ABOVE_M, ROBOT_HEIGHT_M)
    floor_seen &= (_at_or_above(empty[body]) & ~empty[body]).sum(0) * CELL_M <= _MAX_HIDDEN_M
    free = ~occupied & (floor_seen | (columns[between(0, _OVER_LINTEL_M[0])] & TRAVELLED).any(0))

    storey = between(SEEN_ABOVE_M, _UNDER_LINTEL_M)
    covered = _at_or_above(solid[storey])
    is_open = free | ((empty[storey] & ~covered).sum(0) * CELL_M >= _HEADROOM_M)
    wall = covered[0] & ~is_open
    no_lintel = is_open & empty[between(*_OVER_LINTEL_M)].any(0)
    return (free * FREE + occupied * OCCUPIED + is_open * OPEN + wall * WALL + no_lintel * NO_LINTEL).astype(np.uint8)


def _at_or_above(voxels: Bools) -> Bools:
    """For each height of a column, whether any voxel from there up is set."""
    levels = np.arange(1, len(voxels) + 1, dtype=np.uint8)[:, None, None]
    return levels <= (voxels * levels).max(0)
