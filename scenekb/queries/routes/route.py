"""The shortest way over places from a point to an object or a room."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from scenekb.geometry.arrays import Ints
from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import cell_of, center_m
from scenekb.queries.answers import GoalPose, Named
from scenekb.queries.routes.goals import DEFAULT_RADIUS_M, facing, standing_cell, targets_of
from scenekb.queries.routes.legs import Legs
from scenekb.queries.routes.network import Network
from scenekb.queries.routes.terrain import Terrain, radius_cm

_UNDER_FLOOR_M = 0.3  # how far a robot's own height may be off


class Route(BaseModel):
    status: Literal["found", "unreachable", "not_found"]
    text: str
    target: Named | None = None
    waypoints: list[Point] = Field(default=[], description="From the start to the goal, to be joined by straight lines")
    goal: GoalPose | None = None
    length_m: float | None = None
    places: list[str] = Field(default=[], description="The places that it follows, before corners are cut")
    revision: int


def find_route(
    reader: MapReader, start: Point, targets: Sequence[str], robot_radius_m: float = DEFAULT_RADIUS_M
) -> Route:
    """To the nearest reachable one of these objects and rooms, given by id. All is in the map frame."""
    objects, rooms = reader.nodes("Object", targets), reader.nodes("Room", targets)
    named = {key: Named(id=key, label=node["label"]) for key in targets if (node := objects.get(key) or rooms.get(key))}
    if not named:
        return Route(status="not_found", text="The map has no such object or room.", revision=reader.revision)

    def unreachable(text: str) -> Route:
        return Route(status="unreachable", text=text, target=next(iter(named.values())), revision=reader.revision)

    terrain = Terrain(reader)
    if not terrain.heights:
        return unreachable("The map has no free space. Ingest a recording, or import an occupancy map.")
    floor = floor_at(terrain.heights, start[2] + _UNDER_FLOOR_M)
    here = {key for key, node in (objects | rooms).items() if floor_at(terrain.heights, node["position"][2]) == floor}
    if not here:
        return unreachable("It is on another floor, and routes do not take stairs or lifts.")
    search = _Search(reader, terrain, floor, start, robot_radius_m)
    if not search.can_start:
        return unreachable(f"The start is not in known free space with room for a radius of {robot_radius_m:g} m.")
    routes = [search.to_room(named[key], rooms[key]["position"]) for key in rooms if key in here]
    routes += [search.to_object(named[key]) for key in objects if key in here]
    if found := [route for route in routes if route]:
        return min(found, key=lambda route: route.length_m or 0)
    return unreachable(f"No way through known free space is wide enough for a radius of {robot_radius_m:g} m.")


class _Search:
    def __init__(self, reader: MapReader, terrain: Terrain, floor: str, start: Point, radius_m: float) -> None:
        self._reader, self._terrain, self._start, self._radius_m = reader, terrain, start, radius_m
        self._legs, self._network = Legs(terrain, floor, radius_cm(radius_m)), Network.of(reader, floor)
        cell = cell_of(start[:2])
        undocked = self._legs.undocked(cell)
        self.can_start, self._first = undocked is not None, cell if undocked is None else undocked
        entries = self._legs.joined(self._first, self._network.cells) if self.can_start else np.zeros(0, int)
        self._paths = self._network.paths(self._first, entries, self._legs.needed_cm)

    def to_room(self, room: Named, center: Sequence[float]) -> Route | None:
        """Ends at the reachable place that is nearest to the room's middle."""
        network, members = self._network, self._reader.edges(["CONTAINS"], sources=[room.id])
        places = np.array([network.numbers[key] for _, _, key in members if key in network.numbers], int)
        if not len(places := places[np.isfinite(self._paths.lengths[places])]):
            return None
        place = places[np.linalg.norm(center_m(network.cells[places]) - center[:2], axis=1).argmin()]
        return self._route(room, int(place), network.cells[place], center[:2])

    def to_object(self, thing: Named) -> Route | None:
        reached = np.flatnonzero(np.isfinite(self._paths.lengths))
        cells = self._network.cells[reached]
        for target in targets_of(self._reader, self._terrain, [thing.id]).values():
            goal = standing_cell(self._terrain, target, self._radius_m, cells)
            if goal is not None and len(last := self._legs.joined(goal, cells)):
                lengths = self._paths.lengths[reached[last]] + np.linalg.norm(cells[last] - goal, axis=1)
                return self._route(thing, int(reached[last[lengths.argmin()]]), goal, target.center_xy.tolist())
        return None

    def _route(self, target: Named, last_place: int, goal: Ints, center_xy: Sequence[float]) -> Route | None:
        places, floor_z = self._paths.to(last_place), self._terrain.heights[self._legs.floor]
        corners = self._legs.through(np.vstack([self._first, self._network.cells[places], goal]))
        if corners is None:
            return None
        if len(corners) > 1 and self._legs.is_clear_from(self._start[:2], corners[1]):
            corners = corners[1:]
        xy = np.vstack([self._start[:2], center_m(corners).round(3)])
        length_m = round(float(np.linalg.norm(np.diff(xy, axis=0), axis=1).sum()), 2)
        return Route(
            status="found",
            text=f"{length_m:.1f} m to the {target.label}.",
            target=target,
            waypoints=[(x, y, floor_z) for x, y in xy.tolist()],
            goal=facing(goal, center_xy, floor_z),
            length_m=length_m,
            places=[self._network.ids[place] for place in places],
            revision=self._reader.revision,
        )
