"""Arrays of bytes kept one to a record, compressed."""

import zlib
from dataclasses import dataclass

import numpy as np

from scenekb.ingest.space.grid import TILE, Cells, Tile
from scenekb.scene.map_state import MapState


def inflate(body: bytes) -> Cells:
    return np.frombuffer(zlib.decompress(body), np.uint8)


def tile_from(body: bytes | None) -> Cells:
    return np.zeros((TILE, TILE), np.uint8) if body is None else inflate(body).reshape(TILE, TILE)


def deflate(values: Cells) -> bytes:
    return zlib.compress(values.tobytes(), 1)


@dataclass(frozen=True)
class TileStore:
    """A tile of zeros has no record."""

    state: MapState
    kind: str

    def get(self, tile: Tile) -> Cells:
        return tile_from(self.state.record(self.kind, tile.key))

    def put(self, tile: Tile, values: Cells) -> bool:
        """Whether that changed anything."""
        if np.array_equal(values, self.get(tile)):
            return False
        if values.any():
            self.state.put_record(self.kind, tile.key, deflate(values))
        else:
            self.state.drop_record(self.kind, tile.key)
        return True

    def tiles(self) -> list[Tile]:
        return [Tile.from_key(key) for key in self.state.record_keys(self.kind)]
