"""Whether a keyframe is worth fusing and keeping. This is why storage follows the site, and not the hours driven."""

import math

import cv2
import numpy as np

from scenekb.geometry.arrays import Bools, Pose
from scenekb.geometry.poses import invert, separation
from scenekb.ingest.surfaces.association import SEEN_THROUGH, Comparison
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.surfaces.store import Surfaces
from scenekb.ingest.surfaces.surfels import tile_key

_NEW_SHARE = 0.03
_NEW_BLOB_PX = 12  # after erosion; a mug at three metres
_GONE_SURFELS = 200
_POOR_SHARE = 0.15
_SAME_VIEW_M, _SAME_VIEW_DEG = 0.08, 6.0


def is_novel(surfaces: Surfaces, comparison: Comparison) -> bool:
    """It shows a surface that the map lacks, or refutes one, or gives a better view from somewhere new."""
    new = (comparison.scan.depth_m > 0) & ~comparison.explained
    if not (_is_much(new) or comparison.gone > _GONE_SURFELS or comparison.poor_share > _POOR_SHARE):
        return False
    twin = _twin(surfaces, comparison)
    if twin is None:
        return True
    # Real poses contradict one another by centimetres. What was seen from here before is no news, fused or not.
    new[new] = ~twin.shows(comparison.scan.points[new], comparison.scan.normals[new], comparison.scan.lab[new])
    refuted = (surfaces.tiles[tile]["point"][own == SEEN_THROUGH] for tile, own in comparison.pixels.items())
    gone = sum(int(np.count_nonzero(~twin.sees_through(points))) for points in refuted)
    return _is_much(new) or gone > _GONE_SURFELS


def _is_much(new: Bools) -> bool:
    blobs = cv2.erode(new.view(np.uint8), np.ones((5, 5), np.uint8))
    return bool(np.count_nonzero(new) > _NEW_SHARE * new.size or np.count_nonzero(blobs) > _NEW_BLOB_PX)


def _twin(surfaces: Surfaces, comparison: Comparison) -> Sighting | None:
    """The kept keyframe with the nearest view, if that is nearly the same and nothing has left the spot since."""
    pose = invert(comparison.scan.camera_T_map)
    cleared = max((surfaces.state.record("tile_cleared", tile_key(tile), 0) for tile in comparison.pixels), default=0)
    eye = pose[:3, 3].tolist()
    near = [s for s in surfaces.sightings.of(comparison.pixels) if math.dist(s.position, eye) < _SAME_VIEW_M]
    twins = [sighting for sighting in near[::-1] if sighting.keyframe > cleared and _gap(pose, sighting) < 1]
    return min(twins, key=lambda sighting: _gap(pose, sighting), default=None)


def _gap(pose: Pose, sighting: Sighting) -> float:
    distance_m, angle_deg = separation(pose, invert(sighting.lens.depth_T_map))
    return max(distance_m / _SAME_VIEW_M, angle_deg / _SAME_VIEW_DEG)
