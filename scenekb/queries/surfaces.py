"""The fused surfaces, in blocks that can be fetched one by one and at the detail that a view needs."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import cast

import cv2
import numpy as np
from pydantic import BaseModel, Field

from scenekb.geometry.box import Point
from scenekb.geometry.thinning import one_per_cell
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.surfaces.store import Surfaces
from scenekb.ingest.surfaces.surfels import SPACING_M, TILE_M, Tile, chosen_from, joined, tile_of_key
from scenekb.scene.map_state import MapState

RECORD = "surfels"
DISC = np.dtype([("offset_mm", "<u2", 3), ("normal", "i1", 3), ("rgb", "u1", 3)])
_TILES_ACROSS = 4
_BLOCK_M = _TILES_ACROSS * TILE_M


class Block(BaseModel):
    index: Tile
    corner: Point = Field(description="Its lowest, in the map frame")
    version: int = Field(description="Changes when its surfaces do")


class SurfaceBlocks(BaseModel):
    blocks: list[Block]
    side_m: float = _BLOCK_M
    spacing_m: float = Field(default=SPACING_M, description="Between discs, at full detail")


def surfaces_of(reader: MapReader) -> Surfaces:
    """Only to be read: for that, a map's state need do no more than give records, as a reader does."""
    return Surfaces(cast(MapState, reader))


def surface_blocks(reader: MapReader, tile_versions: Mapping[str, int]) -> SurfaceBlocks:
    versions: defaultdict[Tile, int] = defaultdict(int)
    for key, version in tile_versions.items():
        x, y, z = (index // _TILES_ACROSS for index in tile_of_key(key))
        versions[x, y, z] += version
    origin = surfaces_of(reader).origin
    return SurfaceBlocks(
        blocks=[
            Block(index=index, corner=(origin + np.multiply(index, _BLOCK_M)).tolist(), version=version)
            for index, version in sorted(versions.items())
        ]
    )


def discs_in(reader: MapReader, block: Tile, spacing_m: float) -> np.ndarray:
    tiles = surfaces_of(reader).tiles
    across = (range(index * _TILES_ACROSS, (index + 1) * _TILES_ACROSS) for index in block)
    surfels = joined(tiles[x, y, z] for x, y, z in product(*across))
    if spacing_m > SPACING_M:
        # A cell keeps a disc for each way that its surfaces face, or a wall would lose one of its two sides.
        normals = surfels["normal"]
        facing = np.concatenate([normals, -normals], axis=1).argmax(1)
        apart = np.outer(facing, (0, 0, 2 * _BLOCK_M))
        surfels = chosen_from(surfels, one_per_cell(surfels["point"] + apart, spacing_m))
    discs = np.empty(len(surfels), DISC)
    if len(surfels):
        # Averaging can carry a surfel just out of its tile.
        discs["offset_mm"] = ((surfels["point"] - np.multiply(block, _BLOCK_M)) * 1000).clip(0).round()
        discs["normal"] = (surfels["normal"] * 127).round()
        discs["rgb"] = (cv2.cvtColor(np.ascontiguousarray(surfels["lab"])[None], cv2.COLOR_Lab2RGB)[0] * 255).round()
    return discs
