"""Stray Scanner: rgb.mp4, depth/, confidence/ and odometry.csv."""

from functools import partial
from pathlib import Path

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.sources.calibration import first_size
from scenekb.sources.calibration_files import read_intrinsics
from scenekb.sources.folders import DEPTH, child, numbered, required
from scenekb.sources.image_files import nominal_stamp_ns
from scenekb.sources.images import read_plane
from scenekb.sources.options import ReadOptions
from scenekb.sources.phone import confident_file, phone_rig
from scenekb.sources.pose_table import poses_from_quaternions
from scenekb.sources.source import Shot, Source
from scenekb.sources.text import data_rows, header_with, numbers

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_INTRINSICS = ("fx", "fy", "cx", "cy")


def recognise(path: Path) -> bool:
    return bool(child(path, "odometry.csv"))


def read(path: Path, options: ReadOptions) -> Source:
    from scenekb.sources.video import Video

    source = Source("Stray Scanner", gravity_up=(0.0, 1.0, 0.0))
    rows = _rows(required(path, "odometry.csv", source.format))
    poses = poses_from_quaternions([[row.get(name, np.nan) for name in _POSE] for row in rows])
    depth, confidence = (numbered(child(path, name), "", DEPTH) for name in ("depth", "confidence"))
    if not depth or np.isnan(poses).all():
        raise InvalidInput(f"{path} has no {'poses' if depth else 'depth'}. Record with a phone that has LiDAR.")
    video = Video(required(path, "rgb.mp4", source.format))
    depth_size = first_size((partial(read_plane, file) for file in depth.values()), "depth")
    source.streams = {"colour": len(video), "depth": len(depth), "poses": len(rows)}
    last = read_intrinsics(required(path, "camera_matrix.csv", source.format)) if "fx" not in rows[0] else ()
    # A frame's number is its place in the video, and stays right when a row is lost.
    by_number = len(rows) != len(video) and max(depth) < len(video)
    # A program that converts the video drops its first frame, which is stamped before the start.
    dropped = int(len(rows) == len(video) + 1)
    for line, (row, pose) in enumerate(zip(rows, poses, strict=True)):
        number, seconds = row.get("frame", line), row.get("timestamp", nominal_stamp_ns(line) / 1e9)
        position = int(number) if by_number and number in depth else line - dropped
        if number not in depth or not 0 <= position < len(video):
            source.skipped["missing depth file" if number not in depth else "not in the video"] += 1
            continue
        try:
            rig = phone_rig(last or [row.get(name, np.nan) for name in _INTRINSICS], video.size, depth_size, options)
            stamp = round(seconds * 1e9)
        except (InvalidInput, ValueError, OverflowError):
            source.skipped["row without a time, or with intrinsics that do not fit the video"] += 1
            continue
        load_depth = confident_file(depth[int(number)], confidence.get(int(number)))
        source.shots.append(Shot(stamp, pose, rig, partial(video.frame, position), load_depth))
    return source


def _rows(odometry: Path) -> list[dict[str, float]]:
    """The oldest versions of the app wrote no header, and only the pose."""
    header = header_with(odometry, "qw") or _POSE
    return [dict(zip(header, numbers(row), strict=False)) for row in data_rows(odometry)]
