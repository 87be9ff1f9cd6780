import uuid

import pytest

from scenekb.errors import Conflict
from scenekb.graphstore import ledger, queue
from scenekb.ingest.arrears import RECORD, LayerFailed
from scenekb.ingest.command import CatchUp, Settle
from scenekb.ingest.commands.deployments import OpenDeployment
from scenekb.ingest.commands.edits import EditObject
from scenekb.ingest.commands.objects import ImportObjects
from scenekb.ingest.relations.layer import RelationLayer
from scenekb.ingest.spans import SpanLayer
from scenekb.ingest.writer import MAX_STRIKES, MapWriter
from scenekb.scene.frame_codec import encode_frame
from scenekb.sources.simulator import SimulatedRecording, small_kitchen
from tests.bare_frames import bare_frame
from tests.inventory import WORKBENCH, thing

pytestmark = pytest.mark.slow


def add(connection, row, command):
    return queue.add_command(connection, row.id, type(command).__name__, command.model_dump_json().encode())


@pytest.fixture
def queue_up(store, models):
    """Makes a map whose queue holds a deployment, frames with ids from 2 on, and a request to settle."""
    with store.postgres.own_connection() as connection:

        def make(frames):
            store.create_map(name := uuid.uuid4().hex, models.embedder_name)
            add(connection, row := store.reader(name).row, OpenDeployment(id="d"))
            for index, frame in enumerate(frames):
                queue.add_frame(connection, row.id, "d", str(index), encode_frame(frame))
            add(connection, row, Settle())
            return connection, row

        yield make


@pytest.fixture
def queued(queue_up):
    return queue_up([bare_frame(index) for index in range(5)])


@pytest.fixture
def queued_kitchen(queue_up):
    home, tour = small_kitchen()
    return queue_up(frame for _, frame in SimulatedRecording(home, tour[:3], masks="labelled").frames())


def drain(connection, row, models):
    writer = MapWriter(connection, row, models)
    while writer.step():
        pass


def fail(*_):
    raise ZeroDivisionError("on purpose")


@pytest.mark.parametrize("at_checkpoint", [False, True])
def test_a_frame_that_keeps_failing_costs_only_itself_and_can_be_retried(
    store, models, queued, monkeypatch, at_checkpoint
):
    def observe(self, keyframe):
        if keyframe.id == 4:
            self.update = fail
            return at_checkpoint or fail()
        return False

    connection, row = queued
    with monkeypatch.context() as patch:
        patch.setattr(SpanLayer, "observe", observe)
        for _ in range(2):
            with pytest.raises(ZeroDivisionError):
                drain(*queued, models)
        drain(*queued, models)
    reader = store.reader(row.name)
    [(_, key, reason)] = reader.set_aside()
    assert (key, reader.backlog()) == ("2", 0)
    assert "ZeroDivisionError: on purpose" in reason

    queue.retry(connection, (row.id, "d"), (row.id, "d"), jumps=False)
    add(*queued, Settle())
    drain(*queued, models)
    assert (reader.set_aside(), reader.backlog()) == ([], 0)
    assert reader.record("span", "d") == [bare_frame(2).timestamp_ns] * 2


def test_a_derived_layer_that_fails_costs_no_frame_and_catches_up(store, models, queued_kitchen, monkeypatch):
    reader = store.reader(queued_kitchen[1].name)
    with monkeypatch.context() as patch:
        patch.setattr(RelationLayer, "update", lambda _, changes, settled: changes.objects and fail())
        with pytest.raises(LayerFailed):
            drain(*queued_kitchen, models)
        add(*queued_kitchen, CatchUp())
        drain(*queued_kitchen, models)
    assert (reader.set_aside(), reader.backlog(), [*reader.counts()]) == ([], 0, ["Object"])
    assert reader.record(*RECORD) == ["RelationLayer", "ZeroDivisionError: on purpose"]

    add(*queued_kitchen, CatchUp())
    drain(*queued_kitchen, models)
    assert reader.record(*RECORD) is None
    assert reader.counts().keys() >= {"Object", "Vicinity", "Floor", "Place"}
    assert reader.edges(["ON"])


def test_layers_that_catch_up_give_the_graph_that_they_would_have(store, models, queue_up, monkeypatch):
    far = [thing("lamp", "lamp", (9, 9, 0), (9.3, 9.3, 1.5)), thing("bin", "bin", (20, 9, 0), (20.3, 9.3, 0.5))]
    later = [
        ImportObjects(objects=[thing("mug", "mug", (20, 9, 0.5), (20.1, 9.1, 0.6))]),
        EditObject(edit={"action": "dismiss", "object": "lamp"}),
    ]
    graphs = []
    for fails in (False, True):
        writing = queue_up([])
        add(*writing, ImportObjects(objects=WORKBENCH + far))
        drain(*writing, models)
        with monkeypatch.context() as patch:
            if fails:
                patch.setattr(RelationLayer, "update", fail)
                add(*writing, Settle())
                with pytest.raises(LayerFailed):
                    drain(*writing, models)
            for command in later:
                add(*writing, command)
            drain(*writing, models)
        add(*writing, CatchUp())
        drain(*writing, models)
        reader = store.reader(writing[1].name)
        groups = sorted((node["label"], node["position"]) for node in reader.nodes("Vicinity").values())
        graphs.append((reader.edges(["ON", "BESIDE"]), groups, reader.counts()))
    assert ("mug", "ON", "bin") in graphs[1][0]
    assert graphs[0] == graphs[1]


def test_a_command_that_is_withdrawn_as_it_begins_is_not_made(store, models, queue_up, monkeypatch):
    connection, row = queue_up([])
    drain(connection, row, models)
    seq, finish = add(connection, row, ImportObjects(objects=WORKBENCH)), RelationLayer.update
    monkeypatch.setattr(
        RelationLayer, "update", lambda *given: (queue.withdraw(connection, row.id, seq), finish(*given))
    )
    drain(connection, row, models)
    assert store.reader(row.name).counts() == {}


def test_a_frame_that_keeps_killing_the_process_is_set_aside(store, models, queued):
    connection, row = queued
    queue.strike(connection, row.id, [2], MAX_STRIKES)
    queue.strike(connection, row.id, [3], MAX_STRIKES - 1)
    drain(connection, row, models)
    assert [key for _, key, _ in store.reader(row.name).set_aside()] == ["0"]


def test_a_map_waits_for_a_writer_only_while_it_has_none(queued):
    connection, row = queued
    assert row.name in queue.waiting_maps(connection)
    assert ledger.try_lock(connection, row)
    assert row.name not in queue.waiting_maps(connection)


def test_frames_that_wait_for_another_embedder_do_not_hold_up_reembedding(store, models, queued_kitchen):
    connection, row = queued_kitchen
    assert MapWriter(connection, row, models).step()
    connection.execute("UPDATE maps SET model = 'an earlier one' WHERE id = %s", [row.id])
    row = store.reader(row.name).row
    with pytest.raises(Conflict, match="an earlier one"):
        drain(connection, row, models)
    queue.add_command(connection, row.id, "Reembed", b"{}")
    drain(connection, row, models)
    reader = store.reader(row.name)
    assert (reader.model, reader.backlog(), reader.set_aside()) == (models.embedder_name, 0, [])
    assert {vector.model for vector in reader.vectors("object").values()} == {models.embedder_name}
