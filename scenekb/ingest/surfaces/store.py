"""A map's surfels and sightings, opened as needed between two checkpoints."""

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.ingest.surfaces.sightings import Sightings
from scenekb.ingest.surfaces.surfels import SurfelTiles
from scenekb.migrations.records import FORMAT
from scenekb.scene.map_state import MapState


class Surfaces:
    """Its coordinates count from `origin`: single precision cannot hold those of a georeferenced map."""

    def __init__(self, state: MapState) -> None:
        self.state = state
        self.tiles, self.sightings = SurfelTiles(state), Sightings(state)
        self.origin: Floats = state.record("objects", "origin", np.zeros(3))

    def anchor_near(self, position: Floats) -> None:
        if self.state.record("objects", "origin") is None:
            self.origin = position.round(-3)
            self.state.put_record("objects", "origin", self.origin)
            self.state.put_record("objects", "format", FORMAT)

    def in_map(self, box: Box) -> Box:
        return Box.around(np.array(box) + self.origin)
