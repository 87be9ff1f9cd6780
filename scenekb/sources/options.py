"""What a user can say about a recording. Whatever is left out comes from the format and from the data."""

from dataclasses import dataclass
from enum import StrEnum


class PoseDirection(StrEnum):
    CAMERA_TO_WORLD = "camera-to-world"
    WORLD_TO_CAMERA = "world-to-camera"


class CameraAxes(StrEnum):
    OPENCV = "opencv"  # x right, y down, z forward
    OPENGL = "opengl"  # x right, y up, z backward
    ROS_BODY = "ros-body"  # x forward, y left, z up


class QuaternionOrder(StrEnum):
    XYZW = "xyzw"
    WXYZ = "wxyz"


class DepthAlong(StrEnum):
    Z = "z"
    RAY = "ray"


@dataclass(frozen=True)
class ReadOptions:
    depth_scale: float | None = None  # stored depth values per metre
    poses: PoseDirection | None = None
    camera_axes: CameraAxes | None = None
    quaternion_order: QuaternionOrder | None = None
    up: tuple[float, ...] | None = None
    intrinsics: tuple[float, ...] | None = None  # fx, fy, cx, cy of the depth image, which colour is registered to
    trust_poses: bool = False
    masks: bool = True
    color_topics: tuple[str, ...] = ()
    depth_topics: tuple[str, ...] = ()
    pose_topic: str | None = None
    world_frame: str | None = None
    camera_mount: tuple[float, ...] | None = None  # x y z qx qy qz qw of the optical frame on the posed body
    depth_along: DepthAlong | None = None
