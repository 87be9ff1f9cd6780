from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenekb.client.upload import send_frame, upload
from scenekb.errors import InvalidInput, Missing
from scenekb.geometry.poses import pose_from, separation
from scenekb.sources.simulator import SimulatedRecording, generate_home, plan_tour, small_kitchen

pytestmark = pytest.mark.slow

KITCHEN = SimulatedRecording(*small_kitchen(), masks="labelled", start_ns=1_700_000_000 * 10**9)
WORLD_T_HOME = pose_from(Rotation.from_euler("xz", [90, 130], degrees=True).as_matrix(), (7, -3, 2))


def graph_of(scene):
    return scene.export() | {"map": None}


@pytest.fixture(scope="module")
def kitchen(client):
    scene = client.map("mapped kitchen")
    upload(scene, KITCHEN, "first")
    yield scene
    scene.delete()


@pytest.fixture
def copy(kitchen, scene):
    scene.request("PUT", "backup", content=kitchen.get("backup"))
    return scene


def test_a_match_says_where_when_and_shows_a_picture(client, kitchen):
    match = kitchen.find("mug")["matches"][0]
    assert (match["label"], match["on"]["label"]) == ("mug", "table")
    assert match["last_seen"].startswith("2023-11-14")
    assert client.request("GET", match["crop"]).startswith(b"\xff\xd8")
    on = kitchen.cypher("MATCH (a:Object {map: $map})-[:ON]->(b) RETURN a.label, b.label")["rows"]
    assert on.count(["mug", "table"]) == 2


def test_sending_a_recording_again_changes_nothing(kitchen):
    before = kitchen.export()
    assert upload(kitchen, KITCHEN, "first").new_keyframes == 0
    assert kitchen.export() == before


def test_an_interrupted_ingest_resumes_to_the_same_map(kitchen, scene):
    def interrupt(index):
        if index > 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        upload(scene, KITCHEN, "first", on_sent=interrupt)
    resumed = upload(scene, KITCHEN, "first")
    assert 0 < resumed.new_keyframes < resumed.keyframes
    assert graph_of(scene) == graph_of(kitchen)


def test_a_bad_frame_is_refused_before_it_is_acknowledged(kitchen):
    with pytest.raises(InvalidInput, match="MessagePack"):
        send_frame(kitchen, "first", "bad", b"\xc1")
    with pytest.raises(Missing, match="no deployment 'other'"):
        send_frame(kitchen, "other", "bad", b"?")


def test_a_recording_with_no_frames_makes_no_map(scene):
    with pytest.raises(InvalidInput, match="no usable frame"):
        upload(scene, replace(KITCHEN, tour=[]))
    with pytest.raises(Missing):
        scene.get()


def test_a_run_in_another_frame_is_aligned_and_shares_its_objects(client, kitchen, copy):
    later = replace(KITCHEN, tour=KITCHEN.tour[3:], world_T_home=WORLD_T_HOME, start_ns=KITCHEN.start_ns + 10**12)
    sent = upload(copy, later, "second")
    assert (sent.fused, sent.map, sent.deployment["placed_by"]) == (True, copy.name, "aligned")
    off_m, off_deg = separation(np.array(sent.deployment["map_T_world"]) @ WORLD_T_HOME, np.eye(4))
    assert off_m < 0.03 and off_deg < 1
    objects = copy.export()["objects"]
    assert len(objects) == len(kitchen.export()["objects"])
    assert [o["deployments"] for o in objects if o["label"] == "mug"] == [["first", "second"]] * 2
    assert f"{copy.name}~second" not in [listed["name"] for listed in client.maps()]


def test_a_run_of_another_place_is_kept_apart_until_it_is_placed(client, copy):
    home = generate_home(3, rooms=3)
    bedroom = next(room.id for room in home.rooms if room.kind == "bedroom")
    elsewhere = SimulatedRecording(home, plan_tour(home, 0, rooms=[bedroom])[:12], masks="labelled")
    before = copy.export()
    sent = upload(copy, elsewhere, "bedroom")
    assert (sent.fused, sent.map) == (False, f"{copy.name}~bedroom")
    assert sent.reason
    assert copy.export() == before
    apart = len(client.map(sent.map).export()["objects"])
    assert apart > 0
    assert upload(copy, elsewhere, "bedroom", map_T_world=pose_from(np.eye(3), (50, 0, 0))).fused
    assert len(copy.export()["objects"]) == len(before["objects"]) + apart
