"""Polycam's raw data export, zipped or not: keyframes/ has images, cameras and depth, named by time in microseconds."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveInt

from scenekb.errors import InvalidInput
from scenekb.sources.archive import Archive
from scenekb.sources.calibration import first_size
from scenekb.sources.convention import Convention
from scenekb.sources.documents import parse_json
from scenekb.sources.folders import child
from scenekb.sources.images import decode_color, decode_plane
from scenekb.sources.options import CameraAxes, ReadOptions
from scenekb.sources.phone import confident, phone_rig
from scenekb.sources.pose_table import matrix_pose
from scenekb.sources.source import Plane, Shot, Source

_MEMBER = re.compile(r"(?:.*/)?keyframes/(\w+)/(\d{1,18})\.(?:jpe?g|png|json)", re.ASCII)
_POSE = [f"t_{row}{column}" for row in range(3) for column in range(4)]


class _Camera(BaseModel):
    model_config = ConfigDict(extra="allow")

    fx: float
    fy: float
    cx: float
    cy: float
    width: PositiveInt
    height: PositiveInt


def recognise(path: Path) -> bool:
    if path.suffix.lower() == ".zip" and path.is_file():
        try:
            return any(map(_MEMBER.fullmatch, Archive(path).members))
        except InvalidInput:
            return False
    return bool(child(child(path, "keyframes"), "cameras", "corrected_cameras"))


def read(path: Path, options: ReadOptions) -> Source:
    archive, source = Archive(path), Source("Polycam", Convention(camera_axes=CameraAxes.OPENGL), (0.0, 1.0, 0.0))
    folders: dict[str, dict[int, str]] = defaultdict(dict)
    for match in filter(None, map(_MEMBER.fullmatch, archive.members)):
        folders[match[1]][int(match[2])] = match[0]
    # Poses from before and after the optimisation are never mixed, since they do not fit together.
    prefix = "corrected_" if folders["corrected_cameras"] and folders["corrected_images"] else ""
    cameras, color, depth = folders[f"{prefix}cameras"], folders[f"{prefix}images"], folders["depth"]
    if not depth:
        raise InvalidInput(f"{path} has no depth. Capture in Polycam's LiDAR or Room mode, on a phone that has LiDAR.")
    if not prefix:
        source.notes.append("Polycam did not optimise these poses, so they may drift. Process with Loop Closure on.")
    source.streams = {"colour": len(color), "depth": len(depth), "poses": len(cameras)}

    def loader(decode: Callable[[bytes], Plane], name: str) -> Callable[[], Plane]:
        return lambda: decode(archive.read(name))

    depth_size = first_size((loader(decode_plane, name) for name in depth.values()), "depth")
    for stamp_us in sorted({*color, *depth}):
        if stamp_us not in cameras or stamp_us not in color or stamp_us not in depth:
            source.skipped["missing pose" if stamp_us not in cameras else "missing image"] += 1
            continue
        try:
            said = parse_json(archive.read(cameras[stamp_us]), _Camera, cameras[stamp_us])
            rig = phone_rig((said.fx, said.fy, said.cx, said.cy), (said.width, said.height), depth_size, options)
            pose = matrix_pose([float(getattr(said, name)) for name in _POSE])
        except (InvalidInput, AttributeError, TypeError, ValueError, OverflowError):
            source.skipped["unreadable camera file"] += 1
            continue
        levels = folders["confidence"].get(stamp_us)
        load_depth = partial(
            confident, loader(decode_plane, depth[stamp_us]), loader(decode_plane, levels) if levels else None
        )
        source.shots.append(Shot(stamp_us * 1000, pose, rig, loader(decode_color, color[stamp_us]), load_depth))
    return source
