"""A folder with no recording.yaml is read as it is, and `check` prints the description that fits."""

import json

import numpy as np
import pytest

from harness import writers
from harness.formats import assert_reads_as
from harness.writers import BASE_T_OPTICAL, integer_depth, matrix, save, seconds, table, xyz_xyzw
from scenekb.errors import InvalidInput
from scenekb.sources.calibration_files import read_intrinsics
from scenekb.sources.options import ReadOptions
from scenekb.sources.recording import open_recording
from tests.sources.test_check_command import run


def images(frames, path, color, depth, names=None, per_metre=1000):
    for name, frame in zip(names or range(len(frames)), frames, strict=True):
        save(path / color.format(name), frame.color)
        save(path / depth.format(name), integer_depth(frame, per_metre))


def opencv_matrix(name, values):
    return f"{name}:\n   rows: {len(values)}\n   cols: {len(values[0])}\n   data: {values.ravel().tolist()}\n"


def open3d(frames, path):
    images(frames, path, "color/{:05}.jpg", "depth/{:05}.png")
    save(path / "trajectory.log", "".join(f"{n} {n} {n + 1}\n" + table(f.world_T_camera) for n, f in enumerate(frames)))
    save(path / "intrinsic.json", json.dumps({"intrinsic_matrix": matrix(frames[0].depth_camera).T.ravel().tolist()}))


def rtabmap_export(frames, path, by_time=False):
    """The poses are the robot's, with a landmark's among them, and each node has its calibration."""
    ids = [2 + 3 * n for n in range(len(frames))]
    names = [*map(seconds, frames)] if by_time else ids
    images(frames, path, "lab_rgb/{}.jpg", "lab_depth/{}.png", names)
    body = [xyz_xyzw(frame.world_T_camera @ np.linalg.inv(BASE_T_OPTICAL)) for frame in frames]
    rows = [*zip(map(seconds, frames), *np.transpose(body), ids, strict=True), (0, *body[0], -1)]
    save(path / "lab_poses.txt", "#timestamp x y z qx qy qz qw id\n" + table(rows))
    matrices = {"camera_matrix": matrix(frames[0].depth_camera), "local_transform": BASE_T_OPTICAL[:3]}
    for name in names:
        save(
            path / f"lab_calib/{name}.yaml",
            "%YAML:1.0\n---\n" + "".join(map(opencv_matrix, matrices, matrices.values())),
        )


def side_by_side(frames, path):
    images(frames, path, "{:05}.jpg", "{:05}.png")
    for number, frame in enumerate(frames):
        save(path / f"{number:05}.txt", table(frame.world_T_camera))
        save(path / f"{number:05}_mask.png", integer_depth(frame) * 0 + 1)
    save(path / "intrinsic.txt", table(matrix(frames[0].depth_camera, 4)))


def home_made(frames, path):
    """Resembles a ScanNet export. Only the data tells which poses are right, and how they and the depth are stored."""
    images(frames, path, "color/cam0_{}.png", "range/cam0_{}.png", per_metre=5000)
    for number, frame in enumerate(frames):
        save(path / f"pose/{number}.txt", table(frames[-1 - number].world_T_camera))
        save(path / f"depth_jet/{number}.png", frame.color)
    save(path / "slam.csv", table((np.linalg.inv(frame.world_T_camera)[:3].ravel() for frame in frames), ","))
    save(path / "meta/K.txt", table(matrix(frames[0].depth_camera)))
    save(path / "README.txt", "Recorded on 1 May 2024\n")


LAYOUTS = [open3d, rtabmap_export, lambda *both: rtabmap_export(*both, by_time=True), side_by_side, home_made]


@pytest.mark.slow
@pytest.mark.parametrize("write", LAYOUTS)
def test_the_layout_is_worked_out_and_its_description_needs_no_correction(write, frames, tmp_path):
    write(frames, tmp_path)
    worked_out = assert_reads_as(tmp_path, frames)
    assert not worked_out.skipped and "no recording.yaml" in worked_out.notes[0]
    printed = run(tmp_path).stdout
    save(tmp_path / "recording.yaml", printed[printed.index("# recording.yaml") :])
    described = open_recording(tmp_path)
    assert (described.identity, described.notes) == (worked_out.identity, [])


@pytest.mark.slow
def test_frames_named_by_id_take_their_times_from_the_poses(frames, tmp_path):
    rtabmap_export(frames[:3], tmp_path)
    assert [f.timestamp_ns for _, f in open_recording(tmp_path).frames()] == [f.timestamp_ns for f in frames[:3]]


@pytest.mark.slow
def test_what_a_folder_lacks_or_leaves_open_is_named(frames, tmp_path):
    open3d(frames[:3], tmp_path)
    (tmp_path / "intrinsic.json").unlink()
    with pytest.raises(InvalidInput, match=r"no file with the camera's intrinsics(?s:.*)poses: trajectory\.log"):
        open_recording(tmp_path)
    assert_reads_as(tmp_path, frames[:3], ReadOptions(intrinsics=tuple(writers.coefficients(frames[0].depth_camera))))
    (tmp_path / "trajectory.log").unlink()
    with pytest.raises(InvalidInput, match=r"no poses(?s:.*)RTAB-Map"):
        open_recording(tmp_path)
    images(frames[:3], tmp_path, "color_right/{}.jpg", "depth/{:05}.png")
    with pytest.raises(InvalidInput, match=r"several runs of colour images: color/\*\.jpg, color_right"):
        open_recording(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("realsense.json", '{"depth": {"fx": 500, "fy": 501, "ppx": 320, "ppy": 240}}'),
        ("orb.yaml", "%YAML:1.0\nCamera.fx: 500\nCamera.fy: 501\nCamera.cx: 320\nCamera.cy: 240\n"),
        ("cv.yml", "%YAML:1.0\n---\nK: !!opencv-matrix\n  dt: d\n  data: [500., 0, 320., 0, 5.01e+02, 240, 0, 0, 1]\n"),
        ("rows.json", '{"intrinsics": [[500, 0, 320], [0, 501, 240], [0, 0, 1]]}'),
        ("matlab.txt", "500 0 0\n0 501 0\n320 240 1\n"),
    ],
)
def test_calibration_files(name, text, tmp_path):
    save(tmp_path / name, text)
    assert read_intrinsics(tmp_path / name) == (500, 501, 320, 240)
