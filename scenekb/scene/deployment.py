"""One run of one robot, and where its own coordinates lie in a map."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from scenekb.scene.fields import Matrix
from scenekb.scene.frame import Frame, Keyframe

_YEAR_2000_NS = 946_684_800 * 10**9


class Deployment(BaseModel):
    id: str
    number: int  # the order of joining, from 1
    map_T_world: Matrix
    placed_by: Literal["first", "same_frame", "given", "aligned"]
    residual_m: float | None = None  # of an alignment
    live: bool = False

    def keyframe(self, keyframe_id: int, frame: Frame, received_ns: int) -> Keyframe:
        """A source whose clock counts from its own start is dated by when its frames arrived."""
        seen_ns = frame.timestamp_ns if frame.timestamp_ns > _YEAR_2000_NS else received_ns
        return Keyframe(keyframe_id, self.id, seen_ns, np.array(self.map_T_world) @ frame.world_T_camera, frame)
