"""Tests a deployment's new poses against its own depth images, as a recording's are tested."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise, product

import numpy as np

from scenekb.geometry.arrays import Floats, Ints, Pose
from scenekb.geometry.poses import separation
from scenekb.ingest.trails import Fix, distance_in_words
from scenekb.scene.frame import Keyframe
from scenekb.sources.agreement import Agreement
from scenekb.sources.convention import Convention
from scenekb.sources.options import CameraAxes, PoseDirection, QuaternionOrder
from scenekb.sources.reading import MIN_SCORE, PLAINLY_BETTER
from scenekb.sources.samples import ANCHORS, MAX_TURN_DEG, STRIDE_DEG, STRIDE_M, WIDTH_PX, Sample
from scenekb.sources.trajectory import nearest
from scenekb.sources.up import estimate_up, flat_patches

_AS_GIVEN = Convention(1.0)
_PLAINLY_WORSE = 0.2  # in a score that is 0.7 to 0.95 for right poses
_NEAR_A_ROW_NS = 60_000_000  # farther off, a hand-held camera has strayed so far that right poses fit worse too
_MAX_TILT_DEG = 10.0
_PARTNER_WITHIN = 5  # keyframes


def fault_of_poses(
    load: Callable[[int], Keyframe],
    stamps_ns: Mapping[int, int],
    old: Sequence[Pose],
    new: Sequence[Pose],
    map_T_world: Pose,
    rows_ns: Ints,
) -> str | None:
    """For one deployment's keyframes, in order: `old` are their map_T_camera, and `new` their world_T_camera.

    `rows_ns` are the times, in order, between which the new poses were interpolated; none if they were not.
    """
    keys, old_poses, new_poses = list(stamps_ns), np.array(old), np.array(new)

    @cache
    def sample(index: int) -> Sample:
        frame = load(keys[index]).frame
        step = max(1, round(frame.depth_camera.width / WIDTH_PX))
        return Sample(index, frame.depth_m[::step, ::step].copy(), frame.depth_camera.strided(step))

    anchors = range(0, len(keys), len(keys) // ANCHORS + 1)
    pairs = [(sample(a), sample(b)) for a, b in _overlapping(anchors, old_poses)]
    pairs = [pair for pair in pairs if all(np.isfinite(each.depth).any() for each in pair)]
    return (
        _jump(list(stamps_ns.values()), old_poses, new_poses)
        or _misfit(pairs, old_poses, new_poses, _is_coarse(rows_ns, np.array(list(stamps_ns.values()))))
        or _tilt([sample(index) for index in anchors], old_poses, map_T_world @ new_poses)
    )


def _overlapping(anchors: range, poses: Floats) -> Iterator[tuple[int, int]]:
    """Each with the first keyframe that is a stride on, or else the nearest to that."""
    for anchor in anchors:
        later = range(anchor + 1, min(anchor + 1 + _PARTNER_WITHIN, len(poses)))
        gaps = {other: separation(poses[anchor], poses[other]) for other in later}
        strides = {
            at: min(1, max(m / STRIDE_M, deg / STRIDE_DEG)) for at, (m, deg) in gaps.items() if deg < MAX_TURN_DEG
        }
        if strides:
            yield anchor, max(strides, key=strides.__getitem__)


def _is_coarse(rows_ns: Ints, stamps_ns: Ints) -> bool:
    if not len(rows_ns):
        return False
    return bool(np.percentile(np.abs(rows_ns[nearest(rows_ns, stamps_ns)] - stamps_ns), 75) > _NEAR_A_ROW_NS)


def _jump(stamps_ns: list[int], old: Floats, new: Floats) -> str | None:
    old_steps, new_steps = (
        pairwise(Fix(0, ns, pose[:3, 3].tolist()) for ns, pose in zip(stamps_ns, poses, strict=True))
        for poses in (old, new)
    )
    for (was_from, was_to), (start, end) in zip(old_steps, new_steps, strict=True):
        if was_to.is_a_step_from(was_from) and not end.is_a_step_from(start):
            length = distance_in_words(float(np.linalg.norm(np.subtract(end.position_m, start.position_m))))
            return f"They jump {length} between {start.timestamp_ns / 1e9:.3f} and {end.timestamp_ns / 1e9:.3f} s."
    return None


def _misfit(pairs: list[tuple[Sample, Sample]], old: Floats, new: Floats, is_coarse: bool) -> str | None:
    if not pairs:
        return None
    agreement = Agreement(pairs, new)
    if (score := agreement.score(_AS_GIVEN)) >= Agreement(pairs, old).score(_AS_GIVEN) - _PLAINLY_WORSE:
        return None
    readings = (Convention(1.0, *choice) for choice in product(PoseDirection, CameraAxes, QuaternionOrder))
    best = max(readings, key=lambda each: agreement.score(each) - 0.01 * len(each.changes_from(_AS_GIVEN)))
    if agreement.score(best) >= max(MIN_SCORE * (not is_coarse), score + PLAINLY_BETTER):
        finding = best.described_against(_AS_GIVEN).partition(" (--")[0]
        cure = f"The data shows that {finding}. Give the camera's poses in the world, with OpenCV axes."
    elif is_coarse:
        return None
    else:
        cure = "Check that they are this run's, of the depth camera, in metres and on its clock."
    return f"With them the depth images no longer fit together. {cure}"


def _tilt(samples: list[Sample], old: Floats, new: Floats) -> str | None:
    """Poses from another program often have another axis up."""
    level = np.cos(np.radians(_MAX_TILT_DEG))
    if np.median(np.sum(old[:, 2, :3] * new[:, 2, :3], axis=1)) > level:
        return None
    normals = [flat_patches(each.depth, each.camera)[1] @ new[each.index, :3, :3].T for each in samples]
    if (up_z := estimate_up(np.concatenate(normals), new[:, :3, :3], None)[2]) > level:
        return None
    return (
        f"They would tilt the run by {np.degrees(np.arccos(max(up_z, -1))):.0f} degrees in the map. If they are in "
        "another world, give its map_T_world with them."
    )
