"""Poses in a deployment's own coordinates."""

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.box import Point
from scenekb.geometry.poses import invert, level, transform
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.surfaces.pose_track import with_drift
from scenekb.queries.answers import GoalPose
from scenekb.queries.routes.route import Route


def present_map_T_world(reader: MapReader, deployment: str | None) -> Pose:
    if deployment is None:
        return np.eye(4)
    return with_drift(np.array(reader.deployment(deployment).map_T_world), deployment, reader.record)


def in_deployment_frame(goal: GoalPose, map_T_world: Pose) -> GoalPose:
    """The yaw is about that world's up direction, from its x axis as levelled: the usual yaw if Z is up."""
    world_T_map = invert(map_T_world)
    heading = world_T_map[:3, :3] @ (np.cos(goal.yaw_rad), np.sin(goal.yaw_rad), 0)
    x, y, _ = level(world_T_map[:3, 2])[:3, :3] @ heading
    position = transform(world_T_map, np.array(goal.position)).round(3).tolist()
    return GoalPose(position=position, yaw_rad=round(float(np.arctan2(y, x)), 4))


def route_in_deployment_frame(route: Route, map_T_world: Pose) -> Route:
    def points(given: list[Point]) -> list[Point]:
        return list(
            map(tuple, transform(invert(map_T_world), np.reshape(given, (-1, 3)).astype(float)).round(3).tolist())
        )

    goals = [in_deployment_frame(goal, map_T_world) for goal in route.goals]
    return route.model_copy(
        update={
            "waypoints": points(route.waypoints),
            "goals": goals,
            "goal": goals[0] if goals else None,
            "nearest": route.nearest and in_deployment_frame(route.nearest, map_T_world),
            "spot": route.spot and points([route.spot])[0],
        }
    )
