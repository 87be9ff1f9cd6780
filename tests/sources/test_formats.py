import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from harness import writers
from harness.bag_writers import rvl
from harness.formats import WRITERS, assert_reads_as
from harness.writers import save, table
from scenekb.errors import InvalidInput
from scenekb.sources.formats import read_source
from scenekb.sources.options import ReadOptions
from scenekb.sources.recording import open_recording


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_back_the_frames_with_no_flags(name, frames, tmp_path):
    inner = WRITERS[name](frames, tmp_path / "plain").relative_to(tmp_path / "plain")
    recording = assert_reads_as((tmp_path / "plain").rename(tmp_path / "мой скан #1 100%?") / inner, frames)
    assert recording.format == name
    assert not recording.skipped
    assert [note for note in recording.notes if not note.startswith("Reading ")] == []


@pytest.mark.slow
def test_identity_follows_the_content_and_not_the_place(frames, tmp_path):
    first = writers.tum(frames, tmp_path / "a")
    assert open_recording(first).identity == open_recording(shutil.copytree(first, tmp_path / "b")).identity
    assert open_recording(first).identity != open_recording(writers.tum(frames[1:], tmp_path / "c")).identity


@pytest.mark.slow
def test_only_wanted_frames_are_decoded(frames, tmp_path):
    recording = open_recording(writers.tum(frames, tmp_path))
    (tmp_path / f"depth/{writers.seconds(frames[1])}.png").unlink()
    wanted = {frames[0].timestamp_ns, frames[5].timestamp_ns}
    assert [index for index, _ in recording.frames(lambda stamp_ns, pose: stamp_ns in wanted)] == [0, 5]
    assert not recording.skipped


@pytest.mark.slow
def test_masks_come_with_their_frame_unless_refused(frames, tmp_path):
    masked = [replace(frame, masks=np.full(frame.depth_m.shape, 300 + n, np.uint16)) for n, frame in enumerate(frames)]
    writers.tum(masked, tmp_path)
    assert all((frame.masks == 300 + n).all() for n, frame in open_recording(tmp_path).frames())
    assert all(frame.masks is None for _, frame in open_recording(tmp_path, ReadOptions(masks=False)).frames())


@pytest.mark.slow
def test_tum_poses_are_interpolated_and_gaps_are_skipped(frames, tmp_path):
    writers.tum(frames, tmp_path)
    rows = []
    for frame in frames[1:]:
        x, *rest = writers.xyz_xyzw(frame.world_T_camera)
        for offset_ms, sign in ((-10, 1), (30, -1)):
            stamp = writers.seconds(replace(frame, timestamp_ns=frame.timestamp_ns + offset_ms * 10**6))
            rows.append([stamp, x + offset_ms / 1000, *rest[:2], *(sign * np.array(rest[2:]))])
    save(tmp_path / "groundtruth.txt", table(rows))
    assert assert_reads_as(tmp_path, frames[1:]).skipped == {"no pose at that time": 1}


@pytest.mark.slow
def test_scannet_images_resized_without_their_intrinsics(frames, tmp_path):
    writers.scannet(frames, tmp_path)
    for name, size in (("color", (1296, 968)), ("depth", (640, 480))):
        save(
            tmp_path / f"intrinsic/intrinsic_{name}.txt",
            table(writers.matrix(frames[0].depth_camera.resized(*size), 4)),
        )
    assert "were scaled" in assert_reads_as(tmp_path, frames).notes[0]


@pytest.mark.slow
def test_record3d_gives_the_same_geometry_at_both_colour_sizes(frames, tmp_path):
    small, large = (open_recording(writers.record3d(frames, tmp_path / str(n), color_factor=n)) for n in (2, 4))
    for (_, a), (_, b) in zip(small.frames(), large.frames(), strict=True):
        assert a.color.shape[1] * 2 == b.color.shape[1]
        np.testing.assert_allclose(
            a.depth_camera.back_project(a.depth_m), b.depth_camera.back_project(b.depth_m), atol=1e-5
        )


