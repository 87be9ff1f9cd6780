"""A frame as it is stored, and as the keyframe that a map's records now make of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from scenekb.scene.frame import Keyframe
from scenekb.scene.frame_codec import decode_frame

_YEAR_2000_NS = 946_684_800 * 10**9
_MOST_AHEAD_NS = 60 * 10**9


class StoredFrame(NamedTuple):
    deployment: str
    received_ns: int
    body: bytes


def believed_ns(stamp_ns: int, received_ns: int) -> int:
    """A clock that counts from its own start says nothing, and one that is ahead would make later runs old news."""
    return stamp_ns if _YEAR_2000_NS < stamp_ns <= received_ns + _MOST_AHEAD_NS else received_ns


def keyframe_of(keyframe_id: int, stored: StoredFrame, record: Callable[[str, str], Any]) -> Keyframe:
    frame = decode_frame(stored.body)
    if (corrected := record("pose", str(keyframe_id))) is not None:
        frame = replace(frame, world_T_camera=corrected)
    map_T_world = np.array(record("deployment", stored.deployment)["map_T_world"])
    seen_ns = believed_ns(frame.timestamp_ns, stored.received_ns)
    return Keyframe(keyframe_id, stored.deployment, seen_ns, map_T_world @ frame.world_T_camera, frame)
