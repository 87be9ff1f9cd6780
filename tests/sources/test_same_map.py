"""However a recording is stored, and whichever way up, the map is the same."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from harness import writers
from harness.offline import map_recording
from scenekb.geometry.poses import pose_from
from scenekb.sources.simulator import Sensor, SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow


def summary(site):
    """The objects' centres, the centres at both ends of each ON edge, and the number of rooms."""
    graph = site.state.graph
    centres = {key: node.properties["position"] for key, node in graph.nodes.items() if node.kind == "Object"}
    on = [(centres[a], centres[b]) for a in centres for b in graph.targets(a, "ON", "Object")]
    rooms = sum(node.kind == "Room" for node in graph.nodes.values())
    return np.array([*centres.values()]), np.reshape(on, (-1, 6)), rooms


def assert_same_rows(a, b, tolerance_m):
    assert len(a) == len(b) > 0
    assert np.abs(a[:, None] - b).max(-1).min(1).max() < tolerance_m


@pytest.fixture(scope="module")
def masked():
    recording = SimulatedRecording(*small_kitchen(), masks="unlabelled", sensor=Sensor(width=256))
    return [frame for _, frame in recording.frames()][::2]


@pytest.fixture(scope="module")
def upright(masked, models, tmp_path_factory):
    return summary(map_recording(writers.tum(masked, tmp_path_factory.mktemp("upright")), models))


@pytest.mark.parametrize("tilt_deg", [-90, 27], ids=["Y up", "tilted"])
def test_the_way_up_changes_neither_objects_nor_on_edges_nor_rooms(tilt_deg, masked, upright, models, tmp_path):
    turn = pose_from(Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix())
    turned = [replace(frame, world_T_camera=turn @ frame.world_T_camera) for frame in masked]
    objects, on, rooms = summary(map_recording(writers.tum(turned, tmp_path), models))
    assert_same_rows(objects, upright[0], 0.05)
    assert_same_rows(on, upright[1], 0.05)
    assert rooms == upright[2]


def test_empty_black_and_speck_frames_do_not_end_the_run(masked, upright, models, tmp_path):
    last = masked[-1]
    speck = np.zeros_like(last.masks)
    speck[100, 100], speck[120, 20:60] = 1, 2
    spoilt = [
        {"masks": last.masks * 0},
        {"color": last.color * 0},
        {"depth_m": last.depth_m * np.nan},
        {"masks": speck},
    ]
    extra = [
        replace(masked[n], timestamp_ns=last.timestamp_ns + (n + 1) * 10**9, **changes)
        for n, changes in enumerate(spoilt)
    ]
    objects, _, _ = summary(map_recording(writers.tum([*masked, *extra], tmp_path), models))
    assert_same_rows(objects, upright[0], 0.05)
