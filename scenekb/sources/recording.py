"""Open any recording as a checked stream of frames."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from scenekb.errors import InvalidInput, TooLarge
from scenekb.geometry.arrays import Image, Pose
from scenekb.scene.frame import Frame
from scenekb.sources.color_timing import timing_notes
from scenekb.sources.convention import Convention
from scenekb.sources.decoding import load_color, load_depth, load_masks
from scenekb.sources.diagnosis import diagnosed
from scenekb.sources.formats import read_source
from scenekb.sources.options import DepthAlong, ReadOptions
from scenekb.sources.registration import raw_kinect
from scenekb.sources.source import Shot, Source, Unusable
from scenekb.sources.survey import survey

DECODED_AHEAD = 4


def open_recording(path: Path | str, options: ReadOptions | None = None) -> "Recording":
    """Raises InvalidInput, with the cause, rather than give frames that would make an empty or twisted map."""
    options = options or ReadOptions()
    source = read_source(Path(path), options)
    try:
        return Recording(source, options)
    except InvalidInput as error:
        if source.description:
            from scenekb.sources.layout import worked_out

            raise InvalidInput(f"{error}\n{worked_out(source.description)}") from None
        raise


class Recording:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.out_of_order = _count_out_of_order(source.shots)
        source, samples = diagnosed(_as_asked(source, options), options)
        self._source, self.survey = source, survey(source, samples, options)
        self.format, self.streams, self.frame_count = source.format, source.streams, len(source.shots)
        self.frames_found = self.frame_count + source.skipped.total()
        self.duration_s = (source.shots[-1].timestamp_ns - source.shots[0].timestamp_ns) / 1e9
        self.up_world = self.survey.up_world
        self.identity = self._fingerprint()
        self.notes = [*source.notes, *self._corrections(source, options), *self.survey.warnings()]
        self._undecodable: dict[int, str] = {}

    @property
    def skipped(self) -> Counter[str]:
        """Frames by the reason they are left out. It grows as `frames` meets bad images."""
        return self._source.skipped + Counter(self._undecodable.values())

    @property
    def description(self) -> dict[str, Any] | None:
        """For a folder whose layout was worked out, the keys of the recording.yaml that says how it is read."""
        if not (said := self._source.description):
            return None
        used, usual, rig = self.survey.reading.convention, Convention(), self._source.shots[0].rig
        found = {
            "depth_scale": used.depth_scale != usual.depth_scale and used.depth_scale,
            "depth_along": rig.depth_along_ray and DepthAlong.RAY.value,
            "pose_direction": used.poses != usual.poses and used.poses.value,
            "camera_axes": used.camera_axes != usual.camera_axes and used.camera_axes.value,
            "quaternion_order": used.quaternion_order != usual.quaternion_order and used.quaternion_order.value,
            "camera_mount": list(used.mount or ()),
        }
        return said | {key: value for key, value in found.items() if value}

    def frames(self, wanted: Callable[[int, Pose], bool] | None = None) -> Iterator[tuple[int, Frame]]:
        """In time order. `wanted(timestamp_ns, world_T_camera)` is asked before a frame is decoded."""
        poses = self.survey.world_T_cameras
        shots = enumerate(self._source.shots)
        return self.frames_at(index for index, shot in shots if not wanted or wanted(shot.timestamp_ns, poses[index]))

    def frames_at(self, indices: Iterable[int]) -> Iterator[tuple[int, Frame]]:
        for index, future in self._decode_ahead(indices):
            try:
                frame = future.result()
            except (Unusable, TooLarge) as fault:
                self._undecodable[index] = str(fault) if isinstance(fault, Unusable) else "over the size limit"
            else:
                yield index, frame

    def _decode_ahead(self, indices: Iterable[int]) -> Iterator[tuple[int, Future[Frame]]]:
        ahead: deque[tuple[int, Future[Frame]]] = deque()
        # Colour has a thread to itself because a video must be decoded in order.
        with ThreadPoolExecutor(1) as in_order, ThreadPoolExecutor(2) as pool:
            for index in indices:
                color = in_order.submit(load_color, self._source.shots[index])
                ahead.append((index, pool.submit(self._frame, index, color)))
                if len(ahead) > DECODED_AHEAD:
                    yield ahead.popleft()
            yield from ahead

    def _frame(self, index: int, color: Future[Image]) -> Frame:
        shot = self._source.shots[index]
        rig = raw_kinect(shot.rig) if self.survey.is_raw_kinect else shot.rig
        if self.survey.color_motions is not None:
            rig = rig.with_color_moved(self.survey.color_motions[index])
        depth_m = load_depth(shot)
        depth_m /= np.float32(self.survey.reading.convention.depth_scale)
        masks, pose = load_masks(shot), self.survey.world_T_cameras[index]
        return Frame(shot.timestamp_ns, color.result(), depth_m, rig.color, rig.depth, pose, rig.color_T_depth, masks)

    def _fingerprint(self) -> str:
        """Of the content as read, so that a moved or renamed copy is the same recording."""
        digest = hashlib.sha256(np.array([shot.timestamp_ns for shot in self._source.shots]).tobytes())
        digest.update(np.rint(self.survey.world_T_cameras * 1e4).astype(np.int64).tobytes())
        for sample in self.survey.samples:
            digest.update(np.nan_to_num(sample.depth / self.survey.reading.convention.depth_scale).tobytes())
        return digest.hexdigest()[:12]

    def _corrections(self, source: Source, options: ReadOptions) -> Iterator[str]:
        declared, used = source.convention.with_options(options), self.survey.reading.convention
        if used != declared:
            yield f"The data shows that {used.described_against(declared)}, so it is read that way."
        yield from timing_notes(source, self.survey.color_motions is not None)
        if self.out_of_order:
            yield f"Time runs backwards {self.out_of_order} time(s). Frames are read in the order of their stamps."


def _count_out_of_order(shots: list[Shot]) -> int:
    latest_ns: dict[str, int] = {}
    count = 0
    for shot in shots:
        count += shot.timestamp_ns < latest_ns.get(shot.camera_name, shot.timestamp_ns)
        latest_ns[shot.camera_name] = shot.timestamp_ns
    return count


def _as_asked(source: Source, options: ReadOptions) -> Source:
    shots = source.shots if options.masks else [replace(shot, masks=None) for shot in source.shots]
    if options.depth_along:
        rig_of = cache(partial(replace, depth_along_ray=options.depth_along == DepthAlong.RAY))
        shots = [replace(shot, rig=rig_of(shot.rig)) for shot in shots]
    return replace(source, shots=shots)
