"""A person renames, merges or splits rooms."""

from typing import Annotated, Any, Literal

import shapely
from pydantic import BaseModel, ConfigDict, Field

from scenekb.errors import InvalidInput, Missing
from scenekb.ingest.command import Command
from scenekb.ingest.site import Site
from scenekb.scene.fields import Id, Label, Metres
from scenekb.scene.graph import Properties


class _Action(BaseModel):
    model_config = ConfigDict(extra="forbid")

    room: Id


class RenameRoom(_Action):
    action: Literal["rename"]
    label: Label


class MergeRooms(_Action):
    action: Literal["merge"]
    others: list[Id] = Field(min_length=1, max_length=100)


class SplitRoom(_Action):
    action: Literal["split"]
    points_xy: list[tuple[Metres, Metres]] = Field(
        min_length=2, max_length=20, description="One in each new room, which takes the space that is nearest to it"
    )


RoomAction = Annotated[RenameRoom | MergeRooms | SplitRoom, Field(discriminator="action")]


class EditRoom(Command):
    edit: RoomAction

    def apply(self, site: Site) -> dict[str, Any]:
        edit = self.edit
        ids = list(dict.fromkeys([edit.room, *(edit.others if isinstance(edit, MergeRooms) else [])]))
        rooms = [_room(site, key) for key in ids]
        details: dict[str, Any] = {"points_xy": [room["position"][:2] for room in rooms], "z": rooms[0]["position"][2]}
        summary = f"{edit.action} " + " with ".join(
            f"{room['label']} {key}" for key, room in zip(ids, rooms, strict=True)
        )
        if isinstance(edit, RenameRoom):
            details["label"] = edit.label
            summary += f" as {edit.label}"
        elif isinstance(edit, SplitRoom):
            inside = shapely.contains_xy(shapely.from_geojson(rooms[0]["outline"]), edit.points_xy)
            if not inside.all() or len(set(edit.points_xy)) < len(edit.points_xy):
                raise InvalidInput(f"Give different points, all inside room {edit.room}. The floor plan shows it.")
            details["points_xy"] = edit.points_xy
        elif len(rooms) < 2 or len({room["position"][2] for room in rooms}) > 1:
            raise InvalidInput("To merge, name two or more different rooms on one floor.")
        return site.state.put_edit("room", summary, action=edit.action, **details)


def _room(site: Site, room_id: str) -> Properties:
    node = site.state.graph.nodes.get(room_id)
    if not node or node.kind != "Room":
        raise Missing(f"The map has no room {room_id!r}. `scenekb rooms list` shows its rooms.")
    return node.properties
