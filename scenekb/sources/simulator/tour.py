"""Collision-free camera paths that look at the floor and the furniture."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np
import shapely
from skimage.graph import MCP_Geometric

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.box import Point
from scenekb.geometry.poses import pose_from
from scenekb.sources.simulator.floor_plan import GRID_M, Doorway, Room
from scenekb.sources.simulator.home import Home
from scenekb.sources.simulator.things import Thing

ROBOT_RADIUS_M = 0.25
_LEVEL_GAZE = math.radians(-20)  # sees both the floor nearby and the top of a wardrobe across the room


class _Stop(NamedTuple):
    xy: Floats
    heading: float
    pitch: float = _LEVEL_GAZE


def _camera_pose(position: Point, heading: float, pitch: float) -> Pose:
    forward = np.array([math.cos(heading) * math.cos(pitch), math.sin(heading) * math.cos(pitch), math.sin(pitch)])
    right = np.array([math.sin(heading), -math.cos(heading), 0])
    return pose_from(np.column_stack([right, np.cross(forward, right), forward]), position)


def look_at(position: Point, target: Point) -> Pose:
    """home_T_camera of an upright camera."""
    x, y, z = np.subtract(target, position)
    return _camera_pose(position, math.atan2(y, x), math.atan2(z, math.hypot(x, y)))


class _Floor:
    """Where in one room, its doorways included, the robot can stand."""

    def __init__(self, home: Home, room: Room) -> None:
        self._room = room
        x0, y0, x1, y1 = np.rint(np.divide(room.bounds, GRID_M)).astype(int)
        self._points = np.moveaxis(np.mgrid[x0 : x1 + 1, y0 : y1 + 1], 0, -1) * GRID_M
        self._clearance_m = shapely.distance(shapely.points(self._points), home.obstacles_in(room))
        # The margin covers the corners that straight steps between two frames cut.
        is_free = self._clearance_m >= ROBOT_RADIUS_M + 0.04
        self._cost = np.where(is_free, 1 + 0.1 / np.maximum(self._clearance_m, GRID_M) ** 2, np.inf)

    def _cell(self, xy: Floats) -> tuple[int, ...]:
        return tuple(np.rint((xy - self._points[0, 0]) / GRID_M).astype(int))

    def most_open_spot(self) -> Floats:
        return self._points.reshape(-1, 2)[self._clearance_m.argmax()]

    def reachable(self, start_xy: Floats) -> Floats:
        costs, _ = MCP_Geometric(self._cost).find_costs([self._cell(start_xy)])
        return self._points[np.isfinite(costs)]

    def path(self, start_xy: Floats, end_xy: Floats) -> shapely.LineString:
        search, end = MCP_Geometric(self._cost), self._cell(end_xy)
        if np.isinf(search.find_costs([self._cell(start_xy)], [end])[0][end]):
            raise InvalidInput(f"Things block the way through {self._room.id}. Move one, or tour other rooms.")
        return shapely.LineString([start_xy, *(self._points[cell] for cell in search.traceback(end))])


class _Robot:
    def __init__(self, home: Home, seed: int, height_m: float, step_m: float, turn_deg: float) -> None:
        self._home, self._height_m, self._step_m, self._turn = home, height_m, step_m, math.radians(turn_deg)
        self._rng = np.random.default_rng(seed)
        self._at: _Stop | None = None

    def cross(self, room: Room, survey: bool, exit_by: Doorway | None) -> Iterator[Pose]:
        floor = _Floor(self._home, room)
        at = self._at = self._at or _Stop(floor.most_open_spot(), self._rng.uniform(0, math.tau))
        if survey:
            spots = floor.reachable(at.xy)
            center = spots[np.linalg.norm(spots - room.outline.centroid.coords[0], axis=1).argmin()]
            for third in range(4):
                yield from self._go(floor, _Stop(center, at.heading + third * math.tau / 3))
            stops = [self._viewpoint(thing, spots) for thing in _sights(self._home.things_in(room))]
            while stops:
                stops.sort(key=self._effort, reverse=True)
                yield from self._go(floor, stops.pop())
        if exit_by:
            outward = np.subtract(exit_by.center_xy, room.outline.centroid.coords[0])
            outward[exit_by.along] = 0
            yield from self._go(floor, _Stop(np.array(exit_by.center_xy), math.atan2(outward[1], outward[0])))

    def _viewpoint(self, thing: Thing, spots: Floats) -> _Stop:
        """In front of the thing, near enough to make out what is on it and far enough to see all of it."""
        width, depth, height = thing.box.size
        bearing = math.radians(thing.yaw_deg + 90 + self._rng.uniform(-30, 30))
        range_m = min(width, depth) / 2 + max(0.8, 0.5 * max(width, depth), 1.7 * (height - 0.6))
        center = np.array(thing.box.center[:2])
        ideal = center + range_m * np.array([math.cos(bearing), math.sin(bearing)])
        misfit = np.linalg.norm(spots - ideal, axis=1) + np.abs(np.linalg.norm(spots - center, axis=1) - range_m)
        xy = spots[misfit.argmin()]
        x, y = center - xy
        return _Stop(xy, math.atan2(y, x), math.atan2(min(0.8 * height, 0.9) - self._height_m, math.hypot(x, y)))

    def _turn_to(self, stop: _Stop) -> float:
        assert self._at
        return math.remainder(stop.heading - self._at.heading, math.tau)

    def _effort(self, stop: _Stop) -> float:
        assert self._at
        return max(math.dist(self._at.xy, stop.xy) / self._step_m, abs(self._turn_to(stop)) / self._turn)

    def _go(self, floor: _Floor, stop: _Stop) -> Iterator[Pose]:
        """The head turns evenly while the base drives."""
        assert self._at
        start, path, turn = self._at, floor.path(self._at.xy, stop.xy), self._turn_to(stop)
        steps = math.ceil(max(path.length / self._step_m, abs(turn) / self._turn, 1) - 1e-9)
        for share in np.arange(1, steps + 1) / steps:
            x, y = path.interpolate(share * path.length).coords[0] if path.length else stop.xy
            pitch = start.pitch + share * (stop.pitch - start.pitch)
            yield _camera_pose((x, y, self._height_m), start.heading + share * turn, pitch)
        self._at = stop


def _sights(things: list[Thing]) -> list[Thing]:
    """What stands on the floor, less what a look at a larger neighbour takes in."""
    holders = {thing.holder for thing in things}
    sights: list[Thing] = []
    for thing in sorted((t for t in things if t.position[2] == 0), key=lambda t: -t.box.volume_m3):
        if thing.id in holders or all(thing.footprint.distance(other.footprint) > 0.14 for other in sights):
            sights.append(thing)
    return sights


def plan_tour(
    home: Home,
    seed: int = 0,
    rooms: Collection[str] | None = None,
    height_m: float = 1.35,
    step_m: float = 0.4,
    turn_deg: float = 30.0,
) -> list[Pose]:
    """Each frame's home_T_camera. The rooms with the given ids, or all, are surveyed; others are only crossed."""
    by_id = {room.id: room for room in home.rooms}
    waiting = set(by_id if rooms is None else rooms)
    if not waiting or not waiting <= set(by_id):
        raise InvalidInput(f"Cannot tour {sorted(waiting)}. Name some of room_1 to room_{len(by_id)}.")
    graph = nx.Graph([(*doorway.rooms, {"doorway": doorway}) for doorway in home.doorways])
    robot, poses = _Robot(home, seed, height_m, step_m, turn_deg), list[Pose]()
    here = sorted(waiting)[seed % len(waiting)]
    while waiting := waiting - {here}:
        goal = next(room_id for _, room_id in nx.bfs_edges(graph, here) if room_id in waiting)
        for leg, (room_id, next_id) in enumerate(nx.utils.pairwise(nx.shortest_path(graph, here, goal))):
            poses += robot.cross(by_id[room_id], leg == 0, graph.edges[room_id, next_id]["doorway"])
        here = goal
    return [*poses, *robot.cross(by_id[here], True, None)]
