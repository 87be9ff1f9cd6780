"""Any folder of images, described by a recording.yaml."""

import re
from dataclasses import replace
from pathlib import Path

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import is_rigid
from scenekb.sources.calibration import read_intrinsics
from scenekb.sources.convention import Convention
from scenekb.sources.folders import DEPTH, IMAGE, child, names
from scenekb.sources.image_files import ImageFiles, read_pose_file
from scenekb.sources.options import ReadOptions
from scenekb.sources.pose_table import PoseTable, poses_from_quaternions
from scenekb.sources.source import Lens, Source
from scenekb.sources.text import stamp_ns
from scenekb.sources.trajectory import Trajectory

_NAMES = ("recording.yaml", "recording.yml")
_LAST_NUMBER = re.compile(r"(\d+(?:\.\d+)?)\D*$", re.ASCII)


def recognise(path: Path) -> bool:
    return path.name.lower() in _NAMES or bool(child(path, *_NAMES))


def read(path: Path, options: ReadOptions) -> Source:
    from scenekb.sources.description import Description
    from scenekb.sources.documents import read_yaml

    file = child(path, *_NAMES) or path
    root, said = file.parent, read_yaml(file, Description)
    convention = Convention(said.depth_scale, said.pose_direction, said.camera_axes, said.quaternion_order)
    source = Source("plain folder", convention)
    timed = said.names == "time"
    masks = _keyed(root / said.masks, r"\.png", timed) if said.masks else {}
    files = ImageFiles(_keyed(root / said.color, IMAGE, timed), _keyed(root / said.depth, DEPTH, timed), masks)

    def intrinsics(given: str | tuple[float, ...]) -> tuple[float, ...]:
        return read_intrinsics(root / given) if isinstance(given, str) else given

    rig = files.rig(source, options.intrinsics or intrinsics(said.intrinsics), intrinsics(said.color_intrinsics or ()))
    color_T_depth = poses_from_quaternions(said.color_from_depth)[0]
    if not is_rigid(color_T_depth):
        raise InvalidInput(f"color_from_depth in {file} must be x y z qx qy qz qw, with a quaternion of length 1.")
    color_distortion = said.color_distortion if said.color_intrinsics else said.distortion
    rig = replace(rig, color_T_depth=color_T_depth, depth_lens=Lens(said.distortion), color_lens=Lens(color_distortion))
    if timed:
        files.join_by_time(source, rig, Trajectory.read(root / said.poses, source.notes))
    else:
        files.join_by_number(
            source, rig, _poses(root / said.poses, sorted({*files.color, *files.depth})), round(1e9 / said.fps)
        )
    return source


def _keyed(pattern: Path, ending: str, timed: bool) -> dict[int, Path]:
    """The files of a folder, or those that match a pattern such as `all/*_rgb.png`, by the last number in the name."""
    folder, wildcard = (pattern, "*") if pattern.is_dir() else (pattern.parent, pattern.name)
    files: dict[int, Path] = {}
    for file in map(folder.joinpath, names(folder)):
        found = _LAST_NUMBER.search(file.stem)
        if not found or file.name.startswith(".") or not re.fullmatch(ending, file.suffix.lower()):
            continue
        if not Path(file.name.lower()).match(wildcard.lower() or "*"):
            continue
        if "." in found[1] and not timed:
            raise InvalidInput(f"{file} seems to be named by its time. Add `names: time` to recording.yaml.")
        key = stamp_ns(found[1]) if timed else int(found[1])
        if key in files:
            raise InvalidInput(f"{files[key]} and {file} have the same number. Remove one, or give a pattern with *.")
        if key is not None:
            files[key] = file
    if not files:
        raise InvalidInput(f"recording.yaml names {pattern}, which has no numbered files of the right kind.")
    return files


def _poses(path: Path, frame_numbers: list[int]) -> dict[int, Pose]:
    if path.is_dir() or "*" in path.name:
        return {number: read_pose_file(file) for number, file in _keyed(path, r"\.(?:txt|csv)", False).items()}
    table = PoseTable(path)
    poses, labels = table.poses(), table.labels()
    if labels and all(label.is_integer() for label in labels) and _are_frames(labels, frame_numbers):
        return dict(zip(map(int, labels), poses, strict=True))
    if len(table) == len(frame_numbers):
        return dict(zip(frame_numbers, poses, strict=True))
    raise InvalidInput(
        f"{path} has {len(table)} poses for {len(frame_numbers)} frames, so they cannot be matched. "
        "Give one row a frame, or start each row with its frame's number."
    )


def _are_frames(labels: list[float], frame_numbers: list[int]) -> bool:
    """Rather than times, or a count that starts from another number than the files do."""
    return {*labels} <= {*frame_numbers} or {*labels} >= {*frame_numbers}
