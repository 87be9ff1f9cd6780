"""Any folder of images, described by a recording.yaml."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from scenekb.errors import InvalidInput
from scenekb.geometry.poses import is_rigid
from scenekb.sources.calibration_files import read_intrinsics
from scenekb.sources.convention import Convention
from scenekb.sources.folders import DEPTH, IMAGE, LAST_NUMBER, child, names
from scenekb.sources.image_files import ImageFiles, read_pose_file
from scenekb.sources.options import DepthAlong, ReadOptions
from scenekb.sources.pose_table import PoseTable, poses_from_quaternions
from scenekb.sources.source import Lens, Rig, Source
from scenekb.sources.text import stamp_ns
from scenekb.sources.trajectory import Trajectory

if TYPE_CHECKING:
    from scenekb.sources.description import Description

_NAMES = ("recording.yaml", "recording.yml")


def recognise(path: Path) -> bool:
    return path.name.lower() in _NAMES or bool(child(path, *_NAMES))


def read(path: Path, options: ReadOptions) -> Source:
    from scenekb.sources.description import Description
    from scenekb.sources.documents import read_yaml

    file = child(path, *_NAMES) or path
    return read_described(file.parent, read_yaml(file, Description), options)


def read_described(root: Path, said: "Description", options: ReadOptions) -> Source:
    for key in ("color_from_depth", "camera_mount"):
        if (row := getattr(said, key)) and not is_rigid(poses_from_quaternions(row)[0]):
            raise InvalidInput(f"{key} in recording.yaml must be x y z qx qy qz qw, with a quaternion of length 1.")
    convention = Convention(
        said.depth_scale, said.pose_direction, said.camera_axes, said.quaternion_order, said.camera_mount
    )
    source = Source("plain folder", convention)
    timed = said.names == "time"
    masks = _keyed(root / said.masks, r"\.png", timed) if said.masks else {}
    files = ImageFiles(_keyed(root / said.color, IMAGE, timed), _keyed(root / said.depth, DEPTH, timed), masks)

    def intrinsics(given: str | tuple[float, ...]) -> tuple[float, ...]:
        return read_intrinsics(root / given) if isinstance(given, str) else given

    rig = files.rig(source, options.intrinsics or intrinsics(said.intrinsics), intrinsics(said.color_intrinsics or ()))
    rig = replace(
        rig,
        color_T_depth=poses_from_quaternions(said.color_from_depth)[0],
        depth_lens=Lens(said.distortion),
        color_lens=Lens(said.color_distortion if said.color_intrinsics else said.distortion),
        depth_along_ray=said.depth_along == DepthAlong.RAY,
    )
    _join(source, files, rig, root / said.poses, said)
    return source


def _join(source: Source, files: ImageFiles, rig: Rig, path: Path, said: "Description") -> None:
    timed, keys = said.names == "time", sorted({*files.color, *files.depth})
    period_ns = 1 if timed else round(1e9 / said.fps)
    stamps_ns: dict[int, int] = {}
    if path.is_dir() or "*" in path.name:
        poses = {key: read_pose_file(file) for key, file in _keyed(path, r"\.(?:txt|csv)", timed).items()}
    elif (table := PoseTable(path)).has_time and timed:
        files.join_by_time(source, rig, Trajectory.read(path, source.notes))
        return
    else:
        keys = _frames_of_rows(table, keys)
        poses = dict(zip(keys, table.poses(), strict=True))
        if said.times == "poses":
            stamps_ns = _stamps_ns(table, keys)
    files.join_by_number(source, rig, poses, lambda key: stamps_ns.get(key, key * period_ns))


def _keyed(pattern: Path, ending: str, timed: bool) -> dict[int, Path]:
    """The files of a folder, or those that match a pattern such as `all/*_rgb.png`, by the last number in the name."""
    folder, wildcard = (pattern, "*") if pattern.is_dir() else (pattern.parent, pattern.name)
    files: dict[int, Path] = {}
    # Beside 7.png there may be 7_mask.png or depth7.png. So a star is only the number, if any name is of that form.
    present = names(folder)
    exact = re.compile(re.escape(wildcard).replace(r"\*", r"\d+(\.\d+)?"), re.IGNORECASE)
    for file in map(folder.joinpath, (wildcard != "*" and [*filter(exact.fullmatch, present)]) or present):
        found = LAST_NUMBER.search(file.stem)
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


def _frames_of_rows(table: PoseTable, frame_numbers: list[int]) -> list[int]:
    labels = table.labels()
    if labels and all(label.is_integer() for label in labels) and _are_frames(labels, frame_numbers, table.names_frame):
        return [*map(int, labels)]
    if len(table) == len(frame_numbers):
        return frame_numbers
    raise InvalidInput(
        f"{table.path} has {len(table)} poses for {len(frame_numbers)} frames, so they cannot be matched. "
        "Give one row a frame, or start each row with its frame's number."
    )


def _stamps_ns(table: PoseTable, keys: list[int]) -> dict[int, int]:
    stamps_ns = table.stamps_ns()
    if fault := table.fault([stamp is not None and table.has_time for stamp in stamps_ns], "a time and a pose"):
        raise InvalidInput(f"{fault} Correct them, or remove `times: poses` from recording.yaml.")
    return {key: stamp or 0 for key, stamp in zip(keys, stamps_ns, strict=True)}


def _are_frames(labels: list[float], frame_numbers: list[int], is_named: bool) -> bool:
    """Rather than times, or a count that starts from another number than the files do."""
    # RTAB-Map lists its landmarks too, under negative ids, and may have a node's images without its pose.
    given, wanted = {label for label in labels if label >= 0}, {*frame_numbers}
    return given <= wanted or given >= wanted or (is_named and len(labels) != len(wanted) and bool(given & wanted))
