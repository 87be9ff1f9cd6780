"""The shortest way from a point to an object or a room, by lifts and stairs where it must."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from pydantic import BaseModel, Field

from scenekb.errors import Missing
from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.areas import UNDER_FLOOR_M
from scenekb.ingest.space.floors import floor_at
from scenekb.queries.answers import BoxJson, GoalPose, Named
from scenekb.queries.routes.goals import DEFAULT_RADIUS_M, Body, Target, targets_of
from scenekb.queries.routes.search import Nearest, Search, Way
from scenekb.queries.routes.spots import free_spots
from scenekb.queries.routes.terrain import Terrain
from scenekb.queries.things import thing_nodes
from scenekb.scene.graph import Properties
from scenekb.scene.object_records import footprint_of

Status = Literal["found", "out_of_reach", "no_spot", "unreachable", "not_found"]


class Transfer(BaseModel):
    by: Literal["lift", "stairs"]
    edit: str = Field(description="The edit that declared it")
    label: str | None
    waypoint: int = Field(description="The robot enters at this waypoint, and leaves at the next")


class Route(BaseModel):
    """Only a route that is `found` has waypoints and goals."""

    status: Status
    text: str
    target: Named | None = None
    box: BoxJson | None = Field(default=None, description="Of a thing that is `found`. Always in the map frame")
    waypoints: list[Point] = Field(default=[], description="From the start to the goal, to be joined by straight lines")
    goal: GoalPose | None = None
    goals: list[GoalPose] = Field(default=[], description="`goal`, then others that would do, best first")
    spot: Point | None = Field(default=None, description="Where the middle of the underside of `put` is to go")
    transfers: list[Transfer] = []
    nearest: GoalPose | None = Field(default=None, description="With no goal: the closest that the robot can get")
    distance_m: float | None = Field(default=None, description="From `goal` or `nearest` to the footprint or the spot")
    length_m: float | None = None
    places: list[str] = Field(default=[], description="The places that it follows, before corners are cut")
    revision: int


class _Arrival(NamedTuple):
    """How the robot comes to a floor."""

    way: Way
    transfers: list[Transfer]

    def then(self, way: Way) -> Way:
        return way._replace(waypoints=self.way.waypoints[:-1] + way.waypoints, places=self.way.places + way.places)


def find_route(
    reader: MapReader,
    start: Point,
    targets: Sequence[str],
    robot_radius_m: float = DEFAULT_RADIUS_M,
    reach_m: float | None = None,
    put: str | None = None,
    stairs: bool = False,
    promised: Mapping[str, Point] | None = None,
) -> Route:
    """To the nearest reachable one of these objects and rooms, given by id. All is in the map frame.

    With `put`, the route ends in reach of a free spot on the target for that object, clear of the spots that are
    `promised` to others.
    """
    if put is not None and not thing_nodes(reader, [put]):
        raise Missing(f"The map has no object {put!r} to put down. Give the id of what the robot holds.")
    targets = [key for key in targets if key != put]
    objects, rooms = thing_nodes(reader, targets), reader.nodes("Room", targets)
    named = {key: Named(id=key, label=node["label"]) for key in targets if (node := objects.get(key) or rooms.get(key))}
    if not named:
        return Route(status="not_found", text="The map has no such object or room.", revision=reader.revision)

    def failed(status: Status, text: str, key: str = next(iter(named)), nearest: Nearest | None = None) -> Route:
        closest: dict[str, Any] = {"nearest": nearest.pose, "distance_m": nearest.distance_m} if nearest else {}
        return Route(status=status, text=text, target=named[key], revision=reader.revision, **closest)

    terrain, body = Terrain(reader), Body.of(robot_radius_m, reach_m)
    if not terrain.heights:
        return failed("unreachable", "The map has no free space. Ingest a recording, or import an occupancy map.")
    wanted = targets_of(reader, terrain, list(objects)) | {key: _room(terrain, room) for key, room in rooms.items()}
    if not wanted:
        return failed("unreachable", f"It is held by {objects[next(iter(named))]['carried_by']}.")
    spots = {key: free_spots(reader, key, put, promised or {}) for key in wanted if key in objects} if put else {}
    if put and not (wanted := {key: wanted[key] for key, free in spots.items() if free}):
        return failed("no_spot", "No level spot on it is known to be free and large enough. Name another holder.")

    best: tuple[Way, str, list[Transfer]] | None = None
    missed: list[tuple[Search, str]] = []
    for arrival, search in _floors(reader, terrain, start, body, stairs):
        if not search.can_start and not arrival.transfers:
            text = f"The start is in a keep-out, or not in known free space for a radius of {body.radius_m:g} m."
            return failed("unreachable", text)
        if best and best[0].length_m <= arrival.way.length_m:
            break
        for key in (key for key, target in wanted.items() if target.floor == search.floor):
            if key in rooms:
                way = search.to_room(key, rooms[key]["position"])
            else:
                way = search.to_spot(wanted[key], spots[key]) if put else search.to_object(wanted[key])
            if not way:
                missed.append((search, key))
            elif not best or arrival.then(way).length_m < best[0].length_m:
                best = arrival.then(way), key, arrival.transfers
    if best:
        way, key, transfers = best
        return _found(way, transfers, named[key], objects.get(key), reader.revision)
    if not missed:
        means = "lift or stairs" if stairs else "lift (stairs are taken only when asked for)"
        return failed("unreachable", f"It is on another floor, which no {means} leads to. `edit join` declares one.")
    closest = [(nearest, key) for search, key in missed if (nearest := search.nearest(wanted[key]))]
    nearest, key = min(closest, key=lambda c: (not c[0].is_in_view, c[0].distance_m), default=(None, missed[0][1]))
    if nearest and nearest.is_in_view and key in objects:
        if put and nearest.distance_m <= body.reach_m:
            return failed("no_spot", f"No free spot on it is within a reach of {body.reach_m:g} m.", key, nearest)
        text = f"The robot gets no nearer to it than {nearest.distance_m:.2f} m, and reaches {body.reach_m:g} m."
        return failed("out_of_reach", text, key, nearest)
    text = f"No way through known free space, outside keep-outs, is wide enough for a radius of {body.radius_m:g} m."
    return failed("unreachable", text, key, nearest)


def _room(terrain: Terrain, room: dict[str, Any]) -> Target:
    x, y, z = room["position"]
    return Target(floor_at(terrain.heights, z), np.array([x, y]), shapely.from_geojson(room["outline"]), None)


def _found(way: Way, transfers: list[Transfer], named: Named, thing: Properties | None, revision: int) -> Route:
    reached = shapely.Point(way.spot[:2]) if way.spot else footprint_of(thing) if thing else None
    rides = "".join(f", by the {transfer.label or transfer.by}" for transfer in transfers)
    return Route(
        status="found",
        text=f"{way.length_m:.1f} m to the {named.label}{rides}.",
        target=named,
        box=BoxJson(min=thing["box_min"], max=thing["box_max"]) if thing else None,
        waypoints=way.waypoints,
        goal=way.goals[0],
        goals=list(way.goals),
        spot=way.spot,
        transfers=transfers,
        distance_m=round(reached.distance(shapely.Point(way.waypoints[-1][:2])), 2) if reached else None,
        length_m=round(way.length_m, 2),
        places=way.places,
        revision=revision,
    )


def _floors(
    reader: MapReader, terrain: Terrain, start: Point, body: Body, stairs: bool
) -> Iterator[tuple[_Arrival, Search]]:
    """A search from the start, and then from each stop of a lift or of stairs, nearest first."""
    passages = reader.cached("passages", lambda: [e for e in reader.records("edit").values() if e["kind"] == "passage"])
    order, left = count(), set[Point]()
    waiting = [(0.0, next(order), _Arrival(Way([(start[0], start[1], start[2])], []), []))]
    while waiting:
        arrival = heapq.heappop(waiting)[2]
        if (at := arrival.way.waypoints[-1]) in left:
            continue
        left.add(at)
        yield arrival, (search := Search(reader, terrain, at, body))
        for passage in (passage for passage in passages if stairs or passage["by"] == "lift"):
            stops = {floor_at(terrain.heights, z + UNDER_FLOOR_M): (x, y, z) for x, y, z in passage["stops"]}
            if not (entry := stops.pop(search.floor, None)) or not (way := search.to_point(entry)):
                continue
            way = arrival.then(way)
            ride = Transfer(
                by=passage["by"], edit=passage["id"], label=passage["label"], waypoint=len(way.waypoints) - 1
            )
            for stop in stops.values():
                onward = _Arrival(way._replace(waypoints=[*way.waypoints, stop]), [*arrival.transfers, ride])
                heapq.heappush(waiting, (way.length_m + math.dist(entry, stop), next(order), onward))