@pytest.mark.slow
def test_record3d_prefers_each_frames_own_intrinsics_and_time(frames, tmp_path):
    fx, fy, cx, cy = writers.coefficients(frames[0].color_camera)
    own = {"perFrameIntrinsicCoeffs": [[fx, fy, cx + n / 50, cy] for n in range(len(frames))]}
    path = writers.record3d(frames, tmp_path, **own, frameTimestamps=[n * 0.25 for n in range(len(frames))])
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "unpacked")
    for recording in map(open_recording, (path, tmp_path / "unpacked")):
        _, frame = next(recording.frames_at([5]))
        assert (frame.depth_camera.cx, frame.timestamp_ns) == (pytest.approx(cx + 0.1), 1_250_000_000)


def test_face_id_recordings_are_refused(frames, tmp_path):
    with pytest.raises(InvalidInput, match="Face ID"):
        open_recording(writers.record3d(frames, tmp_path, poses=[[0, 0, 0, 1, 0, 0, 0]] * len(frames)))


@pytest.fixture(scope="module")
def stray(frames, tmp_path_factory):
    return writers.stray(frames, tmp_path_factory.mktemp("stray"))


@pytest.mark.slow
def test_video_frames_are_exact_in_any_order(frames, stray):
    order = [13, 2, 3, 11, 5, 0, 14, 6]
    for index, frame in open_recording(stray).frames_at(order):
        assert np.argmin([np.abs(frame.color.astype(int) - other.color).mean() for other in frames]) == index


@pytest.mark.slow
def test_the_oldest_stray_layout_and_low_confidence(frames, stray, tmp_path):
    path = shutil.copytree(stray, tmp_path / "old")
    save(path / "odometry.csv", table((writers.xyz_xyzw(writers.Y_UP_T_Z_UP @ f.world_T_camera) for f in frames), ", "))
    doubtful = np.zeros(frames[0].depth_m.shape, bool)
    doubtful[40:] = True
    save(path / "confidence/000000.png", (~doubtful).astype(np.uint8))
    (path / "depth/000004.png").unlink()
    first = replace(frames[0], depth_m=np.where(doubtful, np.nan, frames[0].depth_m))
    assert assert_reads_as(path, [first, *frames[1:4], *frames[5:]]).skipped == {"missing depth file": 1}


@pytest.mark.slow
def test_a_lost_stray_row_does_not_shift_the_video(frames, stray, tmp_path):
    odometry = shutil.copytree(stray, tmp_path / "copy") / "odometry.csv"
    header, _, *rest = odometry.read_text().splitlines(keepends=True)
    save(odometry, "".join([header, *rest]))
    assert_reads_as(odometry.parent, frames[1:])


@pytest.mark.slow
def test_a_phone_without_lidar_is_refused(stray, tmp_path):
    path = shutil.copytree(stray, tmp_path / "copy")
    save(path / "odometry.csv", "timestamp, frame, x, y, z, qx, qy, qz, qw\n1.0, 000000" + ", nan" * 7)
    with pytest.raises(InvalidInput, match=r"no poses.*LiDAR"):
        open_recording(path)


@pytest.mark.slow
def test_plain_folder_by_time_with_patterns_and_declared_conventions(frames, tmp_path):
    for frame in frames:
        save(tmp_path / f"all/{frame.timestamp_ns}_rgb.png", frame.color)
        save(tmp_path / f"all/{frame.timestamp_ns}_range.png", writers.integer_depth(frame, 4000))
    poses = (np.linalg.inv(frame.world_T_camera @ writers.OPENCV_T_OPENGL) for frame in frames)
    save(
        tmp_path / "poses.txt",
        table([writers.seconds(f), *writers.xyz_xyzw(p)] for f, p in zip(frames, poses, strict=True)),
    )
    save(tmp_path / "K.txt", table(writers.matrix(frames[0].depth_camera)))
    said = {"color": "all/*_rgb.png", "depth": "all/*_range.png", "poses": "poses.txt", "intrinsics": "K.txt"}
    said |= {"names": "time", "depth_scale": 4000, "pose_direction": "world-to-camera", "camera_axes": "opengl"}
    save(tmp_path / "recording.yaml", json.dumps(said))
    assert assert_reads_as(tmp_path / "recording.yaml", frames).notes == []


@pytest.mark.slow
def test_plain_folder_never_guesses_which_pose_is_missing(frames, tmp_path):
    writers.plain_folder(frames, tmp_path)
    save(tmp_path / "poses.csv", table(writers.xyz_xyzw(frame.world_T_camera) for frame in frames[1:]))
    with pytest.raises(InvalidInput, match="14 poses for 15 frames"):
        open_recording(tmp_path)
    save(tmp_path / "poses.csv", table([n, *frames[n].world_T_camera[:3].ravel()] for n in range(14, 0, -1)))
    assert assert_reads_as(tmp_path, frames[1:]).skipped == {"missing pose": 1}


