"""Faults of clocks, calibration and depth: each is repaired or refused under its true cause."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from harness import writers
from harness.bag_writers import Robot, usual_robot
from harness.formats import assert_reads_as
from scenekb.errors import InvalidInput
from scenekb.geometry.poses import pose_from, separation
from scenekb.sources.options import DepthAlong, ReadOptions
from scenekb.sources.recording import open_recording
from scenekb.sources.trajectory import pair_by_time

pytestmark = pytest.mark.slow
START_NS, PERIOD_NS, MS = 1_700_000_000 * 10**9, 400_000_000, 10**6


@pytest.fixture(scope="module")
def walk(frames):
    return [replace(frame, timestamp_ns=START_NS + n * PERIOD_NS) for n, frame in enumerate(frames)]


def notes_of(recording):
    return " ".join(note for note in recording.notes if not note.startswith("Reading "))


def moved(frames, offset_m):
    return [replace(frame, world_T_camera=pose_from(np.eye(3), offset_m) @ frame.world_T_camera) for frame in frames]


@pytest.mark.parametrize("early", [1, 6])
def test_frames_from_before_the_first_fix_are_left_out(early, walk, tmp_path):
    fixed = moved(walk[early:], (500_000, 5_400_000, 0))
    recording = assert_reads_as(writers.scannet([*walk[:early], *fixed], tmp_path), fixed)
    assert recording.skipped == {"pose far from all the others": early}
    assert "5,423," in notes_of(recording) and "jump" not in notes_of(recording)


def test_a_leap_is_believed_only_if_later_frames_bear_it_out(walk, tmp_path):
    spike = [*walk[:5], *moved(walk[5:6], (80, 0, 0)), *walk[6:]]
    assert_reads_as(writers.scannet(spike, tmp_path / "spike"), walk[:5] + walk[6:])
    resumed = [*walk[:9], *moved(walk[9:], (80, 0, 0))]
    assert_reads_as(writers.scannet(resumed, tmp_path / "resumed"), resumed)


@pytest.mark.parametrize("lag_ms", [400, -3_600_000])
def test_a_cameras_clock_is_set_by_when_its_images_arrived(lag_ms, walk, tmp_path):
    robot = usual_robot(walk).restamped(lambda topic, ns: ns - lag_ms * MS * topic.startswith("/camera"))
    recording = open_recording(robot.write(tmp_path))
    lag_s = re.fullmatch(r"The camera's clock (?:lags|is ahead of) that of the poses by (\S+) s.*", notes_of(recording))
    assert float(lag_s[1]) == pytest.approx(abs(lag_ms) / 1000, abs=0.005)
    read = [frame.world_T_camera for _, frame in recording.frames()]
    assert len(read) == len(walk)
    assert max(separation(pose, frame.world_T_camera)[1] for pose, frame in zip(read, walk, strict=True)) < 0.3


def test_a_lag_shows_in_the_images_alone_even_under_another_convention(walk, tmp_path):
    late = [replace(frame, timestamp_ns=frame.timestamp_ns + 730 * MS) for frame in walk]
    rows = [(writers.seconds(f), *writers.xyz_xyzw(f.world_T_camera @ writers.OPENCV_T_OPENGL)) for f in late]
    writers.save(writers.tum(walk, tmp_path) / "groundtruth.txt", writers.table(rows))
    assert re.search(r"lags that of the poses by 0\.7[23].*OpenGL axes", notes_of(open_recording(tmp_path)))
    assert "lags" not in notes_of(open_recording(tmp_path, ReadOptions(trust_poses=True)))


@pytest.mark.parametrize("ros", [1, 2])
def test_a_clock_that_starts_again(ros, walk, tmp_path):
    def restarting(topic, stamp_ns):
        return 10**9 + (stamp_ns - START_NS) % (6 * PERIOD_NS) if stamp_ns else 0

    recording = assert_reads_as(usual_robot(walk, ros).restamped(restarting).write(tmp_path), walk)
    assert notes_of(recording).startswith("The clock restarts 2 time(s)")


def test_one_wrong_stamp_is_no_restart(walk, tmp_path):
    robot = usual_robot(walk).restamped(lambda topic, ns: 0 if (topic, ns) == ("/tf", walk[7].timestamp_ns) else ns)
    recording = assert_reads_as(robot.write(tmp_path), walk[:7] + walk[8:])
    assert "restart" not in notes_of(recording)


def test_colour_that_is_only_stamped_apart_from_its_depth(walk, tmp_path):
    robot = usual_robot(walk).restamped(lambda topic, ns: ns - 93 * MS * ("color" in topic))
    assert "90 ms from their depth. They are taken as sim" in notes_of(assert_reads_as(robot.write(tmp_path), walk))


def test_colour_that_was_really_taken_later_is_placed_where_the_camera_was_then(walk, tmp_path):
    # Each depth image is followed after 150 ms by the colour of the next view.
    depth = [replace(frame, timestamp_ns=START_NS + n * 500 * MS) for n, frame in enumerate(walk[:-1])]
    color = [replace(later, timestamp_ns=f.timestamp_ns + 147 * MS) for f, later in zip(depth, walk[1:], strict=True)]
    robot = Robot().film(depth, color=None).film(color, depth=None)
    robot.drive(
        [*depth, *(replace(f, timestamp_ns=f.timestamp_ns + 3 * MS) for f in color)], "map", "optical", None, np.eye(4)
    )
    recording = open_recording(robot.write(tmp_path))
    assert "Each is placed" in notes_of(recording) and recording.frame_count == len(depth)
    for n, frame in recording.frames():
        np.testing.assert_allclose(walk[n + 1].world_T_camera @ frame.color_T_depth, frame.world_T_camera, atol=1e-6)


def test_streams_that_drift_past_each_other_are_paired_and_missing_images_are_not():
    depth_ns = np.arange(200) * 66 * MS
    assert len(pair_by_time(depth_ns, np.arange(200) * 66_300_000)) >= 198
    assert pair_by_time(depth_ns[::2][:60], depth_ns[::2][30:]) == {n + 30: n for n in range(30)}


def with_focal(frames, x, y):
    camera = replace(frames[0].depth_camera, fx=frames[0].depth_camera.fx * x, fy=frames[0].depth_camera.fy * y)
    return [replace(frame, color_camera=camera, depth_camera=camera) for frame in frames]


@pytest.mark.parametrize(("factors", "name"), [((1, 0.75), "fy"), ((1, 1.6), "fy"), ((1.2, 1), "fx")])
def test_one_wrong_focal_length_is_named_and_corrected(factors, name, walk, tmp_path):
    recording = assert_reads_as(writers.tum(with_focal(walk, *factors), tmp_path), walk)
    (note,) = recording.notes
    assert f"{name} is about {walk[0].depth_camera.fx:.0f}, not" in note


def test_both_focal_lengths_a_little_off_are_corrected_unless_a_flag_gave_them(walk, tmp_path):
    wrong = with_focal(walk, 0.85, 0.85)
    _, frame = next(open_recording(writers.tum(wrong, tmp_path)).frames())
    assert frame.color_camera.fx == frame.depth_camera.fy == pytest.approx(walk[0].depth_camera.fx, rel=0.02)
    with pytest.raises(InvalidInput, match=r"fx is about .* --intrinsics"):
        open_recording(tmp_path, ReadOptions(intrinsics=tuple(writers.coefficients(wrong[0].depth_camera))))


def along_rays(frames):
    return [replace(f, depth_m=np.linalg.norm(f.depth_camera.back_project(f.depth_m), axis=2)) for f in frames]


def test_depth_along_the_ray_is_converted(walk, tmp_path):
    (note,) = assert_reads_as(writers.plain_folder(along_rays(walk), tmp_path), walk).notes
    assert "along the ray" in note
    assert not assert_reads_as(tmp_path, walk, ReadOptions(depth_along=DepthAlong.RAY)).notes


def test_one_wall_shows_depth_along_the_ray_with_no_help_from_the_poses(walk, tmp_path):
    rays = walk[0].depth_camera.back_project(np.ones_like(walk[0].depth_m))
    wall, options = [replace(walk[0], depth_m=2 / (rays @ np.float32([0.3, 0.2, 1])))], ReadOptions(up=(0, 0, 1))
    for stored, is_converted in ((wall, False), (along_rays(wall), True)):
        recording = assert_reads_as(writers.plain_folder(stored, tmp_path), wall, options)
        assert ("along the ray" in notes_of(recording)) == is_converted


@pytest.mark.parametrize("far_m", [7, 120])
def test_depth_scaled_to_one_gets_the_scale_that_fits(far_m, walk, tmp_path):
    turned = [replace(frame, world_T_camera=frame.world_T_camera @ writers.OPENCV_T_OPENGL) for frame in walk]
    with pytest.raises(InvalidInput, match="--depth-scale") as refusal:
        open_recording(writers.plain_folder(turned, tmp_path, per_metre=1 / far_m, depth_scale=1000))
    proposed = float(re.search(r"--depth-scale ([\d.]+)\.", str(refusal.value))[1])
    assert proposed == pytest.approx(1 / far_m, rel=0.015)
    assert_reads_as(tmp_path, walk, ReadOptions(depth_scale=proposed), depth_tolerance_m=0.1)


def test_depth_of_8_bits_is_refused_unless_its_scale_is_given(walk, tmp_path):
    writers.scannet(walk, tmp_path)
    for number, frame in enumerate(walk):
        writers.save(tmp_path / f"depth/{number}.png", writers.integer_depth(frame, 25).astype(np.uint8))
    with pytest.raises(InvalidInput, match=r"8-bit.*must be 16-bit"):
        open_recording(tmp_path)
    assert_reads_as(tmp_path, walk, ReadOptions(depth_scale=25), depth_tolerance_m=0.021)


def test_depth_of_one_dimension_is_refused_with_its_name_and_shape(walk, tmp_path):
    writers.plain_folder([replace(frame, depth_m=frame.depth_m.ravel()) for frame in walk[:2]], tmp_path)
    with pytest.raises(InvalidInput, match=r"0001\.npy: array of shape \(12288,\)"):
        open_recording(tmp_path)


def test_a_focal_length_that_the_motion_cannot_test_is_named_but_not_changed(walk, tmp_path):
    still = with_focal(walk[:1] * 8, 1, 0.75)
    recording = assert_reads_as(writers.scannet(still, tmp_path), still, ReadOptions(up=(0, 0, 1)))
    assert f"fy is about {walk[0].depth_camera.fx:.0f}" in notes_of(recording)


def test_poses_that_merely_wander_are_not_blamed_on_the_camera(walk, tmp_path):
    random = np.random.default_rng(0)
    errors = [pose_from(Rotation.from_rotvec(turn).as_matrix(), turn * 2) for turn in random.normal(0, 0.008, (15, 3))]
    shaken = [replace(f, world_T_camera=f.world_T_camera @ error) for f, error in zip(walk, errors, strict=True)]
    recording = open_recording(writers.tum(shaken, tmp_path))
    assert not re.search("clock|intrinsics|ray", notes_of(recording))


def test_poses_of_a_point_behind_the_camera_are_not_taken_for_a_wrong_focal_length(walk, tmp_path):
    behind = [replace(f, world_T_camera=f.world_T_camera @ pose_from(np.eye(3), (0, 0, -0.12))) for f in walk]
    assert re.search(r"0\.1[123] m behind the camera", assert_reads_as(writers.tum(behind, tmp_path), behind).notes[0])
