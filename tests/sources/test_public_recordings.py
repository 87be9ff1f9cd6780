"""The readers and the check on real recordings, rewritten at test time."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from harness import writers
from harness.formats import FAULTS, WRITERS, assert_reads_as
from scenekb.errors import InvalidInput
from scenekb.geometry.poses import level, pose_from
from scenekb.sources.recording import open_recording

pytestmark = pytest.mark.slow


def every(recording, step):
    return [frame for _, frame in recording.frames_at(range(0, recording.frame_count, step))]


def halved(frame):
    camera = frame.depth_camera.strided(2)
    images = {"color": frame.color[::2, ::2].copy(), "depth_m": frame.depth_m[::2, ::2].copy()}
    return replace(frame, **images, color_camera=camera, depth_camera=camera, color_T_depth=np.eye(4))


@pytest.fixture(scope="module", params=["kitchen", "office"])
def levelled(request, data):
    recording = open_recording(data / request.param)
    frames = map(halved, every(recording, recording.frame_count // 45))
    return [replace(frame, world_T_camera=level(recording.up_world) @ frame.world_T_camera) for frame in frames]


@pytest.mark.parametrize(
    ("name", "count", "up"),
    [
        ("kitchen", 334, None),
        ("office", 190, [0, 0, 1]),
        ("apartment-first-floor", 163, [0, 1, 0]),
        ("apartment-second-floor", 123, [0, 1, 0]),
        ("replica/room0", 4, [0, 0, 1]),
    ],
)
def test_unaltered_recordings_raise_no_alarm(name, count, up, data):
    recording = open_recording(data / name)
    assert (recording.frame_count, recording.notes, recording.survey.registered) == (count, [], True)
    assert recording.survey.is_raw_kinect == (name == "kitchen")
    if up:
        assert recording.up_world.tolist() == up
    else:
        assert recording.up_world @ json.loads((data / "truth/kitchen.json").read_text())["up"] > np.cos(np.radians(2))


@pytest.mark.parametrize("flag", FAULTS)
def test_altered_copies_are_read_right(flag, levelled, tmp_path):
    recording = assert_reads_as(FAULTS[flag](levelled, tmp_path), levelled)
    assert f"({flag})" in recording.notes[0]


def test_up_is_found_in_a_turned_world(levelled, tmp_path):
    turn = Rotation.random(rng=1).as_matrix()
    turned = [replace(frame, world_T_camera=pose_from(turn) @ frame.world_T_camera) for frame in levelled]
    assert open_recording(writers.scannet(turned, tmp_path)).up_world @ turn[:, 2] > np.cos(np.radians(2))


@pytest.fixture(scope="module")
def office(data):
    return [halved(frame) for frame in every(open_recording(data / "office"), 4)]


@pytest.mark.parametrize("name", WRITERS)
def test_the_office_in_every_format(name, office, tmp_path):
    assert_reads_as(WRITERS[name](office, tmp_path), office)


def test_files_from_the_field(data):
    recording = open_recording(data / "field/rtabmap.db")
    assert (recording.format, recording.frame_count, recording.up_world.tolist()) == ("RTAB-Map database", 1, [0, 0, 1])
    with pytest.raises(InvalidInput, match=r"^The bag has no poses"):
        open_recording(data / "field/realsense-viewer.bag")
