import re
import tracemalloc
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from harness.bag_writers import MAP_T_ODOM, Robot, rvl, usual_robot
from harness.formats import assert_reads_as
from harness.writers import BASE_T_OPTICAL, BODY_T_OPTICAL, coefficients, matrix, xyz_xyzw
from scenekb.errors import InvalidInput
from scenekb.geometry.poses import pose_from
from scenekb.sources.bags.cameras import calibration
from scenekb.sources.bags.pixels import color_of
from scenekb.sources.bags.rvl import decode_rvl
from scenekb.sources.options import ReadOptions
from scenekb.sources.recording import open_recording

CONTAINERS = {
    "bag bz2": (1, lambda robot, path: robot.write(path, compression="BZ2")),
    "bag lz4": (1, lambda robot, path: robot.write(path, compression="LZ4")),
    "mcap of ROS 1": (1, lambda robot, path: robot.write_bare_mcap(path, "ZSTD")),
    "mcap lz4": (2, lambda robot, path: robot.write_bare_mcap(path, "LZ4")),
    "mcap without chunks": (2, lambda robot, path: robot.write_bare_mcap(path, use_chunking=False)),
    "sqlite zstd file": (2, lambda robot, path: robot.write(path, "SQLITE3", "FILE")),
    "sqlite zstd messages": (2, lambda robot, path: robot.write(path, "SQLITE3", "MESSAGE")),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(name, frames, tmp_path):
    ros, write = CONTAINERS[name]
    assert_reads_as(write(usual_robot(frames[:5], ros), tmp_path), frames[:5])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("color", "depth"),
    [
        ("bgr8", "32FC1"),
        ("bgra8", "mono16"),
        ("zstd", "zstd"),
        ("jpeg", "16UC1; compressedDepth"),
        ("png", "32FC1; compressedDepth png"),
        ("rgb8", "16UC1; compressedDepth rvl"),
    ],
)
def test_image_encodings(color, depth, frames, tmp_path):
    path = usual_robot(frames[:3], color=color, depth=depth).write(tmp_path)
    assert_reads_as(path, frames[:3], depth_tolerance_m=0.005)


def test_a_bayer_pattern_is_named_by_its_first_row():
    robot, mosaic = Robot(), np.tile(np.array([[200, 100], [100, 10]], np.uint8), (4, 4))
    assert color_of(robot.image(robot.header(0, ""), mosaic, "bayer_rggb8"))[4, 4].tolist() == [200, 100, 10]


