from typing import Annotated

from fastapi import APIRouter, Body, Path
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import MapName, ReaderDep, ServiceDep
from scenekb.ingest.commands.areas import AreaAction, EditArea, JoinFloors, Passage
from scenekb.ingest.commands.edits import EditObject, ObjectAction, UndoEdit
from scenekb.ingest.commands.rooms import EditRoom, RoomAction
from scenekb.queries.history.past import current_id
from scenekb.scene.fields import Id

router = APIRouter(tags=["edits"])


class Edit(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    kind: str
    summary: str
    lost: list[str] = Field(default=[], description="The objects that it is about and that are no longer in the map")


@router.get("/maps/{map}/edits")
def list_edits(reader: ReaderDep) -> list[Edit]:
    """The edits in force, oldest first."""
    edits = sorted(reader.records("edit").values(), key=lambda edit: int(edit["id"][1:]))
    known = {*reader.records("unedited"), *reader.record("edited", "overlay", {"parts": []})["parts"]}
    return [
        Edit(**edit, lost=[key for key in edit.get("objects", ()) if not known & {key, current_id(reader, key)}])
        for edit in edits
    ]


@router.post("/maps/{map}/edits/objects")
async def edit_object(service: ServiceDep, name: MapName, edit: Annotated[ObjectAction, Body()]) -> Edit:
    """The edit outlasts later ingests, until it is undone."""
    return Edit(**await service.change(name, EditObject(edit=edit)))


@router.post("/maps/{map}/edits/rooms")
async def edit_room(service: ServiceDep, name: MapName, edit: Annotated[RoomAction, Body()]) -> Edit:
    """The edit outlasts later ingests, until it is undone."""
    return Edit(**await service.change(name, EditRoom(edit=edit)))


@router.post("/maps/{map}/edits/areas")
async def edit_area(service: ServiceDep, name: MapName, edit: AreaAction) -> Edit:
    """Keeps robots out of an area, or says that it is blocked or clear, whatever depth shows."""
    return Edit(**await service.change(name, EditArea(edit=edit)))


@router.post("/maps/{map}/edits/passages")
async def join_floors(service: ServiceDep, name: MapName, passage: Passage) -> Edit:
    """Declares a lift or stairs, which routes then take."""
    return Edit(**await service.change(name, JoinFloors(passage=passage)))


@router.delete("/maps/{map}/edits/{edit}")
async def undo_edit(service: ServiceDep, name: MapName, edit: Annotated[Id, Path()]) -> Edit:
    return Edit(**await service.change(name, UndoEdit(id=edit)))
