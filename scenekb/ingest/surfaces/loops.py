"""Whether a run's poses are worth adjusting together, and what they then are."""

from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.poses import invert, pose_from
from scenekb.ingest.surfaces.adjustment import adjusted
from scenekb.ingest.surfaces.pose_track import TRACK, Track
from scenekb.ingest.surfaces.sightings import Sighting
from scenekb.ingest.surfaces.store import Surfaces
from scenekb.ingest.surfaces.surfels import tiles_of
from scenekb.ingest.tuning import ADJUSTMENT
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState

GIVEN = "given_pose"  # the kind of a record, by keyframe

_AHEAD_M = (0, 0, 1.5, 1)  # about where a camera's surfaces are


class Closure(NamedTuple):
    deployment: str
    map_T_cameras: dict[int, Pose]
    track: Track


def note_given(state: MapState, keyframe: Keyframe) -> None:
    state.put_record(GIVEN, str(keyframe.id), (keyframe.deployment, keyframe.map_T_camera))


def closures(state: MapState) -> list[Closure]:
    """For the runs whose given poses the map has contradicted since they were last adjusted."""
    found: list[Closure] = []
    for deployment, record in state.records(TRACK).items():
        if (track := Track(*record)).corrections > track.adjusted_at[0]:
            found += filter(None, [_closure(Surfaces(state), deployment, track)])
    return found


def _closure(surfaces: Surfaces, deployment: str, track: Track) -> Closure | None:
    state, map_T_own = surfaces.state, pose_from(np.eye(3), surfaces.origin)
    given = {int(key): pose for key, (name, pose) in state.records(GIVEN).items() if name == deployment}
    fused = set(map(int, state.record_keys("sighting")))
    keys = sorted(given.keys() & fused)[-ADJUSTMENT.most_keyframes :]
    # The whole map is fused again, so that is done only when it has grown by a share.
    if sum(key > track.adjusted_at[1] for key in keys) < max(ADJUSTMENT.least_share * len(fused), 3):
        return None
    run, own_T_givens = [surfaces.sightings[key] for key in keys], invert(map_T_own) @ [given[key] for key in keys]
    before = np.linalg.inv([one.lens.depth_T_map for one in run])
    after = adjusted(run, own_T_givens, _around(surfaces, before, set(keys)))
    track = track._replace(adjusted_at=(track.corrections, keys[-1]))
    if np.quantile(np.linalg.norm((after - before) @ _AHEAD_M, axis=1), 0.9) < ADJUSTMENT.least_m:
        state.put_record(TRACK, deployment, track)
        return None
    corrections = after @ np.linalg.inv(own_T_givens)
    # A keyframe that was kept only as a witness goes with the fused one before it.
    rows = {key: int(np.searchsorted(keys, key, "right")) - 1 for key in sorted(given) if key >= keys[0]}
    poses = {key: map_T_own @ corrections[row] @ invert(map_T_own) @ given[key] for key, row in rows.items()}
    return Closure(deployment, poses, track._replace(refined_T_given=corrections[-1]))


def _around(surfaces: Surfaces, poses: Floats, run: set[int]) -> list[Sighting]:
    """Earlier ones only: what came after the run's start may have been placed by it."""
    near = surfaces.sightings.of(tiles_of((poses @ _AHEAD_M)[:, :3])[0])
    earlier = [sighting for sighting in near if sighting.keyframe < min(run)]
    return earlier[:: len(earlier) // ADJUSTMENT.most_keyframes + 1]
