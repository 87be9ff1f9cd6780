"""Open any recording as a stream of frames."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from scenekb.errors import InvalidInput
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import is_rigid, orthonormalize
from scenekb.scene.frame import Frame
from scenekb.sources.images import depth_values
from scenekb.sources.options import ReadOptions
from scenekb.sources.readers import replica, scannet, seven_scenes, tum
from scenekb.sources.registration import raw_kinect
from scenekb.sources.source import Source, Unusable
from scenekb.sources.up import estimate_up, surface_normals


class Recording:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._shots = [shot for shot in source.shots if is_rigid(shot.pose)]
        self._poses = np.array([orthonormalize(shot.pose) for shot in self._shots])
        self.format, self.notes, self.skipped = source.format, source.notes, +source.skipped
        self.frame_count = len(self._shots)
        self.identity = hashlib.sha256(self._poses.round(5).tobytes()).hexdigest()[:12]
        normals = []
        for index in range(0, self.frame_count, self.frame_count // 32 + 1):
            shot = self._shots[index]
            depth = depth_values(shot.depth()[::4, ::4])
            normals.append(surface_normals(depth, shot.rig.depth.strided(4)) @ self._poses[index, :3, :3].T)
        self.up_world = estimate_up(np.concatenate(normals), self._poses[:, :3, :3], source.gravity_up)

    def frames(self, wanted: Callable[[int, Pose], bool] | None = None) -> Iterator[tuple[int, Frame]]:
        ahead: deque = deque()
        with ThreadPoolExecutor(1) as pool:
            for index, shot in enumerate(self._shots):
                if wanted is None or wanted(shot.timestamp_ns, self._poses[index]):
                    ahead.append(pool.submit(self._frame, index))
                if len(ahead) > 4:
                    yield from ahead.popleft().result()
            for future in ahead:
                yield from future.result()

    def _frame(self, index: int) -> list[tuple[int, Frame]]:
        shot = self._shots[index]
        rig = raw_kinect(shot.rig)
        try:
            depth_m = depth_values(shot.depth()) / np.float32(self._source.convention.depth_scale)
            masks = shot.masks().astype(np.uint16) if shot.masks else None
            pose = self._poses[index]
            frame = Frame(
                shot.timestamp_ns, shot.color(), depth_m, rig.color, rig.depth, pose, rig.color_T_depth, masks
            )
        except Unusable as reason:
            self.skipped[str(reason)] += 1
            return []
        return [(index, frame)]


def open_recording(path: Path | str, options: ReadOptions = ReadOptions()) -> Recording:  # noqa: B008
    for reader in (seven_scenes, scannet, tum, replica):
        if reader.recognise(Path(path)):
            return Recording(reader.read(Path(path), options))
    raise InvalidInput(f"{path} is not a recording.")
