from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.api.dependencies import GrantDep, MapName, ReaderDep, ServiceDep
from scenekb.api.routes.upkeep import Revision
from scenekb.api.service import Service
from scenekb.geometry.poses import transform
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.command import Command
from scenekb.ingest.commands.areas import ReportDriven
from scenekb.ingest.commands.occupancy import ImportOccupancy, ImportPlaces, OccupancyGrid
from scenekb.queries.export import node_json
from scenekb.queries.find import is_open_question
from scenekb.queries.floor_plan import floor_plan_png
from scenekb.queries.history.past import current_id
from scenekb.queries.occupancy import occupancy_of
from scenekb.queries.routes import DEFAULT_RADIUS_M, Route, find_route, present_map_T_world, route_in_deployment_frame
from scenekb.queries.routes.destinations import destinations, named_outright
from scenekb.scene.fields import Id, PointM, Text

router = APIRouter(tags=["space"])


class RouteRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: PointM
    to: Text = Field(description="A thing's or a room's id, a room's name, or a description of a thing")
    robot_radius_m: float = Field(DEFAULT_RADIUS_M, ge=0, le=2)
    deployment: Id | None = Field(None, description="Whose own frame the start and the answer are in; else the map's")
    reach_m: float | None = Field(None, gt=0, le=5, description="From its centre. Default: 0.75 more than the radius")
    put: Id | None = Field(None, description="An object to put down on the target, for which a free spot is wanted")
    stairs: bool = Field(False, description="Whether it can take stairs. Lifts are always taken")
    look: bool = Field(True, description="Look closer if no label settles it, with a token that may write")

    @model_validator(mode="after")
    def _reaches_past_itself(self) -> Self:
        if self.reach_m is not None and self.reach_m <= self.robot_radius_m:
            raise ValueError("reach_m counts from the robot's centre, so it must exceed robot_radius_m")
        return self


class Space(BaseModel):
    floor: str
    rooms: int = Field(description="In the whole map, as are the places")
    places: int
    plan_pose: list[float] = Field([0, 0, 0], description="Where the import's own frame was found to lie: x, y and yaw")
    revision: int


async def _imported(service: Service, name: str, command: Command) -> Space:
    result = await service.change(name, command, create=True)
    counts = await run_sync(lambda: service.store.reader(name).counts())
    return Space(**result, rooms=counts.get("Room", 0), places=counts.get("Place", 0))


@router.post("/maps/{map}/route")
def route(service: ServiceDep, reader: ReaderDep, grant: GrantDep, request: RouteRequest) -> Route:
    """The shortest way to a pose from which an object is in reach, or into a room. Unreachable is an answer."""
    may_look = request.look and service.may_look(grant)
    if may_look and not named_outright(reader, request.to) and is_open_question(reader, service.models, request.to):
        reader = service.planner.inspector.look_closer(reader, [request.to])
    return reader.of_one_revision(partial(_route, service, request))


def _route(service: Service, request: RouteRequest, reader: MapReader) -> Route:
    targets = destinations(reader, service.models, request.to)
    map_T_world = present_map_T_world(reader, request.deployment)
    start = tuple(transform(map_T_world, np.array(request.start)).tolist())
    put = request.put and current_id(reader, request.put)
    found = find_route(reader, start, targets, request.robot_radius_m, request.reach_m, put, request.stairs)
    return route_in_deployment_frame(found, map_T_world) if request.deployment else found


@router.post("/maps/{map}/driven")
async def report_driven(service: ServiceDep, name: MapName, driven: ReportDriven) -> Revision:
    """Frees the ground that a robot has driven over."""
    return Revision(**await service.change(name, driven))


@router.get("/maps/{map}/occupancy")
def export_occupancy(
    reader: ReaderDep,
    floor: Annotated[Id | None, Query(description="A floor's id; needed if there are several")] = None,
    keep_out: Annotated[bool, Query(description="The mask of the keep-outs, in place of the obstacles")] = False,
) -> OccupancyGrid:
    return occupancy_of(reader, floor, keep_out)


@router.post("/maps/{map}/occupancy")
async def import_occupancy(service: ServiceDep, name: MapName, occupancy: ImportOccupancy) -> Space:
    """Adds an occupancy grid, aligned with what cameras have seen on its floor, creating the map if it is new."""
    await run_sync(occupancy.grid)  # so that a grid which is refused leaves no empty map behind
    return await _imported(service, name, occupancy)


@router.post("/maps/{map}/places")
async def import_places(service: ServiceDep, name: MapName, places: ImportPlaces) -> Space:
    """Adds the free space and rooms of another scene graph, creating the map if it is new."""
    return await _imported(service, name, places)


@router.get("/maps/{map}/rooms")
def list_rooms(reader: ReaderDep) -> list[dict[str, Any]]:
    """As in an export."""
    return [node_json(key, room) for key, room in reader.nodes("Room").items()]


@router.get("/maps/{map}/floor-plan", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def floor_plan(reader: ReaderDep) -> Response:
    """Rooms, places and objects from above, the floors side by side."""
    return Response(floor_plan_png(reader), media_type="image/png")
