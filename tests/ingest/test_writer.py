import uuid

import pytest

from scenekb.errors import Conflict
from scenekb.graphstore import ledger, queue
from scenekb.ingest.command import Settle
from scenekb.ingest.commands.deployments import OpenDeployment
from scenekb.ingest.spans import SpanLayer
from scenekb.ingest.writer import MAX_STRIKES, MapWriter
from scenekb.scene.frame_codec import encode_frame
from scenekb.sources.simulator import SimulatedRecording, small_kitchen

pytestmark = pytest.mark.slow


@pytest.fixture
def queued(store, models):
    """A map whose queue holds a deployment, the frames with ids 2 to 4, and a request to settle."""
    home, tour = small_kitchen()
    store.create_map(name := uuid.uuid4().hex, models.embedder_name)
    row = store.reader(name).row
    with store.postgres.own_connection() as connection:
        queue.add_command(connection, row.id, "OpenDeployment", OpenDeployment(id="d").model_dump_json().encode())
        for index, frame in SimulatedRecording(home, tour[:3], masks="labelled").frames():
            queue.add_frame(connection, row.id, "d", str(index), encode_frame(frame))
        queue.add_command(connection, row.id, Settle.__name__, b"{}")
        yield connection, row


def drain(connection, row, models):
    writer = MapWriter(connection, row, models)
    while writer.step():
        pass


def test_a_frame_that_keeps_failing_is_set_aside_and_the_rest_are_mapped(store, models, queued, monkeypatch):
    def observe(self, keyframe):
        return 1 / (keyframe.id - 3) > 9

    monkeypatch.setattr(SpanLayer, "observe", observe)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            drain(*queued, models)
    drain(*queued, models)
    reader = store.reader(queued[1].name)
    assert [key for _, key, _ in reader.set_aside()] == ["1"]
    assert reader.backlog() == 0
    assert reader.counts()["Object"] > 0
    assert reader.keyframe(3).frame.color.any()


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


def test_frames_that_wait_for_another_embedder_do_not_hold_up_reembedding(store, models, queued):
    connection, row = queued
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