@given(arrays(np.uint16, (5, 7), elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_is_lossless(depth):
    assert np.array_equal(decode_rvl(rvl(depth)), depth)


@pytest.mark.slow
def test_a_bag_split_into_parts_is_one_recording(frames, tmp_path):
    for part, piece in ((9, frames[:7]), (10, frames[7:])):
        usual_robot(piece).write_bare_mcap(tmp_path).rename(tmp_path / f"run_{part}.MCAP")
    assert not assert_reads_as(tmp_path, frames).out_of_order


@pytest.mark.slow
def test_the_world_frame_can_be_chosen(frames, tmp_path):
    assert_reads_as(
        usual_robot(frames).write(tmp_path), frames, ReadOptions(world_frame="odom"), map_T_world=MAP_T_ODOM
    )


@pytest.mark.slow
@pytest.mark.parametrize("child", ["base_link", None], ids=["Odometry", "PoseStamped"])
def test_a_pose_topic_stands_in_for_tf(child, frames, tmp_path):
    robot = Robot().film(frames).static("base_link", "optical", BASE_T_OPTICAL).drive(frames, "world", child, "/pose")
    robot.pose("/goal", frames[0].timestamp_ns, "world", None, np.eye(4))
    assert_reads_as(robot.write(tmp_path), frames)


@pytest.mark.slow
def test_two_pose_topics_are_listed(frames, tmp_path):
    robot = Robot().film(frames).static("base_link", "optical", BASE_T_OPTICAL)
    path = robot.drive(frames, topic="/odom").drive(frames, topic="/vio").write(tmp_path)
    with pytest.raises(InvalidInput, match=r"--pose-topic.*/odom"):
        open_recording(path)
    assert_reads_as(path, frames, ReadOptions(pose_topic="vio"))


@pytest.mark.slow
def test_a_body_pose_given_as_optical_is_detected(frames, tmp_path):
    robot = Robot().film(frames).drive(frames, child="optical", body_T_camera=BODY_T_OPTICAL)
    assert "--camera-axes ros-body" in assert_reads_as(robot.write(tmp_path), frames).notes[-1]


@pytest.mark.slow
@pytest.mark.parametrize("topic", [None, "/odom"], ids=["tf", "Odometry"])
def test_a_broken_chain_prints_the_tree_and_the_missing_link(topic, frames, tmp_path):
    robot = Robot().film(frames).drive(frames, "world", topic=topic).static("camera_link", "optical", BODY_T_OPTICAL)
    path = robot.write(tmp_path)
    with pytest.raises(InvalidInput, match="Missing link: base_link -> camera_link") as refusal:
        open_recording(path)
    tree = [line.strip("+-|L>: ") for line in str(refusal.value).splitlines()[1:]]
    assert sorted(tree) == ["base_link", "camera_link", "optical", "world"]
    assert_reads_as(path, frames, ReadOptions(camera_mount=tuple(xyz_xyzw(BASE_T_OPTICAL))))


def test_a_world_frame_that_is_not_there(frames, tmp_path):
    path = Robot().film(frames).drive(frames, "world").static("base_link", "optical", BASE_T_OPTICAL).write(tmp_path)
    with pytest.raises(InvalidInput, match="Missing link: odom -> world"):
        open_recording(path, ReadOptions(world_frame="odom"))


def test_a_bag_with_no_depth_lists_its_topics(frames, tmp_path):
    with pytest.raises(InvalidInput, match=r"no depth images(?s:.*)/camera/color/image_raw  sensor_msgs/Image.*15 mes"):
        open_recording(usual_robot(frames, depth=None).write(tmp_path))


def test_streams_on_different_clocks_say_so(frames, tmp_path):
    late = [replace(frame, timestamp_ns=frame.timestamp_ns + 3600 * 10**9) for frame in frames]
    robot = Robot().film(frames).drive(late).static("base_link", "optical", BASE_T_OPTICAL)
    with pytest.raises(InvalidInput, match=r"no pose at that time: 15.*/tf: 15.*base_link from 1700003600"):
        open_recording(robot.write(tmp_path))


@pytest.mark.slow
def test_unregistered_depth_of_another_size_with_drops_counted(frames, tmp_path):
    camera, color_T_depth = frames[0].color_camera.resized(192, 144), pose_from(np.eye(3), (0.015, 0, 0))
    rig = [
        replace(f, color=cv2.resize(f.color, (192, 144)), color_camera=camera, color_T_depth=color_T_depth)
        for f in frames
    ]
    names = ("color_optical", "optical")
    robot = usual_robot(rig, color=None, frame_ids=names).film(rig[2:], depth=None, frame_ids=names)
    robot.static("optical", "color_optical", np.linalg.inv(color_T_depth))
    recording = assert_reads_as(robot.write(tmp_path), rig[2:])
    assert recording.skipped == {"no colour image within 20 ms": 2}
    assert (recording.streams["/camera/color/image_raw"], recording.streams["/camera/depth/image_raw"]) == (13, 15)


@pytest.mark.slow
def test_aligned_depth_is_preferred_and_one_picture_is_taken_once(frames, tmp_path):
    robot = usual_robot(frames).film(frames, color="jpeg", depth=None)
    robot.film(frames, "/camera/raw", color=None, frame_ids=("", "depth_optical"))
    notes = assert_reads_as(robot.write(tmp_path), frames).notes
    assert notes == ["Reading /camera/color/image_raw and /camera/depth/image_raw, in the frame map."]


@pytest.mark.slow
def test_colour_topics_that_fit_equally_are_listed(frames, tmp_path):
    robot = usual_robot(frames, color=None)
    for side in ("left", "right"):
        robot.film(frames, f"/{side}", depth=None, frame_ids=(side, "")).static("optical", side, np.eye(4))
    path = robot.write(tmp_path)
    with pytest.raises(InvalidInput, match=r"/left/color/image_raw, /right/color/image_raw.*--color-topic"):
        open_recording(path)
    assert_reads_as(path, frames, ReadOptions(color_topics=("/right/color/image_raw",)))


@pytest.mark.slow
def test_several_cameras_with_their_own_depth_units(frames, tmp_path):
    robot = Robot()
    for name, own, depth in (("front", frames[::2], "16UC1"), ("rear", frames[1::2], "32FC1")):
        robot.film(own, f"/robot/{name}", depth=depth, frame_ids=(name, name))
        robot.drive(own, "map", name, body_T_camera=np.eye(4))
    assert_reads_as(robot.write(tmp_path), frames)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "lens"), [("plumb_bob", (0.2, 0.05, 0.002, 0, 0)), ("equidistant", (0.6, 0.1, 0, 0))]
)
def test_lens_distortion_is_removed(model, lens, frames, tmp_path):
    camera = frames[0].color_camera
    pixels = np.indices((camera.width, camera.height), np.float32).T.reshape(-1, 1, 2)
    undistort = (cv2.fisheye if model == "equidistant" else cv2).undistortPoints
    ideal = undistort(pixels, matrix(camera), np.array(lens), P=matrix(camera)).reshape(camera.height, camera.width, 2)
    bent = [replace(f, depth_m=cv2.remap(f.depth_m, ideal, None, cv2.INTER_NEAREST)) for f in frames[:3]]
    _, frame = next(open_recording(usual_robot(bent, distortion=lens, model=model).write(tmp_path)).frames())

    def wrong_share(depth_m):
        return (np.abs(depth_m - frames[0].depth_m) > 0.03).mean()

    assert wrong_share(frame.depth_m) < wrong_share(bent[0].depth_m) / 4


