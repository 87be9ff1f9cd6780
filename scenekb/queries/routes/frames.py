"""Poses in a deployment's own coordinates."""

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import invert, level, transform
from scenekb.queries.answers import GoalPose


def in_deployment_frame(goal: GoalPose, map_T_world: Pose) -> GoalPose:
    """The yaw is about that world's up direction, from its x axis as levelled: the usual yaw if Z is up."""
    world_T_map = invert(map_T_world)
    heading = world_T_map[:3, :3] @ (np.cos(goal.yaw_rad), np.sin(goal.yaw_rad), 0)
    x, y, _ = level(world_T_map[:3, 2])[:3, :3] @ heading
    position = transform(world_T_map, np.array(goal.position)).round(3).tolist()
    return GoalPose(position=position, yaw_rad=round(float(np.arctan2(y, x)), 4))
