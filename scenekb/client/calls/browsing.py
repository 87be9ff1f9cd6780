"""A map in the small pieces that the viewer reads."""

from collections.abc import Sequence
from typing import Literal

from scenekb.client.answers import Json
from scenekb.client.calls.base import Calls, Numbers


class BrowsingCalls(Calls):
    def overview(self) -> Json:
        return self.get("overview")

    def in_view(
        self,
        center_xy: Numbers = (0, 0),
        radius_m: float | None = None,
        low_z: float | None = None,
        high_z: float | None = None,
        limit: int = 1000,
        tasks: str | None = None,
        at: str | None = None,
        places: bool = False,
    ) -> Json:
        x, y = map(float, center_xy)
        return self.get(
            "in-view",
            x=x,
            y=y,
            radius_m=radius_m,
            low_z=low_z,
            high_z=high_z,
            limit=limit,
            tasks=tasks,
            at=at,
            places=places,
        )

    def listing(
        self,
        words: str = "",
        room: str | None = None,
        order: Literal["doubt", "room"] = "doubt",
        tasks: str | None = None,
        offset: int = 0,
        limit: int = 100,
    ) -> Json:
        """A page of the objects, the least sure first."""
        return self.get("listing", words=words, room=room, order=order, tasks=tasks, offset=offset, limit=limit)

    def lookup(self, ids: Sequence[str]) -> dict[str, Json]:
        return self.post("lookup", {"ids": list(ids)})

    def card(self, node_id: str) -> Json:
        return self.get("card", id=node_id)

    def surface_blocks(self) -> Json:
        return self.get("surfaces")

    def surface(self, index: Sequence[int], spacing_m: float = 0) -> bytes:
        """One block's discs, 12 bytes each: millimetres from its corner as uint16, a normal as int8, and RGB."""
        i, j, k = index
        return self.get("surface", i=i, j=j, k=k, spacing_m=spacing_m)
