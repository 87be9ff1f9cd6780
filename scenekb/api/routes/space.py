from typing import Any

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import MapName, ReaderDep, ServiceDep
from scenekb.api.service import Service
from scenekb.geometry.poses import invert, transform
from scenekb.ingest.commands.occupancy import ImportOccupancy, ImportPlaces
from scenekb.queries.export import node_json
from scenekb.queries.floor_plan import floor_plan_png
from scenekb.queries.routes import DEFAULT_RADIUS_M, Route, find_route, in_deployment_frame
from scenekb.queries.routes.destinations import destinations
from scenekb.scene.fields import Id, PointM, Text

router = APIRouter(tags=["space"])


class RouteRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: PointM
    to: Text = Field(description="An object's or a room's id, a room's name, or a description of an object")
    robot_radius_m: float = Field(DEFAULT_RADIUS_M, ge=0, le=2)
    deployment: Id | None = Field(None, description="Whose own frame the start and the answer are in; else the map's")


class Space(BaseModel):
    floor: str
    rooms: int = Field(description="In the whole map, as are the places")
    places: int
    revision: int


def _space(service: Service, name: str, result: dict[str, Any]) -> Space:
    counts = service.store.reader(name).counts()
    return Space(**result, rooms=counts.get("Room", 0), places=counts.get("Place", 0))


@router.post("/maps/{map}/route")
def route(service: ServiceDep, reader: ReaderDep, request: RouteRequest) -> Route:
    """The shortest way to a pose that faces an object, or into a room. Unreachable is an answer."""
    targets = destinations(reader, service.models, request.to)
    if request.deployment is None:
        return find_route(reader, request.start, targets, request.robot_radius_m)
    map_T_world = np.array(reader.deployment(request.deployment).map_T_world)
    found = find_route(
        reader, transform(map_T_world, np.array(request.start)).tolist(), targets, request.robot_radius_m
    )
    if found.goal:
        found.goal = in_deployment_frame(found.goal, map_T_world)
        found.waypoints = list(map(tuple, transform(invert(map_T_world), np.array(found.waypoints)).round(3).tolist()))
    return found


@router.post("/maps/{map}/occupancy")
def import_occupancy(service: ServiceDep, name: MapName, occupancy: ImportOccupancy) -> Space:
    """Adds an occupancy grid in the map frame, creating the map if it is new."""
    occupancy.grid()  # so that a grid which is refused leaves no empty map behind
    return _space(service, name, service.run(name, occupancy, create=True))


@router.post("/maps/{map}/places")
def import_places(service: ServiceDep, name: MapName, places: ImportPlaces) -> Space:
    """Adds the free space and rooms of another scene graph, creating the map if it is new."""
    return _space(service, name, service.run(name, places, create=True))


@router.get("/maps/{map}/rooms")
def list_rooms(reader: ReaderDep) -> list[dict[str, Any]]:
    """As in an export."""
    return [node_json(key, room) for key, room in reader.nodes("Room").items()]


@router.get("/maps/{map}/floor-plan", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def floor_plan(reader: ReaderDep) -> Response:
    """Rooms, places and objects from above, the floors side by side."""
    return Response(floor_plan_png(reader), media_type="image/png")
