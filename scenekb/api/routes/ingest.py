import logging
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api import deployments
from scenekb.api.dependencies import MapName, ServiceDep
from scenekb.api.standing import Standing, standing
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
    set_aside: int = Field(description="The deployment's frames so far that are stored and not mapped")


class Retry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    jumps: bool = Field(default=False, description="Also believe the poses that no later frame bore out")
    deployment: Id | None = Field(default=None, description="Make the frames a run of their own, with this name")


@router.put("/maps/{map}/deployments/{deployment}")
async def open_deployment(service: ServiceDep, name: MapName, deployment: str, placement: Placement) -> Standing:
    """Creates the map if it is new. If its place in the map is not known, the deployment starts in a side map."""
    return await deployments.open_deployment(
        service, name, OpenDeployment(id=checked_name(deployment), **placement.model_dump())
    )


@router.get("/maps/{map}/deployments/{deployment}")
def describe_deployment(service: ServiceDep, name: MapName, deployment: str) -> Standing:
    return standing(service.store, name, checked_name(deployment))


@router.put("/maps/{map}/deployments/{deployment}/frames")
async def add_frame(
    service: ServiceDep,
    name: MapName,
    deployment: str,
    key: Annotated[Id, Query(description="Unique within the deployment; a frame sent again changes nothing")],
    frame: Annotated[bytes, Body(media_type="application/msgpack")],
    dropped: Annotated[int, Query(ge=0, le=10**9, description="Keyframes that the robot lost since the last")] = 0,
) -> Receipt:
    """Answers once the frame is durable, or with 429 while the map's backlog is full."""
    add = partial(deployments.add_frame, service, name, checked_name(deployment), key, frame)
    new, set_aside = await to_thread.run_sync(add, limiter=service.decoders)
    if new and dropped:
        service.metrics.dropped.labels(name).inc(dropped)
        log.warning("Deployment %r of map %r dropped %d keyframe(s)", deployment, name, dropped)
    return Receipt(new=new, set_aside=set_aside)


@router.post("/maps/{map}/deployments/{deployment}/settle")
async def settle(service: ServiceDep, name: MapName, deployment: str) -> Standing:
    """Answers when every frame sent so far can be queried. One that is apart is aligned first, if it can be.

    The answer tells of frames that were set aside, and is 409 if all were.
    """
    return await deployments.finish(service, name, checked_name(deployment))


@router.post("/maps/{map}/deployments/{deployment}/retry")
async def retry(service: ServiceDep, name: MapName, deployment: str, request: Retry) -> Standing:
    """Maps the frames that were set aside, from the service's own copies, and then settles."""
    new_name = request.deployment and checked_name(request.deployment)
    return await deployments.retry(service, name, checked_name(deployment), request.jumps, new_name)
