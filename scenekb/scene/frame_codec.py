"""A frame as bytes, on the wire and in the store: MessagePack around a JPEG and 16-bit PNGs."""

import io
from dataclasses import astuple
from typing import Annotated, Any

import cv2
import numpy as np
import PIL.Image
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from scenekb.errors import InvalidInput, TooLarge, validation_message
from scenekb.geometry.arrays import Floats, Pose
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import is_rigid
from scenekb.scene.fields import MAX_COORDINATE_M, Label
from scenekb.scene.frame import Frame
from scenekb.scene.packing import pack, unpack

# Together these bound the memory and the time that one frame can cost.
MAX_SIDE_PX = 8192
MAX_PIXELS = 4096 * 4096
MAX_OFF_AXIS_DEG = 65  # at any edge of an image
MIN_VIEW_DEG = 3
MAX_MASKS = 1000
_MAX_PIXEL_ASPECT = 4
_MAX_BASELINE_M = 2

_Side = Annotated[int, Field(ge=1)]
_Focal = Annotated[FiniteFloat, Field(gt=0)]
_Camera = tuple[_Side, _Side, _Focal, _Focal, FiniteFloat, FiniteFloat]
_Matrix = Annotated[list[float], Field(min_length=16, max_length=16)]


class _Packet(BaseModel):
    model_config = ConfigDict(extra="forbid")

    timestamp_ns: int = Field(ge=0, lt=2**63)
    color: bytes
    depth_mm: bytes
    color_camera: _Camera
    depth_camera: _Camera
    world_T_camera: _Matrix
    color_T_depth: _Matrix = np.eye(4).ravel().tolist()
    masks: bytes | None = None
    mask_labels: dict[int, Label] = {}


