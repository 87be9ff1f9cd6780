from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query
from pydantic import Field

from scenekb.api.dependencies import MapName, ServiceDep
from scenekb.api.routes.upkeep import Revision
from scenekb.api.standing import holder
from scenekb.ingest.commands.corrections import (
    CorrectPoses,
    NewPoses,
    Rederive,
    Reembed,
    RemoveDeployment,
    UndoCorrection,
)
from scenekb.scene.names import checked_name

router = APIRouter(tags=["corrections"])


class Moved(Revision):
    moved_m: float = Field(description="The farthest that a keyframe moved")


class Removed(Revision):
    loss: str | None = Field(default=None, description="What went with it, though other deployments saw it too")


@router.put("/maps/{map}/deployments/{deployment}/poses")
async def correct_poses(service: ServiceDep, name: MapName, deployment: str, poses: NewPoses) -> Moved:
    """Moves what a deployment saw, as after a loop closure."""
    return Moved(**await service.change(name, CorrectPoses(deployment=checked_name(deployment), poses=poses)))


@router.delete("/maps/{map}/deployments/{deployment}/poses")
async def undo_correction(service: ServiceDep, name: MapName, deployment: str) -> Moved:
    """Undoes the deployment's latest correction."""
    return Moved(**await service.change(name, UndoCorrection(deployment=checked_name(deployment))))


@router.delete("/maps/{map}/deployments/{deployment}")
async def remove_deployment(
    service: ServiceDep,
    name: MapName,
    deployment: str,
    accept_loss: Annotated[bool, Query(description="Go on even if what another deployment saw is lost")] = False,
) -> Removed:
    """Deletes its frames, and derives the map again from the others. 409 says what else that would lose."""
    reader, _ = await to_thread.run_sync(holder, service.store, name, checked_name(deployment))
    if reader.name == name:
        return Removed(**await service.change(name, RemoveDeployment(deployment=deployment, accept_loss=accept_loss)))
    await to_thread.run_sync(service.store.delete_map, reader.name)
    return Removed(revision=(await to_thread.run_sync(service.store.reader, name)).revision)


@router.post("/maps/{map}/reembed")
async def reembed(service: ServiceDep, name: MapName) -> Revision:
    """Embeds the map's stored views with the model that the service runs now."""
    return Revision(**await service.change(name, Reembed()))


@router.post("/maps/{map}/rederive")
async def rederive(service: ServiceDep, name: MapName) -> Revision:
    """Maps the stored keyframes again with the service's present models. Ids and edits stay with their things."""
    return Revision(**await service.change(name, Rederive()))
