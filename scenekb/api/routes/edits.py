from typing import Annotated

from fastapi import APIRouter, Body, Path
from pydantic import BaseModel, ConfigDict

from scenekb.api.dependencies import MapName, ReaderDep, ServiceDep
from scenekb.ingest.commands.areas import AreaAction, EditArea, JoinFloors, Passage
from scenekb.ingest.commands.edits import EditObject, ObjectAction, UndoEdit
from scenekb.ingest.commands.rooms import EditRoom, RoomAction
from scenekb.scene.fields import Id

router = APIRouter(tags=["edits"])


class Edit(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    kind: str
    summary: str


@router.get("/maps/{map}/edits")
def list_edits(reader: ReaderDep) -> list[Edit]:
    """The edits in force, oldest first."""
    return sorted((Edit(**edit) for edit in reader.records("edit").values()), key=lambda edit: int(edit.id[1:]))


@router.post("/maps/{map}/edits/objects")
def edit_object(service: ServiceDep, name: MapName, edit: Annotated[ObjectAction, Body()]) -> Edit:
    """The edit outlasts later ingests, until it is undone."""
    return Edit(**service.run(name, EditObject(edit=edit)))


@router.post("/maps/{map}/edits/rooms")
def edit_room(service: ServiceDep, name: MapName, edit: Annotated[RoomAction, Body()]) -> Edit:
    """The edit outlasts later ingests, until it is undone."""
    return Edit(**service.run(name, EditRoom(edit=edit)))


@router.post("/maps/{map}/edits/areas")
def edit_area(service: ServiceDep, name: MapName, edit: AreaAction) -> Edit:
    """Keeps robots out of an area, or says that it is blocked or clear, whatever depth shows."""
    return Edit(**service.run(name, EditArea(edit=edit)))


@router.post("/maps/{map}/edits/passages")
def join_floors(service: ServiceDep, name: MapName, passage: Passage) -> Edit:
    """Declares a lift or stairs, which routes then take."""
    return Edit(**service.run(name, JoinFloors(passage=passage)))


@router.delete("/maps/{map}/edits/{edit}")
def undo_edit(service: ServiceDep, name: MapName, edit: Annotated[Id, Path()]) -> Edit:
    return Edit(**service.run(name, UndoEdit(id=edit)))
