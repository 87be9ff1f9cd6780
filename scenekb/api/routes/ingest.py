import logging
from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api import deployments
from scenekb.api.dependencies import MapName, ServiceDep
from scenekb.api.deployments import Standing
from scenekb.ingest.commands.deployments import OpenDeployment
from scenekb.scene.fields import Id, Matrix, PointM
from scenekb.scene.names import checked_name

log = logging.getLogger(__name__)
router = APIRouter(tags=["ingest"])


class Placement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    up_world: PointM = Field(default=(0, 0, 1), description="The up direction in the deployment's own coordinates")
    same_frame: bool = Field(default=False, description="Its world is that of the map's first deployment")
    map_T_world: Matrix | None = None
    live: bool = Field(default=False, description="Make frames queryable whenever the stream pauses")


class Receipt(BaseModel):
    new: bool


@router.put("/maps/{map}/deployments/{deployment}")
def open_deployment(service: ServiceDep, name: MapName, deployment: str, placement: Placement) -> Standing:
    """Creates the map if it is new. If its place in the map is not known, the deployment starts in a side map."""
    return deployments.open_deployment(
        service, name, OpenDeployment(id=checked_name(deployment), **placement.model_dump())
    )


@router.get("/maps/{map}/deployments/{deployment}")
def describe_deployment(service: ServiceDep, name: MapName, deployment: str) -> Standing:
    return deployments.standing(service, name, checked_name(deployment))


@router.put("/maps/{map}/deployments/{deployment}/frames")
def add_frame(
    service: ServiceDep,
    name: MapName,
    deployment: str,
    key: Annotated[Id, Query(description="Unique within the deployment; a frame sent again changes nothing")],
    frame: Annotated[bytes, Body(media_type="application/msgpack")],
    dropped: Annotated[int, Query(ge=0, le=10**9, description="Keyframes that the robot lost since the last")] = 0,
) -> Receipt:
    """Answers once the frame is durable, or with 429 while the map's backlog is full."""
    new = deployments.add_frame(service, name, checked_name(deployment), key, frame)
    if new and dropped:
        service.metrics.dropped.labels(name).inc(dropped)
        log.warning("Deployment %r of map %r dropped %d keyframe(s)", deployment, name, dropped)
    return Receipt(new=new)


@router.post("/maps/{map}/deployments/{deployment}/settle")
def settle(service: ServiceDep, name: MapName, deployment: str) -> Standing:
    """Answers when every frame sent so far can be queried. One that is apart is aligned first, if it can be."""
    return deployments.finish(service, name, checked_name(deployment))
