"""A recording that is not as its format says gives the right map, or a refusal that names the cause."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from harness import writers
from harness.formats import FAULTS, assert_reads_as
from harness.writers import BASE_T_OPTICAL
from scenekb.errors import InvalidInput
from scenekb.geometry.poses import level, pose_from
from scenekb.sources.convention import Convention
from scenekb.sources.options import CameraAxes, PoseDirection, QuaternionOrder, ReadOptions
from scenekb.sources.recording import open_recording
from scenekb.sources.up import estimate_up, flat_patches


def moved(frames, change):
    return [replace(frame, world_T_camera=change(frame.world_T_camera, n)) for n, frame in enumerate(frames)]


@pytest.mark.parametrize("flag", FAULTS)
def test_a_plain_fault_is_corrected_and_named(flag, frames, tmp_path):
    (note,) = assert_reads_as(FAULTS[flag](frames, tmp_path), frames).notes
    assert f"({flag})" in note


@pytest.mark.slow
def test_several_faults_at_once(frames, tmp_path):
    def row(pose):
        x, y, z, qx, qy, qz, qw = writers.xyz_xyzw(np.linalg.inv(pose @ writers.OPENCV_T_OPENGL))
        return x, y, z, qw, qx, qy, qz

    assert_reads_as(writers.tum(frames, tmp_path, row, per_metre=1000), frames)


@given(st.integers(0, 10**6))
def test_wxyz_is_a_shift_of_the_components(seed):
    stored = Rotation.random(rng=seed)
    read = Convention(quaternion_order=QuaternionOrder.WXYZ).world_T_camera(pose_from(stored.as_matrix())[None])
    assert np.allclose(read[0, :3, :3], Rotation.from_quat(stored.as_quat(), scalar_first=True).as_matrix())


@pytest.mark.slow
def test_a_flag_that_the_data_contradicts_is_refused_unless_trusted(frames, tmp_path):
    options = ReadOptions(poses=PoseDirection.WORLD_TO_CAMERA)
    with pytest.raises(InvalidInput, match=r"--poses camera-to-world.*--trust-poses"):
        open_recording(writers.tum(frames, tmp_path), options)
    recording = open_recording(tmp_path, replace(options, trust_poses=True))
    assert recording.survey.reading.convention.poses == PoseDirection.WORLD_TO_CAMERA
    assert any("pairs of frames fit together" in note or "Too few frames" in note for note in recording.notes)


@pytest.mark.slow
def test_a_right_flag_raises_no_note(frames, tmp_path):
    path = FAULTS["--camera-axes opengl"](frames, tmp_path)
    assert assert_reads_as(path, frames, ReadOptions(camera_axes=CameraAxes.OPENGL)).notes == []


@pytest.mark.slow
@pytest.mark.parametrize("factor", [1000, 100, 2.6])
def test_poses_that_are_not_in_metres_are_refused(factor, frames, tmp_path):
    scaled = moved(frames, lambda pose, _: pose_from(pose[:3, :3], pose[:3, 3] * factor))
    with pytest.raises(InvalidInput, match=r"--depth-scale.*poses are not in metres"):
        open_recording(writers.scannet(scaled, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("per_metre", [5, 5_000_000])
def test_depth_that_its_scale_destroyed_is_refused(per_metre, frames, tmp_path):
    with pytest.raises(InvalidInput, match="depth scale"):
        open_recording(writers.tum(frames, tmp_path, per_metre=per_metre))


@pytest.mark.slow
def test_a_still_camera_cannot_settle_the_scale(frames, tmp_path):
    writers.plain_folder(frames[:1] * 3, tmp_path, per_metre=1000)
    with pytest.raises(InvalidInput, match="--depth-scale"):
        open_recording(tmp_path)
    assert_reads_as(tmp_path, frames[:1] * 3, ReadOptions(depth_scale=1000))


@pytest.mark.slow
@pytest.mark.parametrize("factor", [0.5, 2])
def test_intrinsics_of_another_camera_are_refused(factor, frames, tmp_path):
    camera = frames[0].color_camera
    wrong = writers.matrix(replace(camera, fx=camera.fx * factor, fy=camera.fy * factor))
    path = writers.record3d(frames, tmp_path, K=wrong.T.ravel().tolist())
    with pytest.raises(InvalidInput, match="--intrinsics"):
        open_recording(path)
    assert_reads_as(path, frames, ReadOptions(intrinsics=tuple(writers.coefficients(camera))))


@pytest.mark.slow
def test_poses_of_the_robots_base_need_the_mount(frames, tmp_path):
    mount = BASE_T_OPTICAL @ pose_from(Rotation.from_euler("x", -35, degrees=True).as_matrix())
    writers.tum(moved(frames, lambda pose, _: pose @ np.linalg.inv(mount)), tmp_path)
    with pytest.raises(InvalidInput, match="--camera-mount"):
        open_recording(tmp_path)
    assert_reads_as(tmp_path, frames, ReadOptions(camera_mount=tuple(writers.xyz_xyzw(mount))))


@pytest.mark.slow
def test_poses_of_other_frames_are_refused(frames, tmp_path):
    with pytest.raises(InvalidInput, match="twisted"):
        open_recording(writers.tum(moved(frames, lambda _, n: frames[-1 - n].world_T_camera), tmp_path))


@pytest.mark.slow
def test_a_jump_and_time_running_backwards_are_reported(frames, tmp_path):
    fast = [replace(frame, timestamp_ns=n * 10**8) for n, frame in enumerate(frames)]
    fast = moved(fast, lambda pose, n: pose_from(np.eye(3), (9.0 * (n > 7), 0, 0)) @ pose)
    recording = assert_reads_as(writers.tum([*fast[9:], *fast[:9]], tmp_path), fast)
    assert "backwards 1 time" in recording.notes[0] and "jump 1 time" in recording.notes[1]


@pytest.mark.slow
def test_height_drift_is_reported(frames, tmp_path):
    laps = [replace(frame, timestamp_ns=n * 10**9) for n, frame in enumerate([*frames, *frames[::-1]] * 2)]
    assert open_recording(writers.tum(laps, tmp_path / "level")).notes == []
    drifting = moved(laps, lambda pose, n: pose_from(np.eye(3), (0, 0, n * 0.012)) @ pose)
    recording = open_recording(writers.tum(drifting, tmp_path / "drifting"))
    assert "drift in height" in recording.notes[0]
    assert recording.up_world.tolist() == [0, 0, 1]


@pytest.mark.slow
def test_colour_that_is_not_registered_is_reported(frames, tmp_path):
    assert open_recording(writers.tum(frames, tmp_path)).survey.registered
    shifted = [replace(frame, color=np.roll(frame.color, (4, 5), (0, 1))) for frame in frames]
    assert "may not be registered" in open_recording(writers.tum(shifted, tmp_path)).notes[0]


@pytest.fixture(scope="module")
def surfaces(frames):
    rotations = np.array([frame.world_T_camera[:3, :3] for frame in frames])
    normals = [
        flat_patches(f.depth_m, f.depth_camera)[1] @ rotation.T for f, rotation in zip(frames, rotations, strict=True)
    ]
    return np.concatenate(normals), rotations


@given(st.integers(0, 10**6))
def test_up_turns_with_the_world(surfaces, seed):
    normals, rotations = surfaces
    turn = Rotation.random(rng=seed).as_matrix()
    assert estimate_up(normals @ turn.T, turn @ rotations, None) @ turn[:, 2] > np.cos(np.radians(2))


def test_an_axis_that_is_up_is_exactly_up(surfaces):
    normals, rotations = surfaces
    nearly = Rotation.from_euler("x", 1, degrees=True).as_matrix()
    for turn in Rotation.create_group("O").as_matrix().round():
        assert estimate_up(normals @ (turn @ nearly).T, turn @ nearly @ rotations, None).tolist() == turn[:, 2].tolist()
    assert np.array_equal(level(estimate_up(normals, rotations, None)), np.eye(4))


def test_gravity_outranks_a_rolled_camera_but_not_the_surfaces(surfaces):
    normals, rotations = surfaces
    for roll_deg, turn_deg in itertools.product((0, 90, 180), (0, 27)):
        roll, turn = (Rotation.from_euler(*by, degrees=True).as_matrix() for by in (("z", roll_deg), ("x", turn_deg)))
        if not (roll_deg == 180 and turn_deg):
            assert estimate_up(normals @ turn.T, turn @ rotations @ roll, (0, 0, 1)) @ turn[:, 2] > 0.999


def test_gravity_stands_when_only_one_wall_is_in_view():
    facing_y = np.array([[[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]])
    for seed in range(5):
        normals = np.random.default_rng(seed).normal((0, -1, 0), (0.01, 0, 0.05), (90, 3))
        assert estimate_up(normals / np.linalg.norm(normals, axis=1, keepdims=True), facing_y, (0, 0, 1))[2] == 1
