"""What the parts of the bridge share: its parameters, its map, and where it is."""

import os
import socket
import time
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_ros import Buffer, TransformListener

from scenekb.client import Client
from scenekb.errors import Conflict, InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import invert
from scenekb_ros.conversions import matrix_of

_TF_WAIT = Duration(seconds=0.3)
_TF_MEMORY = Duration(seconds=60)


class Robot:
    def __init__(self, node: Node) -> None:
        self.node = node
        # Not parameters, since anyone on the network can read those.
        url, token, map_name = os.environ.get("SCENEKB_URL"), os.environ.get("SCENEKB_TOKEN"), self.parameter("map", "")
        if not (url and token and map_name):
            raise InvalidInput("Set SCENEKB_URL and SCENEKB_TOKEN, and give the map's name as the parameter `map`.")
        self.scene = Client(url, token).map(map_name)
        self.name = self.parameter("robot", node.get_namespace().strip("/").replace("/", "-") or socket.gethostname())
        self.path_topic = self.parameter("path_topic", "")
        # A correction must cover every keyframe of a deployment, and only this run's are known here.
        own = self.name + time.strftime("-%Y%m%d-%H%M%S") * bool(self.path_topic)
        self.deployment = self.parameter("deployment", own)
        self.world_frame = self.parameter("map_frame", "map")
        self.odom_frame = self.parameter("odom_frame", "odom")
        self.base_frame = self.parameter("base_frame", "base_link")
        self.radius_m = self.parameter("robot_radius_m", 0.25)
        self._tf = Buffer(_TF_MEMORY)
        self._listener = TransformListener(self._tf, node)

    def parameter(self, name: str, default: Any) -> Any:
        return self.node.declare_parameter(name, default, ParameterDescriptor(read_only=True)).value

    def pose(self, of_frame: str, at: Time | None = None, in_frame: str | None = None) -> Pose:
        """By default the latest, in the world frame."""
        found = self._tf.lookup_transform(in_frame or self.world_frame, of_frame, at or Time(), _TF_WAIT).transform
        return matrix_of(found.translation, found.rotation)

    def position(self) -> list[float]:
        return self.pose(self.base_frame)[:3, 3].tolist()

    def world_T_map(self) -> Pose:
        standing = self.scene.deployment(self.deployment)
        if not standing["fused"]:
            raise Conflict(f"This robot is apart from the map, in {standing['map']!r}. Set same_frame or plan_pose.")
        return invert(np.array(standing["deployment"]["map_T_world"]))

    def header(self) -> Header:
        return Header(frame_id=self.world_frame, stamp=self.node.get_clock().now().to_msg())
