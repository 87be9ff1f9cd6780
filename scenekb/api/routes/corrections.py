from fastapi import APIRouter

from scenekb.api.dependencies import MapName, ServiceDep
from scenekb.api.routes.upkeep import Revision
from scenekb.ingest.commands.corrections import CorrectPoses, NewPoses, Reembed, RemoveDeployment
from scenekb.scene.names import checked_name

router = APIRouter(tags=["corrections"])


@router.put("/maps/{map}/deployments/{deployment}/poses")
def correct_poses(service: ServiceDep, name: MapName, deployment: str, poses: NewPoses) -> Revision:
    """Moves what a deployment saw, as after a loop closure."""
    return Revision(**service.run(name, CorrectPoses(deployment=checked_name(deployment), poses=poses)))


@router.delete("/maps/{map}/deployments/{deployment}")
def remove_deployment(service: ServiceDep, name: MapName, deployment: str) -> Revision:
    """Deletes its frames, and derives the map again from the others."""
    return Revision(**service.run(name, RemoveDeployment(deployment=checked_name(deployment))))


@router.post("/maps/{map}/reembed")
def reembed(service: ServiceDep, name: MapName) -> Revision:
    """Embeds the map's stored views with the model that the service runs now."""
    return Revision(**service.run(name, Reembed()))