def test_a_misspelt_key_is_named(frames, tmp_path):
    with pytest.raises(InvalidInput, match="depth_scal: Extra"):
        open_recording(writers.plain_folder(frames, tmp_path, depth_scal=5))


@pytest.mark.slow
def test_colour_of_a_higher_resolution_keeps_its_own_camera(frames, tmp_path):
    camera = frames[0].color_camera.resized(256, 192)
    large = [replace(frame, color=cv2.resize(frame.color, (256, 192)), color_camera=camera) for frame in frames]
    assert_reads_as(writers.sens(large, tmp_path), large)


def test_a_folder_of_several_recordings_lists_them(frames, tmp_path):
    for name in ("seq-01", "seq-02"):
        writers.seven_scenes(frames[:2], tmp_path / name)
    with pytest.raises(InvalidInput, match="seq-01, seq-02"):
        open_recording(tmp_path)
    with pytest.raises(InvalidInput, match=r"recording\.yaml"):
        open_recording(tmp_path / "seq-01" / "camera-intrinsics.txt")


@pytest.mark.slow
def test_a_stray_video_that_lost_its_first_frame_to_a_converter(frames, stray, tmp_path):
    path = shutil.copytree(stray, tmp_path / "copy")
    shutil.copy(writers.stray(frames[1:], tmp_path / "converted", first_pts=0) / "rgb.mp4", path)
    assert assert_reads_as(path, frames[1:]).skipped == {"not in the video": 1}


@pytest.mark.slow
def test_polycam_zipped_and_without_optimised_poses(frames, tmp_path):
    writers.polycam(frames[:4], tmp_path / "export/capture", corrected=False)
    save(sorted((tmp_path / "export/capture/keyframes/cameras").iterdir())[0], "{}")
    recording = assert_reads_as(shutil.make_archive(tmp_path / "capture", "zip", tmp_path / "export"), frames[1:4])
    assert "did not optimise" in recording.notes[0] and recording.skipped == {"unreadable camera file": 1}


@pytest.mark.slow
def test_nerfstudio_with_each_frames_own_camera_a_lens_or_no_depth(frames, tmp_path):
    file = writers.nerfstudio(frames[:3], tmp_path, per_frame=True) / "transforms.json"
    assert_reads_as(file, frames[:3])
    writers.nerfstudio(frames[:3], tmp_path, distortion_params=[1, 2, 3, 4, 5, 6])
    assert read_source(file, ReadOptions()).shots[0].rig.depth_lens.distortion == (1, 2, 5, 6, 3)
    save(file, file.read_text().replace("depth_file_path", "mask_path"))
    with pytest.raises(InvalidInput, match="no depth_file_path"):
        open_recording(tmp_path)


RTABMAP_DEPTH = {
    "floats": lambda frame: cv2.imencode(".png", frame.depth_m[..., None].view(np.uint8))[1].tobytes(),
    "RVL": lambda frame: b"DEPTHRVL" + rvl(writers.integer_depth(frame)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RTABMAP_DEPTH)
def test_rtabmap_with_other_depth_and_two_cameras(name, frames, tmp_path):
    assert_reads_as(writers.rtabmap(frames[:4], tmp_path, RTABMAP_DEPTH[name], cameras=2), frames[:4])


@pytest.mark.slow
def test_rtabmap_without_optimised_poses_and_without_any(frames, tmp_path):
    path = writers.rtabmap(frames[:5], tmp_path, optimised=False)

    def change(statement):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    change("UPDATE Node SET map_id = (id = 1), weight = -9 * (id = 3)")
    recording = assert_reads_as(tmp_path, frames[2:5])
    assert "--save_in_db" in recording.notes[0] and recording.skipped == {"node of another session": 1}
    change("UPDATE Node SET pose = zeroblob(48)")
    with pytest.raises(InvalidInput, match=r"has no poses.*rtabmap-reprocess -odom"):
        open_recording(path)
    change("DROP TABLE Admin")
    with pytest.raises(InvalidInput, match="neither a ROS 2 bag nor"):
        open_recording(path)
