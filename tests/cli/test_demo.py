import math

import neo4j
import pytest

from scenekb.geometry.box import Box
from scenekb.sources.simulator import generate_home
from tests.cli.agent import mcp_calls

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo(cli, client):
    """The map, and the run that made it."""
    scene = client.map("one-room demo")
    first = cli("demo", "--rooms", 1, "--map", scene.name)
    assert first.returncode == 0, first.stderr
    yield scene, first
    scene.delete()


def test_the_demo_answers_and_a_second_run_changes_nothing(cli, demo):
    scene, first = demo
    introduction, trash_can, piano, mugs, ice_cream, on_what, route = first.stdout.split("\n$ scenekb ")
    assert "The scene is generated." in introduction
    assert "trash can  score" in trash_can and "score" not in piano
    assert mugs.count(", on ") == 2 and "refrigerator  score" in ice_cream
    assert "table" in on_what and "Then face" in route

    before = scene.export()["objects"]
    second = cli("demo", "--rooms", 1, "--map", scene.name)
    assert second.returncode == 0 and "from an earlier run" in second.stdout
    assert scene.export()["objects"] == before


def test_an_mcp_client_and_the_plain_neo4j_driver_find_the_demos_refrigerator(demo, service_home):
    (scene, _), (true,) = demo, generate_home(0, 1).labelled("refrigerator")
    (called,) = mcp_calls(service_home, [("ask", {"map": scene.name, "text": "where can I keep ice cream?"})])
    match = called.structured_content["matches"][0]
    assert math.dist(Box(**match["box"]).center, true.box.center) < 0.3

    port, password = ((service_home / "neo4j" / name).read_text().strip() for name in ("port", "password"))
    with neo4j.GraphDatabase.driver(f"bolt://127.0.0.1:{port}", auth=("neo4j", password)) as driver:
        query = "MATCH (r:Room {map: $map})-[:CONTAINS]->(o:Object {label: 'refrigerator'}) RETURN r.label, o.id"
        assert [row.values() for row in driver.execute_query(query, map=scene.name).records] == [
            ["kitchen", match["id"]]
        ]


def test_the_demo_leaves_a_map_of_something_else_alone(cli, scene):
    scene.import_objects([{"id": "a", "label": "lathe", "box": {"min": [0, 0, 0], "max": [1, 1, 1]}}])
    before = scene.get()
    refused = cli("demo", "--map", scene.name)
    assert refused.returncode == 1 and "holds another scene" in refused.stderr
    assert scene.get() == before
