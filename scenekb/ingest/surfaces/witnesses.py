"""Keeps a few keyframes of each spot from a second deployment, so that removing the first does not remove the spot.

They are stored and not fused. Two deployments are enough, so storage still follows the size of the site.
"""

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.poses import invert
from scenekb.ingest.surfaces.scan import Scan
from scenekb.ingest.surfaces.surfels import TILE_M, tile_key, tiles_of
from scenekb.scene.map_state import MapState

RECORD = "tile_witnesses"

_DEPLOYMENTS = 2
_KEYFRAMES = 2  # of each, for each side of a tile: what one keyframe alone saw is taken for noise
_WORTH_KEEPING, _COUNTED = 0.04, 0.025  # shares of the image; the gap keeps noise from asking for more
_STEP = 8  # pixels


class Witnesses:
    """Of the tiles that one keyframe shows, from the side that it shows them."""

    def __init__(self, state: MapState, scan: Scan, deployment: str) -> None:
        self._state, self._deployment = state, deployment
        eye, depth_m = invert(scan.camera_T_map)[:3, 3], scan.depth_m[::_STEP, ::_STEP]
        tiles, index = tiles_of(scan.points[::_STEP, ::_STEP][depth_m > 0])
        self._shares = {
            f"{tile_key(tile)} {_side(eye - (np.array(tile) + 0.5) * TILE_M)}": count / depth_m.size
            for tile, count in zip(tiles, np.bincount(index).tolist(), strict=True)
        }

    def are_lacking(self) -> bool:
        is_alone = self._state.record("objects", "latest", {}).keys() <= {self._deployment}
        shown = (key for key, share in self._shares.items() if share >= _WORTH_KEEPING)
        return not is_alone and any(self._has_room(self._state.record(RECORD, key, {})) for key in shown)

    def add(self) -> None:
        for key, share in self._shares.items():
            if share >= _COUNTED and self._has_room(counts := self._state.record(RECORD, key, {})):
                self._state.put_record(RECORD, key, counts | {self._deployment: counts.get(self._deployment, 0) + 1})

    def _has_room(self, counts: dict[str, int]) -> bool:
        return counts[self._deployment] < _KEYFRAMES if self._deployment in counts else len(counts) < _DEPLOYMENTS


def _side(towards_eye: Floats) -> int:
    return int(np.arctan2(towards_eye[1], towards_eye[0]) // (np.pi / 2) % 4)