def encode_frame(frame: Frame) -> bytes:
    depth_mm = np.rint(frame.depth_m * 1000)
    depth_mm = np.where((depth_mm > 0) & (depth_mm < 65535), depth_mm, 0).astype(np.uint16)
    color_bgr = cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGR)
    return pack(
        {
            "timestamp_ns": frame.timestamp_ns,
            "color": cv2.imencode(".jpg", color_bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes(),
            "depth_mm": cv2.imencode(".png", depth_mm)[1].tobytes(),
            "color_camera": astuple(frame.color_camera),
            "depth_camera": astuple(frame.depth_camera),
            "world_T_camera": frame.world_T_camera.ravel().tolist(),
            "color_T_depth": frame.color_T_depth.ravel().tolist(),
            "masks": None if frame.masks is None else cv2.imencode(".png", frame.masks)[1].tobytes(),
            "mask_labels": dict(frame.mask_labels),
        }
    )


def decode_frame(data: bytes) -> Frame:
    return _frame(_packet(data))


def check_new_frame(data: bytes) -> None:
    """What is stored is only decoded: it may have come under other limits."""
    packet = _packet(data)
    _check_cameras(Camera(*packet.color_camera), Camera(*packet.depth_camera))
    check_frame(_frame(packet))
    if not PIL.Image.open(io.BytesIO(packet.depth_mm)).mode.startswith("I"):
        raise InvalidInput("The frame's depth_mm has 8 bits a pixel. Send millimetres as a 16-bit PNG.")


def check_frame(frame: Frame) -> None:
    _check_cameras(frame.color_camera, frame.depth_camera)
    checked_pose("world_T_camera", frame.world_T_camera)
    if (baseline_m := np.linalg.norm(checked_pose("color_T_depth", frame.color_T_depth)[:3, 3])) > _MAX_BASELINE_M:
        raise InvalidInput(f"color_T_depth puts the two cameras {baseline_m:.3g} m apart. Give it in metres.")
    shown = 0 if frame.masks is None else np.count_nonzero(np.bincount(frame.masks.ravel())[1:])
    if (count := max(shown, len(frame.mask_labels))) > MAX_MASKS:
        raise TooLarge(
            f"The frame has {count} masks or labels, over the limit of {MAX_MASKS}. Send one for each thing."
        )


def _check_cameras(color: Camera, depth: Camera) -> None:
    for name, camera in ("color_camera", color), ("depth_camera", depth):
        width, height, fx, fy, cx, cy = astuple(camera)
        if width * height > MAX_PIXELS:
            raise TooLarge(f"The frame's {name} is {width} x {height}. Scale it to {MAX_PIXELS:,} pixels or less.")
        edges_deg = np.degrees(np.arctan2([[-cx, width - cx], [-cy, height - cy]], [[fx], [fy]]))
        across_deg, down_deg = np.diff(edges_deg).ravel()
        is_in_view = np.abs(edges_deg).max() <= MAX_OFF_AXIS_DEG and max(across_deg, down_deg) >= MIN_VIEW_DEG
        if not (is_in_view and max(fx, fy) <= _MAX_PIXEL_ASPECT * min(fx, fy)):
            raise InvalidInput(
                f"The frame's {name} (fx {fx:g}, fy {fy:g}, cx {cx:g}, cy {cy:g}) would see {across_deg:.0f} by "
                f"{down_deg:.0f} degrees, up to {np.abs(edges_deg).max():.0f} from its axis, on {width} x {height} "
                "pixels. Give all four in pixels, not in millimetres or as shares of the image, and crop a view that "
                f"reaches past {MAX_OFF_AXIS_DEG} degrees from the axis."
            )


def _packet(data: bytes) -> _Packet:
    try:
        return _Packet.model_validate(unpack(data))
    except ValidationError as error:
        raise InvalidInput(f"The frame is not valid: {validation_message(error.errors())}") from error
    except (ValueError, TypeError, SyntaxError) as error:
        raise InvalidInput("The frame is not a MessagePack map. Send it with scenekb's client.") from error


def _frame(packet: _Packet) -> Frame:
    color_camera, depth_camera = Camera(*packet.color_camera), Camera(*packet.depth_camera)
    depth_m = decode_depth_m(packet.depth_mm, depth_camera)
    return Frame(
        packet.timestamp_ns,
        _image("color", packet.color, color_camera, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION),
        depth_m,
        color_camera,
        depth_camera,
        checked_pose("world_T_camera", packet.world_T_camera),
        checked_pose("color_T_depth", packet.color_T_depth),
        None if packet.masks is None else _plane("masks", packet.masks, color_camera).astype(np.uint16),
        packet.mask_labels,
    )


def decode_depth_m(png_mm: bytes, camera: Camera) -> Floats:
    depth_m = _plane("depth_mm", png_mm, camera).astype(np.float32) / 1000
    depth_m[depth_m == 0] = np.nan
    return depth_m


def checked_pose(name: str, values: Any) -> Pose:
    pose = np.reshape(np.asarray(values, float), (4, 4))
    if not is_rigid(pose) or np.abs(pose).max() > MAX_COORDINATE_M:
        raise InvalidInput(f"{name} must be a 4 x 4 rigid transform in metres, row by row, ending in 0 0 0 1.")
    return pose


def _plane(name: str, data: bytes, camera: Camera) -> Any:
    plane = _image(name, data, camera, cv2.IMREAD_UNCHANGED)
    if plane.ndim != 2:
        raise InvalidInput(f"The frame's {name} has {plane.shape[2]} channels. Send a PNG with one.")
    return plane


def _image(name: str, data: bytes, camera: Camera, flags: int) -> Any:
    # The header is read first so that a small file cannot make us allocate a huge image.
    try:
        size = PIL.Image.open(io.BytesIO(data), formats=["JPEG", "PNG"]).size
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InvalidInput(f"The frame's {name} is not a JPEG or PNG image of a usable size.") from error
    if max(size) > MAX_SIDE_PX:
        raise TooLarge(f"The frame's {name} is {size[0]} x {size[1]}. Scale it to {MAX_SIDE_PX} pixels a side or less.")
    if size != (camera.width, camera.height):
        raise InvalidInput(
            f"The frame's {name} is {size[0]} x {size[1]}, but its camera is {camera.width} x {camera.height}."
        )
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise InvalidInput(f"The frame's {name} is damaged and cannot be decoded.")
    return image
