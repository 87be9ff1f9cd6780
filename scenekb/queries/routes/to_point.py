"""The way to a point on the same floor, such as where a person waits."""

import math

from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.areas import UNDER_FLOOR_M
from scenekb.ingest.space.floors import floor_at
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes.goals import Body
from scenekb.queries.routes.route import Route
from scenekb.queries.routes.search import Search
from scenekb.queries.routes.terrain import Terrain


def route_to_point(reader: MapReader, start: Point, end: Point, robot_radius_m: float) -> Route:
    terrain, way = Terrain(reader), None
    if terrain.heights:
        search = Search(reader, terrain, start, Body.of(robot_radius_m, None))
        if search.can_start and search.floor == floor_at(terrain.heights, end[2] + UNDER_FLOOR_M):
            way = search.to_point(end)
    if not way:
        text = "No way through the known free space of this floor leads there."
        return Route(status="unreachable", text=text, revision=reader.revision)
    x, y, _ = last = way.waypoints[-1]
    from_x, from_y, _ = next((point for point in reversed(way.waypoints) if math.dist(point, last) > 0.1), start)
    goal = GoalPose(position=last, yaw_rad=round(math.atan2(y - from_y, x - from_x), 4))
    return Route(
        status="found",
        text=f"{way.length_m:.1f} m to go.",
        waypoints=way.waypoints,
        goal=goal,
        goals=[goal],
        length_m=round(way.length_m, 2),
        places=way.places,
        revision=reader.revision,
    )
