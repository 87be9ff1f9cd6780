"""Where a robot of a given radius can stand, and how it gets there."""

from scenekb.queries.routes.frames import in_deployment_frame, present_map_T_world, route_in_deployment_frame
from scenekb.queries.routes.goals import DEFAULT_RADIUS_M, goal_poses
from scenekb.queries.routes.route import Route, find_route

__all__ = [
    "DEFAULT_RADIUS_M",
    "Route",
    "find_route",
    "goal_poses",
    "in_deployment_frame",
    "present_map_T_world",
    "route_in_deployment_frame",
]
