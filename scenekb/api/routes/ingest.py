from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import MapName, ReaderDep, ServiceDep
from scenekb.ingest.command import Settle
from scenekb.ingest.commands.deployments import OpenDeployment
from scenekb.scene.deployment import Deployment
from scenekb.scene.fields import Id, Matrix, PointM
from scenekb.scene.names import checked_name

router = APIRouter(tags=["ingest"])


class Placement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    up_world: PointM = Field((0, 0, 1), description="The up direction in the deployment's own coordinates")
    same_frame: bool = Field(False, description="Its world is that of the map's first deployment")
    map_T_world: Matrix | None = None
    live: bool = Field(False, description="Make frames queryable whenever the stream pauses")


class Receipt(BaseModel):
    new: bool


class Settled(BaseModel):
    revision: int


@router.put("/maps/{map}/deployments/{deployment}")
def open_deployment(service: ServiceDep, name: MapName, deployment: str, placement: Placement) -> Deployment:
    """Creates the map if it is new. A deployment that exists is left as it is."""
    return service.open_deployment(name, OpenDeployment(id=checked_name(deployment), **placement.model_dump()))


@router.get("/maps/{map}/deployments/{deployment}")
def describe_deployment(reader: ReaderDep, deployment: str) -> Deployment:
    return reader.deployment(checked_name(deployment))


@router.put("/maps/{map}/deployments/{deployment}/frames")
def add_frame(
    service: ServiceDep,
    name: MapName,
    deployment: str,
    key: Annotated[Id, Query(description="Unique within the deployment; a frame sent again changes nothing")],
    frame: Annotated[bytes, Body(media_type="application/msgpack")],
) -> Receipt:
    """Answers once the frame is durable, or with 429 while the map's backlog is full."""
    return Receipt(new=service.add_frame(name, checked_name(deployment), key, frame))


@router.post("/maps/{map}/settle")
def settle(service: ServiceDep, name: MapName) -> Settled:
    """Answers when every frame sent so far can be queried."""
    return Settled(**service.run(name, Settle()))
