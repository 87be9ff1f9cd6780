"""Corrections by hand."""

from collections.abc import Mapping, Sequence
from typing import Literal

from scenekb.client import answers
from scenekb.client.answers import Json
from scenekb.client.calls.base import Calls, Numbers, floats
from scenekb.client.connection import segment


class EditCalls(Calls):
    def relabel(self, object_id: str, label: str) -> answers.Edit:
        return self._edit("relabel", object_id, label=label)

    def set_name(self, object_id: str, name: str | None) -> answers.Edit:
        return self._edit("name", object_id, name=name)

    def set_attributes(self, object_id: str, attributes: Mapping[str, bool | float | str | None]) -> answers.Edit:
        """None removes one."""
        return self._edit("set", object_id, attributes=dict(attributes))

    def dismiss(self, object_id: str) -> answers.Edit:
        return self._edit("dismiss", object_id)

    def merge(self, object_id: str, others: Sequence[str]) -> answers.Edit:
        return self._edit("merge", object_id, others=others)

    def split(self, object_id: str, axis: str | None = None, share: float = 0.5) -> answers.Edit:
        return self._edit("split", object_id, axis=axis, share=share)

    def rename_room(self, room: str, label: str) -> answers.Edit:
        return self.post("edits/rooms", {"action": "rename", "room": room, "label": label})

    def merge_rooms(self, room: str, others: Sequence[str]) -> answers.Edit:
        return self.post("edits/rooms", {"action": "merge", "room": room, "others": others})

    def split_room(self, room: str, points_xy: Sequence[Numbers]) -> answers.Edit:
        return self.post("edits/rooms", {"action": "split", "room": room, "points_xy": list(map(floats, points_xy))})

    def mark_area(
        self, action: Literal["keep_out", "block", "clear"], outline_xy: Sequence[Numbers], floor_z: float = 0.0
    ) -> answers.Edit:
        body = {"action": action, "outline_xy": list(map(floats, outline_xy)), "floor_z": floor_z}
        return self.post("edits/areas", body)

    def import_keep_outs(self, mask: Json) -> answers.Edit:
        """`mask` is an occupancy grid."""
        return self.post("edits/areas", {"action": "keep_out", "mask": mask})

    def join_floors(
        self, by: Literal["lift", "stairs"], stops: Sequence[Numbers], label: str | None = None
    ) -> answers.Edit:
        return self.post("edits/passages", {"by": by, "stops": list(map(floats, stops)), "label": label})

    def edits(self) -> list[answers.Edit]:
        return self.get("edits")

    def undo(self, edit_id: str) -> answers.Edit:
        return self.delete(f"edits/{segment(edit_id)}")
