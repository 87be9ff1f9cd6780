"""How stored numbers become metres and camera poses."""

from dataclasses import dataclass, fields, replace

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.geometry.poses import pose_from
from scenekb.sources.options import CameraAxes, PoseDirection, QuaternionOrder, ReadOptions
from scenekb.sources.pose_table import poses_from_quaternions

_STORED_T_OPENCV = {
    CameraAxes.OPENCV: np.eye(4),
    CameraAxes.OPENGL: np.diag([1.0, -1.0, -1.0, 1.0]),
    CameraAxes.ROS_BODY: pose_from([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
}
# Shifting a quaternion's components by one place is the same as inverting its rotation between two fixed ones.
_WXYZ_LEFT = np.array([[0, 0, 1], [0, -1, 0], [1, 0, 0]])
_WXYZ_RIGHT = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
_FINDINGS = {
    PoseDirection.CAMERA_TO_WORLD: "the poses are inverted (camera-to-world)",
    PoseDirection.WORLD_TO_CAMERA: "the poses are inverted (world-to-camera)",
    CameraAxes.OPENCV: "the camera has OpenCV axes",
    CameraAxes.OPENGL: "the camera has OpenGL axes",
    CameraAxes.ROS_BODY: "the poses have ROS body axes, not those of the optical frame",
    QuaternionOrder.XYZW: "the quaternion order is xyzw",
    QuaternionOrder.WXYZ: "the quaternion order is wxyz",
}


@dataclass(frozen=True)
class Convention:
    """Each field but the last has the name of the flag that sets it."""

    depth_scale: float = 1000.0
    poses: PoseDirection = PoseDirection.CAMERA_TO_WORLD
    camera_axes: CameraAxes = CameraAxes.OPENCV
    quaternion_order: QuaternionOrder = QuaternionOrder.XYZW
    mount: tuple[float, ...] | None = None  # x y z qx qy qz qw of the camera, where the poses are a body's

    def with_options(self, options: ReadOptions) -> "Convention":
        return replace(
            self, **{field.name: value for field in fields(self) if (value := getattr(options, field.name, None))}
        )

    def world_T_camera(self, stored: Floats) -> Floats:
        """n x 4 x 4, from rigid matrices whose quaternions, if they had any, were read as xyzw."""
        poses = stored.copy()
        if self.quaternion_order == QuaternionOrder.WXYZ:
            poses[:, :3, :3] = _WXYZ_LEFT @ poses[:, :3, :3].swapaxes(1, 2) @ _WXYZ_RIGHT
        if self.poses == PoseDirection.WORLD_TO_CAMERA:
            poses = np.linalg.inv(poses)
        if self.mount:
            poses = poses @ poses_from_quaternions(self.mount)
        return poses @ _STORED_T_OPENCV[self.camera_axes]

    def changes_from(self, other: "Convention") -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) != getattr(other, field.name)]

    def described_against(self, other: "Convention") -> str:
        """The differences in words, then as flags."""
        changed = {name: getattr(self, name) for name in self.changes_from(other)}
        scale = f"the depth scale is {self.depth_scale:g} per metre, not {other.depth_scale:g}"
        words = " and ".join(_FINDINGS.get(value, scale) for value in changed.values())
        flags = (f"--{name.replace('_', '-')} {v if isinstance(v, str) else f'{v:g}'}" for name, v in changed.items())
        return f"{words} ({' '.join(flags)})"
