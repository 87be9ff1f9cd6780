"""Test a recording against itself, on a few dozen frames, before anything is built from it."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np

from scenekb.errors import InvalidInput, TooLarge
from scenekb.geometry.arrays import Floats
from scenekb.sources.color_timing import after_motion, color_motions
from scenekb.sources.decoding import load_color, load_masks
from scenekb.sources.motion import DRIFT_M, count_jumps, floor_in_view, floor_under
from scenekb.sources.options import ReadOptions
from scenekb.sources.reading import Reading, choose_reading
from scenekb.sources.registration import Outlines, judge_registration
from scenekb.sources.samples import Sample, Samples
from scenekb.sources.source import Shot, Source, Unusable
from scenekb.sources.up import estimate_up, flat_patches

REGISTRATION_FRAMES = 8
MIN_PAIRS = 3
BYTE_DEPTH_SCALES = (20.0, 256.0)  # at which 8 bits give steps of at most 5 cm, and reach at least 1 m


@dataclass(frozen=True, eq=False)
class Survey:
    reading: Reading
    world_T_cameras: Floats
    up_world: Floats
    camera_height_m: float | None
    floor_drift_m: float
    pose_jumps: int
    is_raw_kinect: bool
    registered: bool | None  # None where the frames do not tell
    color_motions: Floats | None  # for each frame, where colour was taken at another time than depth
    samples: list[Sample]
    sampled: list[int]  # indices of frames along the recording, at least one of them whole

    def warnings(self) -> list[str]:
        reading = self.reading
        faults = {
            "Too few frames overlap to test the poses and the depth scale.": reading.agreeing_pairs < MIN_PAIRS,
            f"Only {reading.agreeing_pairs} of {reading.tested_pairs} tested pairs of frames fit together: tracking "
            "was poor, or much was moving. Objects may be doubled.": reading.agreeing_pairs
            < 0.8 * reading.tested_pairs,
            f"The poses jump {self.pose_jumps} time(s). Things seen before and after may be doubled.": self.pose_jumps,
            f"The floor's height changes by {self.floor_drift_m:.1f} m along the recording. Unless the site has steps "
            "or ramps, the poses drift in height.": self.floor_drift_m > DRIFT_M,
            "Outlines in depth do not fall on edges in colour: the two may not be registered or in step, and labels "
            "would suffer. Look at `scenekb check --picture`.": self.registered is False,
        }
        return [text for text, applies in faults.items() if applies]


def survey(source: Source, samples: Samples, options: ReadOptions) -> Survey:
    shots, declared = source.shots, source.convention.with_options(options)
    if not samples.all:
        raise no_usable_frame(source, Counter(samples.faults.values()))
    _refuse_byte_depth(shots[samples.all[0].index], declared.depth_scale)
    reading = choose_reading(samples, declared, options)
    poses, scale = reading.convention.world_T_camera(samples.poses), reading.convention.depth_scale

    sampled = poses[[sample.index for sample in samples.all]]
    patches = [
        [vectors @ pose[:3, :3].T for vectors in flat_patches(sample.depth / scale, sample.camera)]
        for sample, pose in zip(samples.all, sampled, strict=True)
    ]
    if options.up:
        up = np.array(options.up) / np.linalg.norm(options.up)
    else:
        up = estimate_up(np.concatenate([normals for _, normals in patches]), poses[:, :3, :3], source.gravity_up)
    floors_m = [floor_under(points_m, normals, up) for points_m, normals in patches]
    camera_height_m, drift_m = floor_in_view(floors_m, sampled[:, :3, 3] @ up)

    first_camera = [index for index, shot in enumerate(shots) if shot.camera_name == shots[0].camera_name]
    jumps = count_jumps(np.array([shots[index].timestamp_ns for index in first_camera]), poses[first_camera, :3, 3])
    outlines = _outlines(source, samples, scale)
    if (motions := color_motions(source, reading.convention, outlines)) is not None:
        outlines = after_motion(outlines, motions)
    is_raw_kinect, registered = judge_registration([*outlines.values()])
    shown = sorted({*outlines, *(sample.index for sample in samples.all)})
    return Survey(
        reading, poses, up, camera_height_m, drift_m, jumps, is_raw_kinect, registered, motions, samples.all, shown
    )


def no_usable_frame(source: Source, more_reasons: Counter[str]) -> InvalidInput:
    reasons = ", ".join(f"{reason}: {count}" for reason, count in (source.skipped + more_reasons).most_common())
    found = ", ".join(f"{stream}: {count}" for stream, count in source.streams.items())
    text = f"No usable frame in this {source.format} recording ({reasons or 'it is empty'}). Found {found}."
    spans = [timeline.spans for timeline in source.timelines.values() if timeline.spans and not source.shots]
    clocks = (f"Do they share a clock? Stamps run: {each}." for each in spans)
    return InvalidInput(" ".join([text, *source.notes, *clocks]))


def _refuse_byte_depth(shot: Shot, depth_scale: float) -> None:
    low, high = BYTE_DEPTH_SCALES
    if shot.depth().dtype.itemsize == 1 and not low <= depth_scale <= high:
        raise InvalidInput(
            "The depth images are 8-bit, which leaves only 256 distances. They must be 16-bit, or floats. Save them "
            "again from the original, without converting them: in OpenCV, read with IMREAD_UNCHANGED."
        )


def _outlines(source: Source, samples: Samples, scale: float) -> dict[int, Outlines]:
    """Also the proof that at least one frame is whole, so that a recording which opens never gives an empty map."""
    outlines: dict[int, Outlines] = {}
    spread = samples.all[:: -(-len(samples.all) // REGISTRATION_FRAMES)]
    for tried, sample in enumerate(chain(spread, samples.throughout())):
        if outlines and tried >= len(spread):
            break
        shot = source.shots[sample.index]
        try:
            load_masks(shot)
            outlines[sample.index] = Outlines.of(load_color(shot), sample.depth / scale, sample.camera, shot.rig)
        except (Unusable, TooLarge) as fault:
            samples.faults[sample.index] = str(fault)
    if not outlines:
        raise no_usable_frame(source, Counter(samples.faults.values()))
    return outlines
