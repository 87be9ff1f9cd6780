"""Pictures of the map and of its objects."""

from scenekb.client.calls.base import Calls


class PictureCalls(Calls):
    def crop(self, object_id: str) -> bytes:
        """A JPEG."""
        return self.get("crop", id=object_id)

    def floor_plan(self) -> bytes:
        """A PNG."""
        return self.get("floor-plan")
