"""Record3D's .r3d: a ZIP of `metadata` and rgbd/N.jpg, .depth and .conf. It is read unpacked too."""

from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Image
from scenekb.sources.archive import Archive
from scenekb.sources.convention import Convention
from scenekb.sources.documents import parse_json
from scenekb.sources.folders import child
from scenekb.sources.images import decode_color
from scenekb.sources.limits import check_pixels
from scenekb.sources.lzfse_blocks import expand_lzfse
from scenekb.sources.options import CameraAxes, ReadOptions
from scenekb.sources.phone import confident, phone_rig
from scenekb.sources.pose_table import poses_from_quaternions
from scenekb.sources.source import Plane, Shot, Source, Unusable


class _Metadata(BaseModel):
    w: int = Field(gt=0)
    h: int = Field(gt=0)
    dw: int | None = Field(None, gt=0)
    dh: int | None = Field(None, gt=0)
    K: list[float] = Field(min_length=9, max_length=9)  # column-major, of the first frame
    poses: list[tuple[float, float, float, float, float, float, float]] = []
    fps: float = Field(30.0, ge=1e-3, le=1e4)
    frameTimestamps: list[float] = []
    perFrameIntrinsicCoeffs: list[tuple[float, float, float, float]] = []


def _color(archive: Archive, number: int) -> Image:
    return decode_color(archive.read(f"rgbd/{number}.jpg"))


def _plane(archive: Archive, name: str, dtype: str, size: tuple[int, int]) -> Plane:
    data = expand_lzfse(archive.read(name), size[0] * size[1] * np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype).reshape(size[::-1])


def recognise(path: Path) -> bool:
    return path.suffix.lower() == ".r3d" or bool(child(path, "metadata") and child(path, "rgbd"))


def read(path: Path, options: ReadOptions) -> Source:
    archive = Archive(path)
    try:
        said = parse_json(archive.read("metadata").removeprefix(b"\xef\xbb\xbf"), _Metadata, f"The metadata of {path}")
    except Unusable:
        raise InvalidInput(f"{path} has no readable `metadata`. Export it from Record3D as .r3d.") from None
    if len(set(said.poses)) < min(2, max(1, len(said.poses))):
        raise InvalidInput(f"{path} has no camera poses. Record with the LiDAR camera, not with Face ID.")
    depth_size = (said.dw, said.dh) if said.dw and said.dh else (192, 256) if said.w < said.h else (256, 192)
    check_pixels(*depth_size, "Depth")
    source = Source("Record3D", Convention(1.0, camera_axes=CameraAxes.OPENGL))
    endings = {"colour": ".jpg", "depth": ".depth"}
    source.streams = {stream: sum(name.endswith(end) for name in archive.members) for stream, end in endings.items()}
    source.streams["poses"] = count = len(said.poses)
    first = said.K[0], said.K[4], said.K[6], said.K[7]
    intrinsics = said.perFrameIntrinsicCoeffs if len(said.perFrameIntrinsicCoeffs) == count else [first] * count
    has_times = len(said.frameTimestamps) == count and (np.abs(said.frameTimestamps) < 4e9).all()
    seconds = said.frameTimestamps if has_times else np.arange(count) / said.fps
    for number, pose in enumerate(poses_from_quaternions(np.roll(said.poses, 3, axis=1))):
        levels = f"rgbd/{number}.conf"
        confidence = partial(_plane, archive, levels, "u1", depth_size) if levels in archive.members else None
        depth = partial(confident, partial(_plane, archive, f"rgbd/{number}.depth", "<f4", depth_size), confidence)
        rig = phone_rig(intrinsics[number], (said.w, said.h), depth_size, options)
        source.shots.append(Shot(round(seconds[number] * 1e9), pose, rig, partial(_color, archive, number), depth))
    return source
