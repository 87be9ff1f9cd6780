"""Each zip file here is a map as that release stored it. All hold the same: four frames of `small_kitchen`, an imported
drill, a mug relabelled as a pen pot, and a task set. From 0.3.0 on, the drill has been reported as moved."""

from pathlib import Path

import pytest

from scenekb.client.upload import upload
from scenekb.perception.loading import DEFAULT_EMBEDDER
from scenekb.sources.simulator import Sensor, SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("backup", sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_map_opens_whole_and_takes_more(scene, backup):
    scene.request("PUT", "backup", content=backup.read_bytes())
    before = {thing["id"]: thing["label"] for thing in scene.export()["objects"]}
    assert {"drill", "pen pot", "table", "chair"} <= set(before.values())
    assert scene.find("pen pot")["matches"][0]["on"]["label"] == "table"
    assert scene.find("wash the mug", tasks="chores")["status"] == "found"
    table = scene.find("table")["matches"][0]["id"]
    scene.undo(scene.set_name(table, "Herman")["id"])  # by now its writer has converted it
    assert len(scene.points_of(table)) > 500 and scene.view(table)["shown"]
    seen = "MATCH (o:Object {map: $map, id: $id}), (d:Deployment {map: $map}) RETURN o.last_seen <= d.last_frame"
    assert scene.cypher(f"{seen}, o.last_seen < datetime(), o.box_max.z > 0.5", id=table)["rows"] == [[True] * 3]

    home, tour = small_kitchen()
    later = SimulatedRecording(home, tour, masks="labelled", sensor=Sensor(width=240), start_ns=1_800_000_000 * 10**9)
    upload(scene, later, "later", same_frame=True)
    after = {thing["id"]: thing for thing in scene.export()["objects"]}
    for key, label in before.items():
        assert after[scene.get("timeline", id=key)["id"]]["label"] == label
    assert ["first", "later"] in [thing["deployments"] for thing in after.values()]
    assert scene.find("refrigerator")["status"] == "found"
    assert scene.get("audit")["differences"] == []


@pytest.mark.parametrize("backup", sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_map_is_derived_again_with_its_ids_and_edits(scene, backup):
    scene.request("PUT", "backup", content=backup.read_bytes())
    before = {thing["label"]: thing["id"] for thing in scene.export()["objects"]}
    scene.rederive()
    assert scene.get()["model"] == DEFAULT_EMBEDDER
    for label in ("drill", "pen pot", "table"):
        assert scene.find(label)["matches"][0]["id"] == before[label]
    assert {scene.get("timeline", id=key)["status"] for key in before.values()} <= {"present", "withdrawn"}
    assert scene.find("wash the mug", tasks="chores")["status"] == "found"
    assert scene.get("audit")["differences"] == []