def test_camera_info_is_cropped_binned_and_rectified(frames):
    robot, camera = Robot(), frames[0].color_camera
    info = robot.camera_info(robot.header(0, ""), camera, distortion=(0.1,) * 5)
    info.p[0], info.roi = 100, robot.make("sensor_msgs/RegionOfInterest", 8, 4, 80, 100, False)
    raw, lens = calibration(info, "/image_raw", (50, 40))
    assert coefficients(raw) == pytest.approx([camera.fx / 2, camera.fy / 2, 27.5, 21.5]) and any(lens.distortion)
    rectified, lens = calibration(info, "/image_rect", (50, 40))
    assert rectified.fx == 50 and not lens.distortion


@pytest.mark.slow
def test_memory_follows_the_index_and_not_the_images(frames, tmp_path):
    def peak_bytes(laps):
        long = [replace(f, timestamp_ns=n * 10**8) for n, f in enumerate(frames * laps)]
        path = usual_robot(long).write_bare_mcap(tmp_path / str(laps), "NONE")
        tracemalloc.start()
        assert sum(1 for _ in open_recording(path).frames()) == len(long)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak, path.stat().st_size

    (small, small_file), (large, large_file) = peak_bytes(10), peak_bytes(60)
    assert large - small < (large_file - small_file) / 10


@pytest.mark.slow
def test_parts_that_are_named_by_their_dates_are_one_recording(frames, tmp_path):
    for name, piece in (("2024-05-01-10-00-00_0", frames[:2]), ("2024-05-01-10-05-00_1", frames[2:4])):
        usual_robot(piece, ros=1).write(tmp_path).rename(tmp_path / f"lab_{name}.bag")
    assert_reads_as(tmp_path, frames[:4])
    usual_robot(frames[:1], ros=1).write(tmp_path).rename(tmp_path / "lab_2024-05-02-09-00-00_0.bag")
    with pytest.raises(InvalidInput, match="several recordings"):
        open_recording(tmp_path)


@pytest.mark.slow
def test_jpeg_of_depth_is_passed_over_and_refused_only_when_alone(frames, tmp_path):
    robot = usual_robot(frames[:3], depth="jpeg")
    with pytest.raises(InvalidInput, match="record compressedDepth"):
        open_recording(robot.write(tmp_path / "alone"))
    assert_reads_as(robot.film(frames[:3], color=None, depth="16UC1; compressedDepth").write(tmp_path), frames[:3])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["left_ir", "left"])
def test_a_grey_camera_of_16_bits_is_not_depth(name, frames, tmp_path):
    robot = Robot().film(frames[:3], color=None, depth="mono16", frame_ids=("", "optical"))
    robot.renamed(lambda topic: topic.replace("depth", name).replace("image_raw", "image_rect"))
    robot.messages += usual_robot(frames[:3]).messages
    assert "and /camera/depth/image_raw" in assert_reads_as(robot.write(tmp_path), frames[:3]).notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("device", ["/depth_cam", "/front_depth"])
def test_a_device_may_have_depth_in_its_name(device, frames, tmp_path):
    robot = usual_robot(frames[:3], name=device).film(frames[3:6], "/usb_cam", depth=None, frame_ids=("usb", ""))
    assert_reads_as(robot.write(tmp_path), frames[:3])


@pytest.mark.slow
@pytest.mark.parametrize("namespace", ["", "/spot"])
def test_spots_cameras_are_matched_by_name(namespace, frames, tmp_path):
    robot = Robot()
    for name, own in (("frontleft", frames[::2]), ("back", frames[1::2])):
        robot.film(own, f"/{name}", frame_ids=(f"{name}_fisheye",) * 2)
        robot.film(own, f"/raw_{name}", color=None, frame_ids=("", name))
        robot.drive(own, "odom", name, body_T_camera=np.eye(4)).static(name, f"{name}_fisheye", np.eye(4))
    for old, new in {"raw_(.+)/depth": "depth", "([^/]+)/color": "camera", "([^/]+)/depth": "depth_registered"}.items():
        robot.renamed(partial(re.sub, f"^/{old}/", rf"{namespace}/{new}/\1/"))
    assert [note.split(",")[0] for note in assert_reads_as(robot.write(tmp_path), frames).notes] == [
        f"Reading {namespace}/camera/{name}/image_raw and {namespace}/depth_registered/{name}/image_raw"
        for name in ("back", "frontleft")
    ]


def test_a_bag_from_the_realsense_viewer_lacks_only_poses(frames, tmp_path):
    robot = Robot(1).film(frames[:2], "/device_0", frame_ids=("0", "0"))
    for _, topic, message in robot.messages:
        message.header = robot.header(0, "") if "info" in topic else message.header
    robot.renamed(lambda topic: topic.replace("image_raw", "image/data").replace("camera_info", "info/camera_info"))
    with pytest.raises(InvalidInput, match=r"^The bag has no poses(?s:.*)rtabmap\.launch\.py"):
        open_recording(robot.write(tmp_path))
