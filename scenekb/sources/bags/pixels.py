"""The pixels of Image, CompressedImage and compressedDepth messages."""

import struct
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from scenekb.geometry.arrays import Image
from scenekb.sources.bags.rvl import decode_rvl
from scenekb.sources.binary import ZSTD_MAGIC, expand
from scenekb.sources.images import UNREADABLE, decode_color, decode_plane
from scenekb.sources.limits import MAX_MESSAGE_BYTES, check_pixels
from scenekb.sources.source import Plane, Unusable

Message = Any  # a rosbags message
# Encoding: channels, and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
_COLOR = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
_DEPTH = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
_QUANTISATION = struct.Struct("<4xff")
_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, is_bigendian, step, and the length of the encoding


def encoding_of_compressed(message: Message) -> str:
    """image_transport's zstd format keeps the encoding in its data."""
    return f"{_zstd_header(message).encoding}; zstd" if message.format == "zstd" else str(message.format)


def is_jpeg(encoding: str) -> bool:
    return "jpeg" in encoding or "jpg" in encoding


def original_encoding(encoding: str) -> str:
    return encoding.partition(";")[0].strip()


def is_depth(encoding: str) -> bool:
    return original_encoding(encoding) in _DEPTH


def is_color(encoding: str) -> bool:
    return original_encoding(encoding) in _COLOR or encoding.lower() in ("", "jpeg", "jpg", "png")


def units_per_metre(encoding: str) -> float:
    """REP 118: floats are metres, and integers are millimetres."""
    return 1.0 if "FC1" in encoding else 1000.0


def color_of(message: Message) -> Image:
    message = _without_zstd(message)
    if hasattr(message, "format"):
        return decode_color(message.data.tobytes())
    if message.encoding not in _COLOR:
        raise Unusable(f"colour in the encoding {message.encoding[:30]}")
    channels, conversion = _COLOR[message.encoding]
    pixels = _rows(message, np.dtype("u1"), channels)
    try:
        return pixels.copy() if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise Unusable(UNREADABLE) from None


def depth_of(message: Message) -> Plane:
    message = _without_zstd(message)
    if hasattr(message, "format"):
        return _compressed_depth(message.format, message.data.tobytes())
    if message.encoding not in _DEPTH:
        raise Unusable(f"depth in the encoding {message.encoding[:30]}")
    stored = np.dtype(_DEPTH[message.encoding])
    return _rows(message, stored.newbyteorder(">" if message.is_bigendian else "<"), 1)[..., 0].astype(stored)


def _zstd_header(message: Message) -> Message:
    """An Image whose data is still compressed."""
    if len(message.data) < _ZSTD_HEADER.size:
        raise Unusable(UNREADABLE)
    height, width, is_bigendian, step, length = _ZSTD_HEADER.unpack_from(message.data)
    rest = message.data[_ZSTD_HEADER.size :]
    encoding = rest[: min(length, 64)].tobytes().decode("ascii", "replace")
    return SimpleNamespace(
        height=height, width=width, is_bigendian=is_bigendian, step=step, encoding=encoding, data=rest[length:]
    )


def _without_zstd(message: Message) -> Message:
    if getattr(message, "format", None) != "zstd":
        return message
    image = _zstd_header(message)
    data = image.data.tobytes()
    compression = "zstd" if data.startswith(ZSTD_MAGIC) else "gzip"  # the plugin has written gzip, despite its name
    image.data = np.frombuffer(expand(data, compression, MAX_MESSAGE_BYTES), np.uint8)
    return image


def _rows(message: Message, dtype: np.dtype, channels: int) -> Plane:
    check_pixels(message.width, message.height, "An image")
    used = message.width * channels * dtype.itemsize
    if not 0 < used <= message.step or not 0 < message.step * message.height <= len(message.data):
        raise Unusable(UNREADABLE)
    padded = message.data[: message.step * message.height].reshape(message.height, message.step)
    return np.ascontiguousarray(padded[:, :used]).view(dtype).reshape(message.height, message.width, channels)


def _compressed_depth(format: str, data: bytes) -> Plane:
    if data.startswith(b"\xff\xd8\xff"):
        raise Unusable("depth compressed as JPEG, which destroys it; record compressedDepth")
    if "compressedDepth" not in format or data.startswith(b"\x89PNG"):
        return decode_plane(data)
    payload = data[_QUANTISATION.size :]
    values = decode_rvl(payload) if "rvl" in format else decode_plane(payload)
    if original_encoding(format) != "32FC1":
        return values
    a, b = _QUANTISATION.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, a / (values.astype(np.float32) - b), np.nan)
