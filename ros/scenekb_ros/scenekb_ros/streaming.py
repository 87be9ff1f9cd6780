"""Sends what the cameras see, where the base drives, and what SLAM corrects."""

import math
from contextlib import suppress
from functools import partial

from message_filters import ApproximateTimeSynchronizer, Subscriber
from nav_msgs.msg import Path
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from tf2_ros import TransformException

from scenekb.client.live import LiveStream
from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import invert
from scenekb.scene.frame import Frame
from scenekb_ros.closures import Closures
from scenekb_ros.conversions import camera_of, color_of, depth_of, matrix_of, numbers_of, upright
from scenekb_ros.robot import Robot

_TOPICS = {"color": Image, "depth": Image, "color_info": CameraInfo, "depth_info": CameraInfo}
_TRACK_PERIOD_S = 0.2
_TRACK_STEP_M = 0.05
_JUMP_M = 0.5  # in one period, this is a localiser's doing
_TRACK_POINTS = 40
_SILENCE_S = 20.0


class Streaming:
    def __init__(self, robot: Robot) -> None:
        self._robot, node, self._log = robot, robot.node, robot.node.get_logger()
        x, y, yaw = robot.parameter("plan_pose", [0.0, 0.0, 0.0])
        self.stream = LiveStream(
            robot.scene,
            robot.deployment,
            robot.parameter("spool", "~/.cache/scenekb-spool"),
            same_frame=robot.parameter("same_frame", True),
            map_T_world=upright((x, y, 0), yaw) if x or y or yaw else None,
            max_spool_mb=robot.parameter("max_spool_mb", 2048),
        )
        self._body_m = robot.parameter("body_radius_m", 0.1), robot.parameter("body_height_m", 0.15)
        self._track: list[list[float]] = []
        self._closures = Closures()
        self._odom_T_bases: dict[int, Pose | None] = {}
        # One group, so that frames, tracks and corrections reach the stream in the order in which they were made.
        group = MutuallyExclusiveCallbackGroup()
        names, slop_s = [name for name in robot.parameter("cameras", [""]) if name], robot.parameter("slop_s", 0.05)
        self._cameras, self._heard = names, set[str]()
        for name in names:
            topics = [(kind, robot.parameter(f"{name}.{role}", f"{name}/{role}")) for role, kind in _TOPICS.items()]
            inputs = [
                Subscriber(node, *each, qos_profile=qos_profile_sensor_data, callback_group=group) for each in topics
            ]
            ApproximateTimeSynchronizer(inputs, 10, slop_s).registerCallback(partial(self._on_images, name))
        node.create_timer(_TRACK_PERIOD_S, self._follow_base, group)
        node.create_timer(_SILENCE_S, self._name_silent_cameras, group)
        if robot.path_topic:
            node.create_subscription(Path, robot.path_topic, self._on_path, 1, callback_group=group)

    def _on_images(self, name: str, color: Image, depth: Image, color_info: CameraInfo, depth_info: CameraInfo) -> None:
        self._heard.add(name)
        robot, at = self._robot, Time.from_msg(depth.header.stamp)
        # Corrections tell keyframes apart by their stamps, which synchronised cameras share.
        stamp_ns = at.nanoseconds + self._cameras.index(name)
        try:
            world_T_camera = robot.pose(depth.header.frame_id, at)
            if not self.stream.wants(stamp_ns, world_T_camera):
                return
            color_T_depth = robot.pose(depth.header.frame_id, at, color.header.frame_id)
            cameras = camera_of(color_info, color), camera_of(depth_info, depth)
            frame = Frame(stamp_ns, color_of(color), depth_of(depth), *cameras, world_T_camera, color_T_depth)
            if robot.path_topic:
                self._closures.add(stamp_ns, world_T_camera, robot.pose(depth.header.frame_id, at, robot.odom_frame))
        except (TransformException, InvalidInput) as error:
            self._log.warning(f"Frames of camera {name!r} are left out: {error}", throttle_duration_sec=5)
            return
        self.stream.put(frame)

    def _follow_base(self) -> None:
        if self.stream.has_stopped and self.stream.trouble:
            raise self.stream.trouble
        try:
            position = self._robot.position()
        except TransformException as error:
            self._log.warning(f"The robot's position is not known: {error}", throttle_duration_sec=10)
            return
        if not self._track:
            self.stream.drove([position], *self._body_m)  # which also joins the map, for a robot with no camera
            self._track = [position]
        elif (step_m := math.dist(position, self._track[-1])) > _JUMP_M:
            self._track = [position]  # it was lost before the jump, so it has not driven where it thought
        elif step_m >= _TRACK_STEP_M:
            self._track.append(position)
        if len(self._track) >= _TRACK_POINTS:
            self.stream.drove(self._track, *self._body_m)
            self._track = [position]

    def _on_path(self, path: Path) -> None:
        robot = self._robot
        poses = {Time.from_msg(each.header.stamp).nanoseconds: each.pose for each in path.poses}
        if path.header.frame_id != robot.world_frame or len(poses) < len(path.poses):
            wanted = f"be in the frame {robot.world_frame!r}, and give each pose its own stamp"
            self._log.error(f"Loop closures are left out: {robot.path_topic} must {wanted}.", throttle_duration_sec=30)
            return
        # tf forgets, so each pose's odometry is looked up when it first appears.
        for stamp_ns in poses.keys() - self._odom_T_bases.keys():
            self._odom_T_bases[stamp_ns] = None
            with suppress(TransformException):
                self._odom_T_bases[stamp_ns] = robot.pose(
                    robot.base_frame, Time(nanoseconds=stamp_ns), robot.odom_frame
                )
        world_T_odoms = {
            stamp_ns: matrix_of(pose.position, pose.orientation) @ invert(odom_T_base)
            for stamp_ns, pose in poses.items()
            if (odom_T_base := self._odom_T_bases[stamp_ns]) is not None
        }
        if corrected := self._closures.corrected(world_T_odoms):
            self._log.info(f"Correcting the poses of {len(corrected)} keyframes")
            self.stream.correct([[stamp_ns, *numbers_of(pose)] for stamp_ns, pose in corrected.items()])

    def _name_silent_cameras(self) -> None:
        for name in set(self._cameras) - self._heard:
            self._log.warning(f"Camera {name!r} has sent nothing that pairs up. Check its four topics and slop_s.")
        self._heard = set()
