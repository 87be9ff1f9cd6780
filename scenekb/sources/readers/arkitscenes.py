"""ARKitScenes: files named <video>_<time>, and world-to-camera poses at a lower rate than the images."""

from functools import partial
from pathlib import Path

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.sources.calibration import first_size
from scenekb.sources.convention import Convention
from scenekb.sources.folders import child, names, required
from scenekb.sources.images import read_color, read_plane
from scenekb.sources.options import PoseDirection, ReadOptions
from scenekb.sources.phone import confident_file, phone_rig
from scenekb.sources.source import Rig, Shot, Source
from scenekb.sources.text import read_numbers, stamp_ns
from scenekb.sources.trajectory import Trajectory, pair_by_time, stamped_rows


def recognise(path: Path) -> bool:
    return bool(child(path, "lowres_depth"))


def read(path: Path, options: ReadOptions) -> Source:
    source = Source("ARKitScenes", Convention(poses=PoseDirection.WORLD_TO_CAMERA), gravity_up=(0.0, 0.0, 1.0))
    stream = "vga_wide" if child(path, "vga_wide") and child(path, "vga_wide_intrinsics") else "lowres_wide"
    color, depth, confidence = (_stamped(child(path, name), ".png") for name in (stream, "lowres_depth", "confidence"))
    intrinsics = _stamped(required(path, f"{stream}_intrinsics", source.format), ".pincam")
    trajectory = _trajectory(required(path, "lowres_wide.traj", source.format), source.notes)
    source.streams = {"colour": len(color), "depth": len(depth), "poses": len(trajectory.stamps_ns)}
    depth_size = first_size((partial(read_plane, file) for file in depth.values()), "depth")
    stamps, color_files, intrinsics_files = list(depth), list(color.values()), list(intrinsics.values())
    color_of, intrinsics_of = (pair_by_time(stamps, list(files)) for files in (color, intrinsics))
    for position, (stamp, pose) in enumerate(zip(stamps, trajectory.at(stamps), strict=True)):
        if position not in color_of or np.isnan(pose).any():
            source.skipped["no pose at that time" if position in color_of else "no colour image within 20 ms"] += 1
        elif position not in intrinsics_of or not (
            rig := _rig(intrinsics_files[intrinsics_of[position]], depth_size, options)
        ):
            source.skipped["missing or unreadable intrinsics"] += 1
        else:
            loaders = (
                partial(read_color, color_files[color_of[position]]),
                confident_file(depth[stamp], confidence.get(stamp)),
            )
            source.shots.append(Shot(stamp, np.linalg.inv(pose), rig, *loaders))
    return source


def _stamped(folder: Path | None, suffix: str) -> dict[int, Path]:
    files = [folder / name for name in names(folder) if folder and name.lower().endswith(suffix) and name[0] != "."]
    stamped = ((stamp_ns(file.stem.rpartition("_")[2]), file) for file in files)
    return dict(sorted((stamp, file) for stamp, file in stamped if stamp is not None))


def _trajectory(path: Path, notes: list[str]) -> Trajectory:
    """Inverted first: a camera moves smoothly through the world, but the world swings about the camera."""
    from scipy.spatial.transform import Rotation

    stamps, rows = stamped_rows(path, "time rx ry rz x y z", notes)
    world_R_camera = Rotation.from_rotvec(rows[:, :3]).inv()
    return Trajectory(stamps, np.hstack([-world_R_camera.apply(rows[:, 3:]), world_R_camera.as_quat()]))


def _rig(pincam: Path, depth_size: tuple[int, int], options: ReadOptions) -> Rig | None:
    try:
        width, height, *intrinsics = read_numbers(pincam)
        return phone_rig(intrinsics, (int(width), int(height)), depth_size, options)
    except (InvalidInput, ValueError, OverflowError):
        return None
