"""The shortest ways from one point, on its own floor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from scenekb.geometry.arrays import Ints
from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.areas import UNDER_FLOOR_M
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.grid import cell_of, center_m
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes.goals import Body, Target, facing, standing_cells
from scenekb.queries.routes.legs import Legs
from scenekb.queries.routes.network import Network
from scenekb.queries.routes.spots import Spots
from scenekb.queries.routes.terrain import Terrain, radius_cm

_GOALS = 5
_NEARBY_M = 2.5  # how far past its reach a robot can still be said to have come up to a thing
_SPOTS_TRIED = 6


class Way(NamedTuple):
    waypoints: list[Point]
    places: list[str]
    goals: Sequence[GoalPose] = ()
    spot: Point | None = None

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.waypoints, axis=0), axis=1).sum())


class Nearest(NamedTuple):
    distance_m: float
    pose: GoalPose
    is_in_view: bool


class Search:
    def __init__(self, reader: MapReader, terrain: Terrain, start: Point, body: Body) -> None:
        self._reader, self._terrain, self._start, self._body = reader, terrain, start, body
        self.floor = floor_at(terrain.heights, start[2] + UNDER_FLOOR_M)
        self._floor_z = terrain.heights[self.floor]
        self._legs, self._network = Legs(terrain, self.floor, radius_cm(body.radius_m)), Network.of(reader, self.floor)
        cell = cell_of(start[:2])
        undocked = self._legs.undocked(cell)
        self.can_start, self._first = undocked is not None, cell if undocked is None else undocked
        entries = self._legs.joined(self._first, self._network.cells) if self.can_start else np.zeros(0, int)
        self._paths = self._network.paths(self._first, entries, self._legs.needed_cm)
        self._reached = np.flatnonzero(np.isfinite(self._paths.lengths))
        self._cells = self._network.cells[self._reached]

    def to_room(self, room_id: str, center: Sequence[float]) -> Way | None:
        """Ends at the reachable place that is nearest to the room's middle."""
        network, members = self._network, self._reader.edges(["CONTAINS"], sources=[room_id])
        places = np.array([network.numbers[key] for _, _, key in members if key in network.numbers], int)
        places = places[np.isfinite(self._paths.lengths[places])]
        best = places[np.argsort(np.linalg.norm(center_m(network.cells[places]) - center[:2], axis=1))[:_GOALS]]
        return self._to_first(list(network.cells[best]), center[:2])

    def to_object(self, target: Target) -> Way | None:
        cells = standing_cells(self._terrain, target, self._body, self._cells, _GOALS)
        return self._to_first(cells, target.center_xy.tolist())

    def to_spot(self, holder: Target, choices: list[Spots]) -> Way | None:
        """To the first kind of spot that can be reached: the nearest of it to a pose from which the holder is."""
        stands = center_m(standing_cells(self._terrain, holder, self._body, self._cells, _SPOTS_TRIED))
        for xy_m, z in choices:
            nearest = (xy_m[np.linalg.norm(xy_m - stand, axis=1).argmin()].round(3) for stand in stands)
            for x, y in dict.fromkeys(tuple(xy.tolist()) for xy in nearest):
                if way := self.to_object(replace(holder, center_xy=np.array([x, y]), footprint=shapely.Point(x, y))):
                    return way._replace(spot=(x, y, z))
        return None

    def to_point(self, point: Point) -> Way | None:
        """The last step may be onto unknown ground, as into a lift. It is left out if the robot would not fit there."""
        cell = self._legs.undocked(cell_of(point[:2]))
        way = None if cell is None else self._to_cell(cell)
        if way and self._legs.touches_nothing(cell_of(point[:2])):
            return way._replace(waypoints=[*way.waypoints, (*point[:2], self._floor_z)])
        return way

    def nearest(self, target: Target) -> Nearest | None:
        """Where the robot gets closest to a target that it cannot reach: in view of it, if it can."""
        longer = self._body._replace(reach_m=self._body.reach_m + _NEARBY_M)
        in_view = standing_cells(self._terrain, target, longer, self._cells, 1)
        if not len(cells := np.array(in_view) if in_view else self._cells):
            return None
        distances_m = shapely.distance(shapely.points(center_m(cells)), target.footprint)
        pose = facing(cells[distances_m.argmin()], target.center_xy, self._floor_z)
        return Nearest(round(float(distances_m.min()), 2), pose, bool(in_view))

    def _to_first(self, cells: list[Ints], center_xy: Sequence[float]) -> Way | None:
        for number, cell in enumerate(cells):
            if way := self._to_cell(cell):
                return way._replace(goals=[facing(other, center_xy, self._floor_z) for other in cells[number:]])
        return None

    def _to_cell(self, goal: Ints) -> Way | None:
        if not len(last := self._legs.joined(goal, self._cells)):
            return None
        lengths = self._paths.lengths[self._reached[last]] + np.linalg.norm(self._cells[last] - goal, axis=1)
        places = self._paths.to(int(self._reached[last[lengths.argmin()]]))
        corners = self._legs.through(np.vstack([self._first, self._network.cells[places], goal]))
        if corners is None:
            return None
        if len(corners) > 1 and self._legs.is_clear_from(self._start[:2], corners[1]):
            corners = corners[1:]
        xy = np.vstack([self._start[:2], center_m(corners).round(3)])
        return Way([(x, y, self._floor_z) for x, y in xy.tolist()], [self._network.ids[place] for place in places])
