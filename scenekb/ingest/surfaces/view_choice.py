"""Which few keyframes the models are run on: those that, chosen greedily, cover the surfaces two or three times."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.surfaces.sightings import Sighting

_BEST_RANGE_M = 1.2
_FULL_SHARPNESS = 3.0
_PER_VIEW = 0.7  # of what is still unknown of a surface, one perfect view tells this much


@dataclass(frozen=True, eq=False)
class Sight:
    """The points that one keyframe shows."""

    sighting: Sighting
    indices: Ints
    places: Floats  # in shares of the colour image's width and height
    ranges_m: Floats

    def only(self, kept: Bools) -> "Sight":
        return Sight(self.sighting, self.indices[kept], self.places.compress(kept, 0), self.ranges_m[kept])

    @cached_property
    def qualities(self) -> Floats:
        """From 0 to 1: near, sharp, and not at the rim, where things are cut off."""
        rim = np.minimum(self.places, 1 - self.places)
        inside = (0.4 + 4 * np.minimum(rim[:, 0], rim[:, 1])).clip(max=1)
        return inside * np.minimum(_BEST_RANGE_M / self.ranges_m, 1) ** 0.5 * clarity(self.sighting)


def clarity(sighting: Sighting) -> float:
    return min(max(sighting.sharpness - 1, 0.1) / (_FULL_SHARPNESS - 1), 1) ** 0.5


def sight_of(sighting: Sighting, points: Floats, normals: Floats) -> Sight:
    pixels, visible = sighting.look(points, normals)
    indices = np.flatnonzero(visible)
    offsets = points.take(indices, 0) - sighting.position.astype(np.float32)
    places = (pixels.take(indices, 0) + 0.5) / sighting.lens.color_size.astype(np.float32)
    return Sight(sighting, indices, places, np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))


def note_studied(studied: Floats, sight: Sight) -> None:
    studied[sight.indices] += (1 - studied[sight.indices]) * _PER_VIEW * sight.qualities


def choose_views(sights: Sequence[Sight], studied: Floats, interest_m2: Floats, least_gain: float) -> list[Sighting]:
    """Best first. `interest_m2` is the area that each point stands for, less if it is dull."""
    studied, chosen = studied.copy(), []
    # Halfway between counting by area, which favours far views, and by pixels, which favours near ones.
    worths = [interest_m2[s.indices] * s.qualities / s.ranges_m.clip(0.5) for s in sights]
    gains = np.full(len(sights), np.inf)
    while len(gains) and gains.max() >= least_gain:
        # Gains only fall, so one that is still the largest when brought up to date is the best.
        best = int(gains.argmax())
        gains[best] = worths[best] @ (1 - studied[sights[best].indices]) ** 2
        if gains[best] >= max(gains.max(), least_gain):
            chosen.append(sights[best].sighting)
            note_studied(studied, sights[best])
            gains[best] = -1
    return chosen
