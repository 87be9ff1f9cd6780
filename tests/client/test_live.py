import socket
import time
from dataclasses import replace

import numpy as np
import pytest

from scenekb.client import Client
from scenekb.client.live import LiveStream
from scenekb.errors import Missing, Unavailable
from scenekb.sources.simulator import SimulatedRecording, small_kitchen
from tests.inventory import WORKBENCH

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def frames():
    home, tour = small_kitchen()
    return [frame for _, frame in SimulatedRecording(home, tour[:4], masks="labelled").frames()]


@pytest.fixture
def unreachable():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield Client(f"http://127.0.0.1:{deaf.getsockname()[1]}", "token")


def test_frames_outlast_an_outage_and_a_restart_of_the_robot(scene, unreachable, frames, tmp_path):
    cut_off = LiveStream(unreachable.map(scene.name), "robot", tmp_path)
    assert all(cut_off.put(frame) for frame in frames)
    with pytest.raises(Unavailable, match=r"4 keyframe.* still in the spool"):
        cut_off.close(timeout_s=0.2)
    with LiveStream(scene, "another robot", tmp_path) as other:
        pass
    with LiveStream(scene, "robot", tmp_path) as stream:
        pass
    assert (other.counts["sent"], stream.counts["sent"]) == (0, 4)
    assert scene.get()["nodes"]["Object"] > 0
    assert not list(tmp_path.glob("*/*.frame"))


def test_a_pause_makes_frames_queryable_and_losses_are_reported(client, scene, frames, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (2000, 2000, 3), np.uint8)
    with LiveStream(scene, "robot", tmp_path, max_spool_mb=1) as stream:
        assert not stream.put(replace(frames[0], color=noise))
        assert stream.put(replace(frames[0], world_T_camera=np.zeros((4, 4))))
        assert stream.add(frames[0])
        assert not stream.add(frames[0]), "the same view again is no keyframe"
        until(lambda: stream.counts["sent"] and not scene.get()["backlog"])
    assert stream.counts == {"sent": 1, "dropped": 1, "refused": 1}
    assert f'scenekb_frames_dropped_total{{map="{scene.name}"}} 1.0' in client.request("GET", "/metrics").decode()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_stream_says_when_it_is_apart_and_never_undoes_a_deletion(scene, frames, tmp_path, caplog, monkeypatch):
    blind = replace(frames[0], depth_m=np.full_like(frames[0].depth_m, np.nan), masks=None, mask_labels={})
    scene.import_objects(WORKBENCH)
    stream = LiveStream(scene, "robot", tmp_path)
    stream.put(blind)
    until(lambda: stream.counts["sent"] == 1)
    assert "is NOT in map" in caplog.text
    scene.delete()
    stream.put(blind)
    until(lambda: isinstance(stream.trouble, Missing))
    scene.import_objects(WORKBENCH)
    until(lambda: stream.counts["sent"] == 2)
    monkeypatch.setattr("scenekb.client.live._GONE_FOR_GOOD_S", 0.5)
    scene.delete()
    stream.put(blind)
    until(lambda: stream.has_stopped)
    for refused in scene.summary, lambda: stream.put(blind):
        with pytest.raises(Missing):
            refused()
    assert len(list(tmp_path.glob("*/*.frame"))) == 1
