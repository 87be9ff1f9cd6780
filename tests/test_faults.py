import threading
from contextlib import contextmanager

import pytest

from benchmarks import faults
from scenekb.errors import Unavailable
from tests.inventory import MUG, TABLE

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with faults.running_fleet(tmp_path_factory.mktemp("fleet")) as running:
        yield running


@contextmanager
def kept_down(fleet, victim):
    done = threading.Event()

    def keep_killing():
        while not done.wait(0.5):
            fleet.kill(victim)

    assert fleet.kill(victim)
    threading.Thread(target=keep_killing).start()
    try:
        yield
    finally:
        done.set()


def test_killing_each_process_during_ingest_changes_nothing(fleet):
    kills, found = faults.run(fleet, kill_count=4, frame_count=20)
    assert kills == dict.fromkeys(faults.VICTIMS, 1)
    assert not any(found)


def test_with_neo4j_down_changes_go_on_and_no_stale_graph_answers(fleet):
    scene, count = fleet.client().map("half down"), "MATCH (o:Object {map: $map}) RETURN count(o)"
    scene.import_objects([TABLE])
    assert faults.until_done(lambda: scene.cypher(count))["rows"] == [[1]]
    with kept_down(fleet, "neo4j"):
        scene.import_objects([MUG])
        assert len(scene.export()["objects"]) == 2
        with pytest.raises(Unavailable, match="Neo4j"):
            scene.cypher(count)
        with pytest.raises(Unavailable, match="neo4j"):
            scene.client.request("GET", "/ready")
    assert faults.until_done(lambda: scene.cypher(count))["rows"] == [[2]]
