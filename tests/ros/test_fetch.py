"""The ROS 2 packages under a real rclpy, from replayed frames to a navigation goal and a reported move."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import shapely

from scenekb.scene.frame_codec import encode_frame
from scenekb.sources.simulator import Sensor, SimulatedRecording, small_kitchen

HERE = Path(__file__).parent
ROS_PYTHON = os.environ.get("ROS_PYTHON")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not ROS_PYTHON, reason="set ROS_PYTHON to the Python of a sourced workspace that has ros/ built"
    ),
]


def test_a_robot_maps_a_kitchen_closes_a_loop_and_carries_a_thing(client, scene, tmp_path):
    home, tour = small_kitchen()
    for number, frame in SimulatedRecording(home, tour, sensor=Sensor(256)).frames():
        (tmp_path / f"{number:04d}.frame").write_bytes(encode_frame(frame))
    environment = os.environ | {
        "SCENEKB_URL": client.url,
        "SCENEKB_TOKEN": client.token,
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(HERE / "loopback.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_DOMAIN_ID": "87",
        "ROS_HOME": str(tmp_path),
    }
    subprocess.run([ROS_PYTHON, HERE / "simulated_robot.py", scene.name, tmp_path], env=environment, check=True)
    seen = json.loads((tmp_path / "seen.json").read_text())

    assert seen["shift_m"] == pytest.approx([0.4, 0, 0], abs=0.06)
    assert seen["found"] and seen["count"] >= 1 and seen["plan"] == "found" and seen["markers"] > 4
    assert "not 'lost'" in seen["refusal"]
    goals = np.array(seen["goals"]) - (0.4, 0, 0)
    assert len(goals) == 2 and shapely.distance(shapely.points(goals[:, :2]), home.obstacles).min() >= 0.2
    assert np.linalg.norm(np.subtract(seen["goals"], seen["arm"])[:, :2], axis=1).max() <= 1.1
    assert [change["kind"] for change in scene.timeline(seen["load"])["changes"]][-2:] == ["picked_up", "moved"]
    assert scene.object(seen["load"])["position"][:2] == pytest.approx(seen["arm"][1][:2], abs=0.01)
