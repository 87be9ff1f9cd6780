"""What an arm needs of an object or a task object."""

from base64 import b64decode

import numpy as np

from scenekb.client import answers
from scenekb.client.calls.base import Calls
from scenekb.scene.points import POINT


class GraspingCalls(Calls):
    def points_of(self, object_id: str, *, deployment: str | None = None) -> np.ndarray:
        """Records with the fields `position_m` and `rgb`."""
        return np.frombuffer(self.get("points", id=object_id, deployment=deployment), POINT)

    def shape(self, object_id: str, *, deployment: str | None = None, views: int | None = None) -> answers.Shape:
        return self.get("shape", id=object_id, deployment=deployment, views=views)

    def view(self, object_id: str, keyframe: int | None = None, *, deployment: str | None = None) -> answers.ObjectView:
        """The best view, unless a keyframe from `shape` is named. Each image is the bytes of a file."""
        view = self.get("view", id=object_id, keyframe=keyframe, deployment=deployment)
        return view | {name: b64decode(view[name]) for name in ("color", "depth_mm", "mask")}
