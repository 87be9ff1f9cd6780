"""Whether a map can take a keyframe whose pose is believed, and what is noted of one that it takes."""

import math

import numpy as np

from scenekb.errors import ScenekbError
from scenekb.geometry.arrays import Floats
from scenekb.ingest.site import Site
from scenekb.ingest.trails import distance_in_words
from scenekb.scene.frame import Keyframe
from scenekb.scene.frame_codec import check_frame
from scenekb.scene.map_state import MapState

MAX_REACH_M = 50_000  # surfaces are held in single precision, which steps by 4 mm at this distance
VISITED_CELL_M = 2.0


def why_unfit(site: Site, keyframe: Keyframe) -> str | None:
    try:
        check_frame(keyframe.frame)
    except ScenekbError as error:
        return str(error)
    if too_far := beyond_reach(site, keyframe.map_T_camera[:3, 3]):
        return (
            f"It lies {too_far}, so its world is another. Place the run with `scenekb deployments correct "
            "--map-from-world` and then `retry` it, or `retry --as` a run of its own."
        )
    return None


def beyond_reach(site: Site, position_m: Floats) -> str | None:
    """How far it is, if that is too far. The first position that a map is asked about is its centre."""
    if (center_m := site.state.record("map", "center")) is None:
        kept = (site.context.keyframe(key).map_T_camera[:3, 3] for key in site.keyframe_ids())
        site.state.put_record("map", "center", center_m := next(kept, position_m))
    if (distance_m := math.dist(position_m, center_m)) <= MAX_REACH_M:
        return None
    return f"{distance_in_words(distance_m)} from where the map began, and a map reaches {MAX_REACH_M // 1000} km"


def note_intake(state: MapState, keyframe: Keyframe) -> None:
    """Where the deployment has been, which outlasts the keyframe's images, and whether its clock is ahead."""
    visited = state.record("visited", keyframe.deployment, np.zeros((0, 3), np.int32))
    cell = np.floor(keyframe.frame.world_T_camera[:3, 3] / VISITED_CELL_M).astype(np.int32)
    if not (visited == cell).all(1).any():
        state.put_record("visited", keyframe.deployment, np.vstack([visited, cell]))
    deployment = state.record("deployment", keyframe.deployment)
    if keyframe.frame.timestamp_ns > keyframe.seen_ns and not deployment.get("clock_ahead_s"):
        ahead_s = round((keyframe.frame.timestamp_ns - keyframe.seen_ns) / 1e9)
        state.put_record("deployment", keyframe.deployment, deployment | {"clock_ahead_s": ahead_s})
