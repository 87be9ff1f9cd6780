"""A robot with two cameras, a base that arrives wherever Nav2 is told to go, and an arm. Runs under ROS's Python."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
import yaml
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import Path as PathMessage
from rclpy.action import ActionClient, ActionServer
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from scenekb_msgs.action import Plan
from scenekb_msgs.srv import Manipulate, Query, Report
from scenekb_ros.conversions import matrix_of, pose_message, upright
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_ros import TransformBroadcaster
from visualization_msgs.msg import MarkerArray

from scenekb.client import Client
from scenekb.geometry.poses import invert
from scenekb.scene.frame_codec import decode_frame

CAMERAS = ("front", "rear")
LAUNCH = """
import sys
from ament_index_python import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription

file = get_package_share_directory("scenekb_ros") + "/launch/scenekb.launch.py"
service = LaunchService(noninteractive=True)
given = [argument.split(":=") for argument in sys.argv[1:]]
service.include_launch_description(LaunchDescription([IncludeLaunchDescription(file, launch_arguments=given)]))
service.run()
"""


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return result


def xyz(point):
    return [point.x, point.y, point.z]


class Robot(Node):
    def __init__(self):
        super().__init__("robot")
        self.map_T_odom, self.odom_T_base, self.base_T_camera = np.eye(4), None, np.eye(4)
        self.seen, self.track, self.tf = {"goals": [], "arm": []}, [], TransformBroadcaster(self)
        self.create_timer(0.1, self.broadcast)
        kinds = {"color": Image, "depth": Image, "color_info": CameraInfo, "depth_info": CameraInfo}
        self.outputs = [
            [self.create_publisher(k, f"{name}/{role}", 5) for role, k in kinds.items()] for name in CAMERAS
        ]
        self.path = self.create_publisher(PathMessage, "slam_path", 1)
        self.nav2 = ActionServer(self, NavigateToPose, "navigate_to_pose", self.drive)
        for name in "pick", "place":
            self.create_service(Manipulate, name, self.handle_thing)

    def broadcast(self):
        stamp, poses = self.get_clock().now().to_msg(), [("map", "odom", self.map_T_odom)]
        if self.odom_T_base is not None:
            poses += [("odom", "base_link", self.odom_T_base), ("base_link", "optical", self.base_T_camera)]
        for parent, child, pose in poses:
            sent, given = (
                TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child),
                pose_message(pose),
            )
            shift = sent.transform.translation
            (shift.x, shift.y, shift.z), sent.transform.rotation = xyz(given.position), given.orientation
            self.tf.sendTransform(sent)
        return stamp

    def replay(self, frame, outputs):
        odom_T_base = upright((*frame.world_T_camera[:2, 3], 0), 0)
        self.odom_T_base, self.base_T_camera = odom_T_base, invert(odom_T_base) @ frame.world_T_camera
        time.sleep(0.3)
        header, camera = Header(stamp=self.broadcast(), frame_id="optical"), frame.depth_camera
        size = {"header": header, "width": camera.width, "height": camera.height}
        info = CameraInfo(
            p=[camera.fx, 0.0, camera.cx, 0.0, 0.0, camera.fy, camera.cy, 0.0, 0.0, 0.0, 1.0, 0.0], **size
        )
        depth_mm = np.nan_to_num(frame.depth_m * 1000).round().astype("<u2")
        color = Image(encoding="bgr8", step=3 * camera.width, data=frame.color[..., ::-1].tobytes(), **size)
        depth = Image(encoding="16UC1", step=2 * camera.width, data=depth_mm.tobytes(), **size)
        for publisher, message in zip(outputs, (color, depth, info, info), strict=True):
            publisher.publish(message)
            time.sleep(0.1)
        self.track.append((header.stamp, odom_T_base))

    def publish_path(self):
        poses = [
            PoseStamped(header=Header(stamp=at), pose=pose_message(self.map_T_odom @ pose)) for at, pose in self.track
        ]
        self.path.publish(PathMessage(header=Header(frame_id="map"), poses=poses[::3]))

    def drive(self, handle):
        pose = handle.request.pose.pose
        self.seen["goals"].append(xyz(pose.position))
        self.odom_T_base = invert(self.map_T_odom) @ matrix_of(pose.position, pose.orientation)
        self.broadcast()
        handle.succeed()
        return NavigateToPose.Result()

    def handle_thing(self, request, _):
        self.seen["arm"].append(xyz(request.point.point))
        return Manipulate.Response(success=True)

    def call(self, kind, name, /, **fields):
        client = self.create_client(kind, f"scenekb/{name}")
        assert client.wait_for_service(60)
        return client.call(kind.Request(**fields))


@contextmanager
def launched(**arguments):
    with subprocess.Popen([sys.executable, "-c", LAUNCH, *(f"{k}:={v}" for k, v in arguments.items())]) as launch:
        try:
            yield
        finally:
            launch.send_signal(signal.SIGINT)


def main(name, folder):
    rclpy.init()
    robot, scene = Robot(), Client(os.environ["SCENEKB_URL"], os.environ["SCENEKB_TOKEN"]).map(name)
    executor = SingleThreadedExecutor()
    executor.add_node(robot)
    (spinning := threading.Thread(target=executor.spin, daemon=True)).start()
    given = {"cameras": list(CAMERAS), "path_topic": "slam_path", "deployment": "run", "spool": str(folder / "spool")}
    (params := folder / "params.yaml").write_text(yaml.safe_dump({"scenekb": {"ros__parameters": given}}))
    seen = robot.seen

    def middle():
        until(lambda: not list(folder.glob("spool/*/*.frame")))
        scene.settle("run")
        return np.mean([room["position"] for room in scene.rooms()], axis=0)

    with launched(map=name, params_file=params):
        until(lambda: all(output.get_subscription_count() for outputs in robot.outputs for output in outputs))
        time.sleep(3)
        for number, file in enumerate(sorted(folder.glob("*.frame"))):
            robot.replay(decode_frame(file.read_bytes()), robot.outputs[number % 2])
        robot.publish_path()
        before = middle()
        robot.map_T_odom = upright((0.4, 0, 0), 0)
        robot.publish_path()
        until(lambda: np.abs(middle() - before).max() > 0.2)
        seen["shift_m"] = (middle() - before).tolist()

        things = {thing["id"]: thing for thing in scene.objects()}
        pairs = [(each["subject"], each["object"]) for each in scene.export()["relations"] if each["type"] == "ON"]
        start = (robot.map_T_odom @ robot.odom_T_base)[:3, 3]
        load, holder = next(pair for pair in pairs if scene.route(pair[1], start, put=pair[0])["spot"])
        seen["load"], label = load, things[holder]["label"]
        seen["found"] = [match.id for match in robot.call(Query, "find", text=label).matches if match.has_goal]
        seen["count"] = robot.call(Query, "ask", text=f"how many {label}s are there?").count
        seen["refusal"] = robot.call(Report, "report", kind="lost", id=load).text
        planner = ActionClient(robot, Plan, "scenekb/plan")
        assert planner.wait_for_server(60)
        seen["plan"] = planner.send_goal(Plan.Goal(text=f"go to the {label}")).result.status
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        robot.create_subscription(
            MarkerArray, "scenekb/markers", lambda m: seen.update(markers=len(m.markers)), latched
        )
        until(lambda: "markers" in seen)
    with launched(map=name, params_file=params, fetch=load, to=holder):
        until(lambda: any(edit["action"] == "moved" for edit in scene.edits()))
    (folder / "seen.json").write_text(json.dumps(seen))
    executor.shutdown()
    spinning.join()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
