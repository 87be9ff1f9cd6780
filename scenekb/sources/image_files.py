"""The part that all folders of image files share: joining colour, depth, masks and poses into shots."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.sources.calibration import first_size, fit_camera
from scenekb.sources.images import read_color, read_plane
from scenekb.sources.pose_table import matrix_pose
from scenekb.sources.source import Rig, Shot, Source, Timeline
from scenekb.sources.text import read_numbers
from scenekb.sources.trajectory import Trajectory, pair_by_time


def nominal_stamp_ns(number: int) -> int:
    """For formats that keep no time."""
    return number * (10**9 // 30)


def read_pose_file(path: Path) -> Pose:
    try:
        return matrix_pose(read_numbers(path))
    except InvalidInput:
        return matrix_pose([])


@dataclass
class ImageFiles:
    """Files by frame number, or by time in nanoseconds. A mask has the key of its colour image."""

    color: Mapping[int, Path]
    depth: Mapping[int, Path]
    masks: Mapping[int, Path]

    def rig(self, source: Source, depth_intrinsics: Sequence[float], color_intrinsics: Sequence[float] = ()) -> Rig:
        """Without intrinsics of its own, colour is taken to be registered to depth."""
        depth_size = first_size((partial(read_plane, path) for path in self.depth.values()), "depth")
        color_size = first_size((partial(read_color, path) for path in self.color.values()), "colour")
        depth = fit_camera(depth_intrinsics, depth_size, source.notes, color_size)
        color = fit_camera(color_intrinsics, color_size, source.notes, color_size) if color_intrinsics else None
        return Rig(color or depth.resized(*color_size), depth)

    def join_by_number(
        self, source: Source, rig: Rig, poses: Mapping[int, Pose], stamp_ns: Callable[[int], int] = nominal_stamp_ns
    ) -> None:
        self._count(source, len(poses))
        for number in sorted({*self.color, *self.depth}):
            if number in self.color and number in self.depth and number in poses:
                source.shots.append(self._shot(stamp_ns(number), poses[number], rig, number, number))
            else:
                missing = "pose" if number not in poses else "depth file" if number in self.color else "colour file"
                source.skipped[f"missing {missing}"] += 1

    def join_by_time(self, source: Source, rig: Rig, trajectory: Trajectory) -> None:
        self._count(source, len(trajectory.stamps_ns))
        depth_ns, color_ns = list(self.depth), list(self.color)
        pairs = pair_by_time(depth_ns, color_ns)
        source.skipped["no colour image within 20 ms"] += len(depth_ns) - len(pairs)
        source.timelines[""] = Timeline(trajectory.at)
        for (d, c), pose in zip(pairs.items(), trajectory.at([depth_ns[d] for d in pairs]), strict=True):
            source.shots.append(self._shot(depth_ns[d], pose, rig, color_ns[c], depth_ns[d]))

    def _count(self, source: Source, poses: int) -> None:
        source.streams |= {"colour": len(self.color), "depth": len(self.depth), "poses": poses}
        if self.masks:
            source.streams["masks"] = len(self.masks)

    def _shot(self, timestamp_ns: int, pose: Pose, rig: Rig, color_key: int, depth_key: int) -> Shot:
        color, depth = partial(read_color, self.color[color_key]), partial(read_plane, self.depth[depth_key])
        masks = partial(read_plane, self.masks[color_key]) if color_key in self.masks else None
        return Shot(timestamp_ns, pose, rig, color, depth, masks, color_lag_ns=color_key - depth_key)
