"""A frame as it is stored, and as the keyframe that a map's records now make of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from scenekb.scene.frame import Keyframe
from scenekb.scene.frame_codec import decode_frame

_YEAR_2000_NS = 946_684_800 * 10**9


class StoredFrame(NamedTuple):
    deployment: str
    received_ns: int
    body: bytes


def keyframe_of(keyframe_id: int, stored: StoredFrame, record: Callable[[str, str], Any]) -> Keyframe:
    frame = decode_frame(stored.body)
    if (corrected := record("pose", str(keyframe_id))) is not None:
        frame = replace(frame, world_T_camera=corrected)
    map_T_world = np.array(record("deployment", stored.deployment)["map_T_world"])
    # A source whose clock counts from its own start is dated by when its frames arrived.
    seen_ns = frame.timestamp_ns if frame.timestamp_ns > _YEAR_2000_NS else stored.received_ns
    return Keyframe(keyframe_id, stored.deployment, seen_ns, map_T_world @ frame.world_T_camera, frame)
