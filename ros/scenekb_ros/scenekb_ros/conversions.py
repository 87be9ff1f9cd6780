"""Between ROS messages and scenekb's arrays and answers."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, PointStamped, Pose, PoseStamped, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from scenekb.client.answers import Box, GoalPose
from scenekb.errors import InvalidInput
from scenekb.geometry import arrays
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import pose_from

_RGB = {"rgb8": [0, 1, 2], "rgba8": [0, 1, 2], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0]}
# REP 118: whole numbers are millimetres, and floats are metres.
_DEPTH = {"16UC1": ("u2", 1000), "mono16": ("u2", 1000), "32FC1": ("f4", 1)}


def matrix_of(position: Point | Vector3, turn: Quaternion) -> arrays.Pose:
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
    return pose_from(rotation.as_matrix(), (position.x, position.y, position.z))


def numbers_of(pose: arrays.Pose) -> list[float]:
    """x, y, z, qx, qy, qz, qw."""
    return [*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()]


def pose_message(pose: arrays.Pose) -> Pose:
    x, y, z, qx, qy, qz, qw = numbers_of(pose)
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def upright(position: Sequence[float], yaw_rad: float) -> arrays.Pose:
    return pose_from(Rotation.from_euler("z", yaw_rad).as_matrix(), position)


def goal_message(goal: GoalPose, header: Header) -> PoseStamped:
    return PoseStamped(header=header, pose=pose_message(upright(goal["position"], goal["yaw_rad"])))


def point_message(position: Sequence[float], header: Header) -> PointStamped:
    x, y, z = map(float, position)
    return PointStamped(header=header, point=Point(x=x, y=y, z=z))


def box_messages(box: Box, world_T_map: arrays.Pose) -> tuple[Pose, Vector3]:
    low, high = np.array([box["min"], box["max"]], float)
    x, y, z = (high - low).tolist()
    return pose_message(world_T_map @ pose_from(np.eye(3), (low + high) / 2)), Vector3(x=x, y=y, z=z)


def camera_of(info: CameraInfo, image: Image) -> Camera:
    """Of the rectified image, which may have been scaled since its calibration."""
    if not info.p[0]:
        raise InvalidInput(f"The camera of frame {info.header.frame_id!r} is not calibrated: its camera_info has no P.")
    camera = Camera(info.width, info.height, *(float(info.p[index]) for index in (0, 5, 2, 6)))
    return camera.resized(image.width, image.height)


def color_of(image: Image) -> arrays.Image:
    if image.encoding not in _RGB:
        raise InvalidInput(f"Colour comes as {image.encoding}. Subscribe to a topic with one of {', '.join(_RGB)}.")
    return np.ascontiguousarray(_pixels(image, "u1", len(image.encoding) - 1)[..., _RGB[image.encoding]])


def depth_of(image: Image) -> np.ndarray:
    """In metres, NaN where invalid."""
    if image.encoding not in _DEPTH:
        raise InvalidInput(f"Depth comes as {image.encoding}. Subscribe to a topic with one of {', '.join(_DEPTH)}.")
    kind, per_metre = _DEPTH[image.encoding]
    depth_m = _pixels(image, kind, 1)[..., 0].astype(np.float32) / per_metre
    return np.where(np.isfinite(depth_m) & (depth_m > 0), depth_m, np.float32(np.nan))


def _pixels(image: Image, kind: str, channels: int) -> np.ndarray:
    rows = np.frombuffer(image.data, (">" if image.is_bigendian else "<") + kind).reshape(image.height, -1)
    return rows[:, : image.width * channels].reshape(image.height, image.width, channels)
