"""ScanNet's .sens, version 4: a header, then each frame's pose, colour and depth."""

import struct
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Image
from scenekb.geometry.camera import Camera
from scenekb.geometry.poses import is_rigid
from scenekb.sources.binary import expand, read_span
from scenekb.sources.calibration import camera_of, registered_rig
from scenekb.sources.convention import Convention
from scenekb.sources.image_files import nominal_stamp_ns
from scenekb.sources.images import UNREADABLE, decode_color
from scenekb.sources.limits import MAX_MESSAGE_BYTES
from scenekb.sources.options import ReadOptions
from scenekb.sources.pose_table import matrix_pose
from scenekb.sources.source import Plane, Rig, Shot, Source, Unusable

_START = struct.Struct("<IQ")  # version, length of the sensor's name
_HEADER = struct.Struct("<64f2i4IfQ")
_FRAME = struct.Struct("<16f4Q")  # pose, two stamps in microseconds, two sizes
_RAW, _ZLIB = 0, 1


def recognise(path: Path) -> bool:
    return path.suffix.lower() == ".sens" and path.is_file()


def read(path: Path, options: ReadOptions) -> Source:
    with path.open("rb") as file:
        rig, color_codec, depth_codec, scale, count = _header(file, path, options)
        source, file_size = Source("ScanNet .sens", Convention(scale)), path.stat().st_size
        while len(source.shots) < count and len(record := file.read(_FRAME.size)) == _FRAME.size:
            *pose, _, stamp_us, color_size, depth_size = _FRAME.unpack(record)
            start = file.tell()
            if start + color_size + depth_size > file_size or max(color_size, depth_size) > MAX_MESSAGE_BYTES:
                break
            color = partial(_color, path, start, color_size, color_codec, rig.color)
            depth = partial(_depth, path, start + color_size, depth_size, depth_codec, rig.depth)
            stamp = stamp_us * 1000 or nominal_stamp_ns(len(source.shots))
            source.shots.append(Shot(stamp, matrix_pose(pose), rig, color, depth))
            file.seek(color_size + depth_size, 1)
    source.streams = {"frames": len(source.shots)}
    if len(source.shots) < count:
        source.notes.append(f"{path} is truncated or damaged: {len(source.shots)} of its {count} frames are there.")
    return source


def _header(file: BinaryIO, path: Path, options: ReadOptions) -> tuple[Rig, int, int, float, int]:
    try:
        version, name_length = _START.unpack(file.read(_START.size))
        file.seek(min(name_length, 1 << 20), 1)
        *matrices, color_codec, depth_codec, cw, ch, dw, dh, scale, count = _HEADER.unpack(file.read(_HEADER.size))
    except struct.error:
        raise InvalidInput(f"{path} is truncated within its header. Copy it again.") from None
    if version != 4 or not 1e-6 <= scale <= 1e9:
        raise InvalidInput(f"{path} is not a .sens file of version 4.")
    if depth_codec not in (_RAW, _ZLIB):
        raise InvalidInput(f"{path} has depth in codec {depth_codec}. Convert it to zlib with ScanNet's tools.")
    if options.intrinsics:
        return registered_rig(options.intrinsics, (cw, ch), (dw, dh)), color_codec, depth_codec, scale, count
    color_K, _, depth_K, color_T_depth = np.reshape(matrices, (4, 4, 4))
    color, depth = (camera_of(K.flat[[0, 5, 2, 6]], size) for K, size in ((color_K, (cw, ch)), (depth_K, (dw, dh))))
    rig = Rig(color, depth, color_T_depth if is_rigid(color_T_depth) else np.eye(4))
    return rig, color_codec, depth_codec, scale, count


def _color(path: Path, offset: int, size: int, codec: int, camera: Camera) -> Image:
    data = read_span(path, offset, size)
    return _array(data, "u1", (camera.height, camera.width, 3)) if codec == _RAW else decode_color(data)


def _depth(path: Path, offset: int, size: int, codec: int, camera: Camera) -> Plane:
    data = read_span(path, offset, size)
    return _array(
        data if codec == _RAW else expand(data, "zlib", MAX_MESSAGE_BYTES), "<u2", (camera.height, camera.width)
    )


def _array(data: bytes, dtype: str, shape: tuple[int, ...]) -> Plane:
    try:
        return np.frombuffer(data, dtype).reshape(shape)
    except ValueError:
        raise Unusable(UNREADABLE) from None
