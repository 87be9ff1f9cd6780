import json

import networkx as nx
import pytest

pytestmark = pytest.mark.slow


def test_a_hydra_graph_imports_answers_and_exports(cli, scene, data, tmp_path):
    labels = tmp_path / "label_space.yaml"
    labels.write_text("label_names: [{label: 5, name: chair}, {label: 11, name: lamp}, {label: 16, name: table}]")
    imported = cli("import", data / "spark-dsg/apartment_dsg.json", "--map", scene.name, "--labels", labels)
    assert "Imported 7 objects" in imported.stderr
    assert {match["id"] for match in scene.find("lamp")["matches"]} == {"O11", "O84"}
    query = "MATCH (:Room {map: $map})-[:CONTAINS]->(o:Object {label: 'chair'}) RETURN count(o)"
    assert json.loads(cli("cypher", query, "--map", scene.name, "--json").stdout)["rows"] == [[3]]

    dsg = pytest.importorskip("spark_dsg")
    cli("export", "--map", scene.name, "--format", "spark-dsg", "-o", tmp_path / "dsg.json")
    graph, ours = dsg.DynamicSceneGraph.load(tmp_path / "dsg.json"), scene.export()
    assert [graph.get_layer(layer).num_nodes() for layer in (2, 3, 4)] == [7, len(ours["places"]), len(ours["rooms"])]


def test_objects_saved_on_windows_import_and_export_by_file_ending(cli, scene, tmp_path):
    objects = [{"id": "кружка", "label": "mug", "box": {"min": [0, 0, 0], "max": [1, 1, 1]}}]
    text = json.dumps({"objects": objects}, indent=1, ensure_ascii=False)
    (tmp_path / "опись 1.JSON").write_text(text, "utf-8-sig", newline="\r\n")
    assert cli("import", tmp_path / "опись 1.JSON", "--map", scene.name).returncode == 0
    cli("export", "--map", scene.name, "-o", tmp_path / "graph.GraphML")
    assert nx.read_graphml(tmp_path / "graph.GraphML").nodes["кружка"]["label"] == "mug"
    cli("export", "--map", scene.name, "-o", tmp_path / "prisms.glb")
    assert (tmp_path / "prisms.glb").read_bytes().startswith(b"glTF")


@pytest.mark.parametrize("text", ['{"objects": [', "[" * 100_000], ids=["cut", "nested"])
def test_broken_json_is_a_clear_error(text, cli, tmp_path):
    (tmp_path / "a.json").write_text(text)
    assert "a.json is not valid JSON" in cli("import", tmp_path / "a.json", "--map", "never-made").stderr
