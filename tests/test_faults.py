import threading
from contextlib import closing, contextmanager

import pytest

from harness import faults
from scenekb.client.upload import send_frame
from scenekb.errors import Unavailable
from scenekb.graphstore.store import Store
from scenekb.ingest.worker import Worker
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
    kills, found = faults.run(fleet, kill_count=4, frame_count=20, bad_every=7)
    assert kills == dict.fromkeys(faults.VICTIMS, 1)
    assert not any(found)


def test_with_neo4j_down_changes_go_on_and_no_stale_graph_answers(fleet):
    scene, count = fleet.client().map("half down"), "MATCH (o:Object {map: $map}) RETURN count(o)"
    scene.import_objects([TABLE])
    assert faults.until_done(lambda: scene.cypher(count))["rows"] == [[1]]
    with kept_down(fleet, "neo4j"):
        scene.import_objects([MUG])
        assert len(scene.export()["objects"]) == 2
        assert [match["id"] for match in scene.find("mug")["matches"]] == ["mug"]
        assert [match["id"] for match in scene.ask("what is on the table?")["matches"]] == ["mug"]
        with pytest.raises(Unavailable, match="Neo4j"):
            scene.cypher(count)
        with pytest.raises(Unavailable, match="neo4j"):
            scene.client.request("GET", "/ready")
    assert faults.until_done(lambda: scene.cypher(count))["rows"] == [[2]]


def test_another_worker_takes_over_the_map_of_one_that_dies(fleet, models):
    """Last in this file, since it leaves the fleet without its worker."""
    client, frames, at = fleet.client(), faults.recorded_frames(20), fleet.endpoints
    calm, orphan = client.map("calm"), client.map("orphan")
    faults.ingest(calm, frames)
    orphan.put("deployments/run", {})  # the fleet's worker now holds this map
    with closing(Store(at.postgres_url, at.neo4j_uri, (at.neo4j_user, at.neo4j_password))) as store:
        heir = Worker(store, models, most_maps=1)
        heir.start()
        for index, (body, _) in enumerate(frames):
            send_frame(orphan, "run", str(index), body)
        fleet.kill_for_good("worker")
        assert orphan.get()["backlog"] > 0
        orphan.post("deployments/run/settle")
        heir.stop()
    assert not faults.faults_of(orphan, frames, calm.export())
