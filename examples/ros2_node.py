"""Streams a ROS 2 camera to a map. Needs rectified colour, depth registered to it, and tf from `map` to the camera.

    SCENEKB_URL=... SCENEKB_TOKEN=... python ros2_node.py lab --ros-args -r color:=/camera/color/image_rect \
        -r depth:=/camera/aligned_depth_to_color/image_raw -r camera_info:=/camera/color/camera_info
"""

import os
import sys
import time

import numpy as np
import rclpy
from cv_bridge import CvBridge
from message_filters import ApproximateTimeSynchronizer, Subscriber
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from tf2_ros import Buffer, TransformException, TransformListener

from scenekb.client import Client
from scenekb.client.live import LiveStream
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from
from scenekb.scene.frame import Frame


def main():
    rclpy.init()
    node, tf, bridge = rclpy.create_node("scenekb"), Buffer(), CvBridge()
    listener = TransformListener(tf, rclpy.create_node("scenekb_tf"), spin_thread=True)  # noqa: F841
    scene = Client(os.environ["SCENEKB_URL"], os.environ["SCENEKB_TOKEN"]).map(sys.argv[1])
    deployment = os.environ.get("DEPLOYMENT") or time.strftime(f"{os.uname().nodename}-%Y%m%d-%H%M%S")

    def on_images(color, depth, info):
        stamp = Time.from_msg(depth.header.stamp)
        try:
            found = tf.lookup_transform("map", depth.header.frame_id, stamp, Duration(seconds=0.2)).transform
        except TransformException as error:
            node.get_logger().warning(str(error), throttle_duration_sec=5)
            return
        t, q = found.translation, found.rotation
        world_T_camera = pose_from(Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), [t.x, t.y, t.z])
        if stream.wants(stamp.nanoseconds, world_T_camera):
            camera = Camera(info.width, info.height, *(float(info.p[index]) for index in (0, 5, 2, 6)))
            depth_m = bridge.imgmsg_to_cv2(depth).astype(np.float32) / (1 if depth.encoding == "32FC1" else 1000)
            rgb = bridge.imgmsg_to_cv2(color, "rgb8")
            stream.put(Frame(stamp.nanoseconds, rgb, depth_m, camera, camera, world_T_camera))

    topics = [(Image, "color"), (Image, "depth"), (CameraInfo, "camera_info")]
    subscribers = [Subscriber(node, *topic, qos_profile=qos_profile_sensor_data) for topic in topics]
    ApproximateTimeSynchronizer(subscribers, queue_size=10, slop=0.02).registerCallback(on_images)
    with LiveStream(scene, deployment, spool="~/.cache/scenekb-spool") as stream:
        rclpy.spin(node)


if __name__ == "__main__":
    main()
