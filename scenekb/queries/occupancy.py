"""A floor as an occupancy grid, for Nav2."""

import base64
import zlib

import numpy as np

from scenekb.errors import InvalidInput, Missing
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.commands.occupancy import OccupancyGrid
from scenekb.ingest.space.grid import CELL_M, FREE, KEEP_OUT, OCCUPIED, Tile
from scenekb.queries.routes.terrain import Terrain


def occupancy_of(reader: MapReader, floor: str | None, keep_out: bool) -> OccupancyGrid:
    """The obstacles, or a mask of the keep-outs. Both cover the same cells."""
    with reader.snapshot() as reader:
        terrain = Terrain(reader)
        listed = ", ".join(f"{key} at {z:.2f} m" for key, z in terrain.heights.items())
        if floor is None and len(terrain.heights) > 1:
            raise InvalidInput(f"The map has several floors: {listed}. Name one with --floor.")
        floor = floor or next(iter(terrain.heights), "")
        if not (tiles := [tile for tile in map(Tile.from_key, reader.records("cells")) if tile.floor == floor]):
            raise Missing(f"The map has no such floor. It has: {listed or 'none; ingest a recording first'}.")
        grid = terrain.grid("cells", tiles)
    if keep_out:
        values = np.where(grid.values & KEEP_OUT, np.int8(100), np.int8(0))
    else:
        values = np.select([grid.values & OCCUPIED > 0, grid.values & FREE > 0], np.array([100, 0], np.int8), -1)
    x, y = (grid.corner * CELL_M).round(3).tolist()
    return OccupancyGrid(
        width=values.shape[0],
        height=values.shape[1],
        resolution_m=CELL_M,
        origin=[x, y, 0],
        floor_z=terrain.heights[floor],
        data=base64.b64encode(zlib.compress(values.T.astype(np.int8).tobytes())),
    )
