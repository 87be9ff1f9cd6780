"""Pictures of the map and of its objects."""

from typing import Literal

from scenekb.client.calls.base import Calls


class PictureCalls(Calls):
    def crop(self, object_id: str) -> bytes:
        """A JPEG."""
        return self.get("crop", id=object_id)

    def change_picture(self, object_id: str, time: str, side: Literal["before", "after"]) -> bytes:
        """A JPEG of the spot of one of its changes. `time` is that change's."""
        return self.get("change-picture", id=object_id, time=time, side=side)

    def floor_plan(self) -> bytes:
        """A PNG."""
        return self.get("floor-plan")
