"""The keys of a recording.yaml. Paths are relative to that file."""

from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field

from scenekb.sources.options import CameraAxes, DepthAlong, PoseDirection, QuaternionOrder

Intrinsics = str | Annotated[tuple[float, ...], Field(min_length=4, max_length=4)]
Distortion = Annotated[tuple[float, ...], Field(max_length=14)]


class Description(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    color: str
    depth: str
    poses: str
    intrinsics: Intrinsics
    masks: str | None = None
    names: Literal["number", "time"] = "number"
    times: Literal["fps", "poses"] = "fps"
    fps: float = Field(30.0, ge=1e-3, le=1e4)
    depth_scale: float = Field(1000.0, ge=1e-6, le=1e9)
    depth_along: DepthAlong = DepthAlong.Z
    pose_direction: PoseDirection = PoseDirection.CAMERA_TO_WORLD
    camera_axes: CameraAxes = CameraAxes.OPENCV
    quaternion_order: QuaternionOrder = QuaternionOrder.XYZW
    distortion: Distortion = ()
    color_intrinsics: Intrinsics | None = None
    color_distortion: Distortion = ()
    color_from_depth: tuple[float, ...] = Field((0, 0, 0, 0, 0, 0, 1), min_length=7, max_length=7)
    camera_mount: Annotated[tuple[float, ...], Field(min_length=7, max_length=7)] | None = None


def as_yaml(keys: dict[str, Any]) -> str:
    return "\n".join(_line(key, keys[key]) for key in Description.model_fields if key in keys)


def _line(key: str, value: object) -> str:
    style = None if isinstance(value, list) else False
    return str(yaml.safe_dump({key: value}, default_flow_style=style, allow_unicode=True, width=1000)).rstrip()
