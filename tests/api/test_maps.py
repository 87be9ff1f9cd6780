import json

import httpx
import pytest

from scenekb.errors import Conflict, InvalidInput, Missing
from tests.inventory import MUG, TABLE, WORKBENCH, thing

pytestmark = pytest.mark.slow


def test_imported_objects_are_kept_related_and_found(scene):
    revision = scene.import_objects(WORKBENCH)["revision"]
    graph = scene.export()
    assert {o["id"]: o["box"] for o in graph["objects"]} == {o["id"]: o["box"] for o in WORKBENCH}
    assert {"subject": "mug", "type": "ON", "object": "table"} in graph["relations"]
    answer = scene.find("mug")
    assert (answer["status"], answer["revision"]) == ("found", revision)
    assert [(match["id"], match["on"]["id"]) for match in answer["matches"]] == [("mug", "table")]
    assert (scene.find("giraffe")["status"], scene.find("giraffe")["matches"]) == ("not_found", [])
    assert scene.import_objects(WORKBENCH)["revision"] == revision


def test_odd_names_and_labels_round_trip(cli, tmp_path):
    name, label = "O'Neil's `lab` \"仓库\" 100%?#", "ко'робка `}) DETACH DELETE n //\" 箱"
    (path := tmp_path / "объекты.json").write_text(json.dumps({"objects": [MUG | {"label": label, "id": "a/b'"}]}))
    assert cli("import", path, "--map", name).returncode == 0
    assert name in cli("maps", "list").stdout
    rows = cli("cypher", "MATCH (o:Object {map: $map}) RETURN o.id, o.label, o.map", "--map", name, "--json").stdout
    assert json.loads(rows)["rows"] == [["a/b'", label, name]]
    assert json.loads(cli("export", "--map", name).stdout)["objects"][0]["label"] == label
    assert cli("maps", "delete", name).returncode != 0, "deleting asks first"
    assert cli("maps", "delete", name, "--yes").returncode == 0
    gone = cli("find", "mug", "--map", name)
    assert (gone.returncode, gone.stdout) == (1, "")
    assert "There is no map named" in gone.stderr


def test_a_maps_side_maps_go_with_it(cli, client, scene):
    scene.put("deployments/first", {})
    sides = [client.map(scene.put(f"deployments/{name}", {})["map"]) for name in ("robot7", "robot8")]
    sides[0].import_objects(WORKBENCH)
    with pytest.raises(Conflict, match="holds one run apart"):
        sides[0].put("deployments/robot9", {})
    scene.delete("deployments/robot8")
    assert scene.get()["side_maps"] == [sides[0].name]

    said, _, question = cli("maps", "delete", scene.name, stdin="y\n").stderr.partition("Delete map")
    assert sides[0].name in said and "Deleted" in question
    assert not [summary for summary in client.maps() if summary["name"].startswith(scene.name)]
    assert client.map(scene.put("deployments/robot7", {})["map"]).export()["objects"] == []


def test_find_answers_one_line_for_each(cli, scene):
    scene.import_objects(WORKBENCH)
    done = cli("find", "-", "--map", scene.name, "--json", stdin="drill\r\n\r\ngiraffe\r\n")
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["found", "not_found"]
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        ([], "at least 1"),
        ([MUG, MUG], "2 objects have the id 'mug'"),
        ([TABLE, thing("x", "box", (1, 0, 0), (0, 1, 1))], "objects.1.box.*min must not exceed max"),
        ([{"id": "x", "box": MUG["box"]}], "label"),
        ([MUG | {"label": "a\0b"}], "label"),
    ],
)
def test_a_bad_import_is_refused_and_makes_no_map(scene, objects, said):
    with pytest.raises(InvalidInput, match=said):
        scene.import_objects(objects)
    with pytest.raises(Missing):
        scene.get()


def test_a_request_needs_the_token_even_on_loopback(client):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        assert httpx.get(f"{client.url}/maps", headers=headers, trust_env=False).status_code == 401


def test_a_restored_map_gives_the_same_answers(cli, client, scene, tmp_path):
    scene.import_objects(WORKBENCH)
    before = scene.export(), scene.find("drill"), scene.ask("what is on the table?")
    assert cli("maps", "backup", scene.name, file := tmp_path / "map.zip").returncode == 0
    assert "exists" in cli("maps", "backup", scene.name, file).stderr
    scene.delete()
    assert cli("maps", "restore", scene.name, file).returncode == 0
    assert (scene.export(), scene.find("drill"), scene.ask("what is on the table?")) == before
    assert "agree" in cli("maps", "verify", scene.name).stdout


def test_the_feed_resumes_from_a_revision(scene):
    revision = scene.import_objects([TABLE, MUG])["revision"]
    assert {"table", "mug"} <= {node["id"] for node in scene.get("feed")["nodes"]}
    assert scene.get("feed", after=revision, wait_s=0.2)["nodes"] == []
    scene.post("edits/objects", {"action": "dismiss", "object": "mug"})
    feed = scene.get("feed", after=revision)
    assert feed["removed_nodes"] == ["mug"]
    assert ["mug", "ON", "table"] in feed["removed_edges"]
    assert "table" not in [node["id"] for node in feed["nodes"]]
