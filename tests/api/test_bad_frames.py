import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from harness.serving import Served
from scenekb.client.upload import send_frame, upload
from scenekb.errors import Conflict, InvalidInput
from scenekb.geometry.poses import pose_from
from scenekb.queries.history.moments import moment_of
from scenekb.scene.frame_codec import encode_frame
from tests.bare_frames import UTM, bare_frame

pytestmark = pytest.mark.slow

FAR = (10_000, 0, 0)


def send(scene, frames, deployment="run"):
    recording = SimpleNamespace(identity="r", up_world=(0, 0, 1), frames=lambda _: enumerate(frames))
    return upload(scene, recording, deployment, same_frame=True)


def aside(scene):
    return [frame["key"] for frame in scene.get()["set_aside"]]


def test_a_first_pose_that_is_no_fix_yet_costs_only_its_frame(scene):
    run = send(scene, [bare_frame(0), *(bare_frame(index, UTM) for index in range(1, 12))]).deployment
    assert (aside(scene), run["set_aside"], scene.get()["backlog"]) == (["r:0"], 1, 0)
    assert "Too few frames at the start of its run" in run["notes"][0]


def test_a_slow_robots_first_pose_is_not_believed_for_a_pause(scene):
    scene.put("deployments/run", {"live": True})
    send_frame(scene, "run", "no fix", encode_frame(bare_frame(0)))
    while scene.get()["backlog"]:
        time.sleep(0.1)
    for index in range(1, 4):
        send_frame(scene, "run", str(index), encode_frame(bare_frame(index, UTM)))
    scene.post("deployments/run/settle")
    assert aside(scene) == ["no fix"]


def test_a_jump_stays_held_back_until_it_is_borne_out_or_believed(scene):
    frames = [bare_frame(index, FAR if index in (3, 5, 7) else (0, 0, 0)) for index in range(9)]
    assert "'r:3' on. Held back: Its pose jumps 10 km." in send(scene, frames).deployment["notes"][0]
    assert send(scene, frames).new_keyframes == 0
    assert scene.post("deployments/run/retry", {})["deployment"]["set_aside"] == 3
    assert scene.post("deployments/run/retry", {"jumps": True})["deployment"]["notes"] == []

    for index, held in (9, 1), (10, 2), (11, 0):  # a slow robot, whose map settles after each frame
        send_frame(scene, "run", str(index), encode_frame(bare_frame(index, (0, 300, 0))))
        assert scene.post("deployments/run/settle")["deployment"]["set_aside"] == held


def test_a_run_in_another_world_is_refused_loudly_and_kept_for_a_retry(cli, scene):
    send(scene, [bare_frame(0)], "first")
    for name in ("placed", "split"):
        with pytest.raises(Conflict, match=r"No frame .* 20 frame.* 5,025 km from where the map began"):
            send(scene, [bare_frame(index, UTM) for index in range(20)], name)
    scene.put("deployments/placed/poses", {"map_T_world": pose_from(np.eye(3), np.negative(UTM)).tolist()})
    assert "has 0 frame(s) set aside" in cli("deployments", "retry", "placed", "--map", scene.name).stderr
    apart = scene.post("deployments/split/retry", {"deployment": "own"})
    assert (apart["map"], apart["deployment"]["set_aside"], aside(scene)) == (f"{scene.name}~own", 0, [])


def test_a_frame_with_impossible_intrinsics_is_refused_and_the_rest_are_sent(scene):
    frames = [bare_frame(index) for index in range(3)]
    frames[1] = replace(frames[1], depth_camera=replace(frames[1].depth_camera, fx=1, fy=1))
    with pytest.raises(InvalidInput, match=r"no usable frame.*in pixels"):
        send(scene, frames[1:2])
    sent = send(scene, frames)
    assert (sent.keyframes, sent.refused.total()) == (2, 1)
    with pytest.raises(InvalidInput, match="in pixels"):
        send_frame(scene, "run", "bad", encode_frame(frames[1]))


def test_a_clock_that_is_ahead_is_named_and_dates_nothing(client, scene, service_home):
    start_ns = time.time_ns()
    run = send(scene, [bare_frame(0, start_ns=4_070_908_800 * 10**9)]).deployment
    assert "clock is ahead" in run["notes"][0]
    with Served(client, service_home).store() as store:
        assert start_ns < moment_of(store.reader(scene.name), "run").until_ns < time.time_ns()
