"""The records that objects are derived from, opened as needed between two checkpoints."""

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.ingest.objects.pieces import Piece, Pieces
from scenekb.ingest.objects.sightings import Sightings
from scenekb.ingest.objects.surfels import SurfelTiles
from scenekb.scene.map_state import MapState


class Workspace:
    """Its coordinates count from `origin`: single precision cannot hold those of a georeferenced map."""

    def __init__(self, state: MapState) -> None:
        self.state = state
        self.tiles, self.pieces, self.sightings = SurfelTiles(state), Pieces(state), Sightings(state)
        self.origin: Floats = state.record("objects", "origin", np.zeros(3))

    def anchor_near(self, position: Floats) -> None:
        if self.state.record("objects", "origin") is None:
            self.origin = position.round(-3)
            self.state.put_record("objects", "origin", self.origin)

    def in_map(self, box: Box) -> Box:
        return Box.around(np.array(box) + self.origin)

    def pieces_of(self, object_id: str) -> list[Piece]:
        """Largest first."""
        return [piece for piece in map(self.pieces.get, self.state.record("object_pieces", object_id, [])) if piece]

    def save(self) -> None:
        self.tiles.save()
        self.pieces.save()
