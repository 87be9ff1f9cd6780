"""The map's objects, for RViz."""

import colorsys
import zlib
from collections.abc import Iterator

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from scenekb.client.answers import Json
from scenekb.errors import Conflict, Missing, ScenekbError
from scenekb.geometry.arrays import Pose
from scenekb_ros.conversions import box_messages
from scenekb_ros.robot import Robot

_PERIOD_S = 2.0
_LETTER_M = 0.08


class Markers:
    def __init__(self, robot: Robot) -> None:
        self._robot, latched = robot, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publisher = robot.node.create_publisher(MarkerArray, "~/markers", latched)
        self._forget()
        robot.node.create_timer(_PERIOD_S, self._follow, MutuallyExclusiveCallbackGroup())

    def _forget(self) -> None:
        self._uid, self._revision, self._objects = "", 0, dict[str, Json]()

    def _follow(self) -> None:
        if not self._publisher.get_subscription_count():
            return
        try:
            world_T_map, feed = self._robot.world_T_map(), self._robot.scene.feed(self._revision)
        except ScenekbError as error:
            self._robot.node.get_logger().warning(f"Markers wait: {error}", throttle_duration_sec=30)
            if isinstance(error, Conflict | Missing):
                self._forget()
            return
        if self._uid not in ("", feed["uid"]):
            self._forget()
        elif feed["revision"] != self._revision:
            self._uid, self._revision = feed["uid"], feed["revision"]
            for key in feed["removed_nodes"]:
                self._objects.pop(key, None)
            self._objects |= {node["id"]: node for node in feed["nodes"] if node["node_kind"] == "Object"}
            self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *self._markers(world_T_map)]))

    def _markers(self, world_T_map: Pose) -> Iterator[Marker]:
        header = self._robot.header()
        for number, thing in enumerate(thing for thing in self._objects.values() if "carried_by" not in thing):
            pose, size = box_messages(thing["box"], world_T_map)
            r, g, b = colorsys.hsv_to_rgb(zlib.crc32(thing["label"].encode()) / 2**32, 0.6, 0.9)
            common = {"header": header, "id": number, "pose": pose}
            yield Marker(ns="boxes", type=Marker.CUBE, scale=size, color=ColorRGBA(r=r, g=g, b=b, a=0.4), **common)
            label = Marker(
                ns="labels", type=Marker.TEXT_VIEW_FACING, color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0), **common
            )
            label.text, label.scale.z = f"{thing.get('name', thing['label'])} {thing['id']}", _LETTER_M
            yield label
