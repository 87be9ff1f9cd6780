"""A ScanNet export: color/, depth/, pose/ and intrinsic/."""

from dataclasses import replace
from pathlib import Path

from scenekb.errors import InvalidInput
from scenekb.geometry.poses import is_rigid
from scenekb.sources.calibration_files import read_intrinsics
from scenekb.sources.folders import DEPTH, IMAGE, child, numbered
from scenekb.sources.image_files import ImageFiles, read_pose_file
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import Source


def recognise(path: Path) -> bool:
    return bool(child(path, "color") and child(path, "pose", "intrinsic"))


def read(path: Path, options: ReadOptions) -> Source:
    source = Source("ScanNet export")
    streams = (("color", IMAGE), ("depth", DEPTH), ("masks", r"\.png"), ("pose", r"\.txt"))
    color, depth, masks, pose_files = (numbered(child(path, name), "", end) for name, end in streams)
    files = ImageFiles(color, depth, masks)
    folder = child(path, "intrinsic") or path
    if options.intrinsics:
        rig = files.rig(source, options.intrinsics)
    elif depth_file := child(folder, "intrinsic_depth.txt"):
        color_file = child(folder, "intrinsic_color.txt")
        rig = files.rig(source, read_intrinsics(depth_file), read_intrinsics(color_file) if color_file else ())
    else:
        raise InvalidInput(f"{folder} has no intrinsic_depth.txt. Add it, or pass --intrinsics fx,fy,cx,cy.")
    if (file := child(folder, "extrinsic_depth.txt")) and is_rigid(color_T_depth := read_pose_file(file)):
        rig = replace(rig, color_T_depth=color_T_depth)
    files.join_by_number(source, rig, {number: read_pose_file(file) for number, file in pose_files.items()})
    return source
