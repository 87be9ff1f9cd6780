import hashlib
import io
import time
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import resources

import numpy as np
import psycopg
import pytest

from scenekb.errors import Busy, Conflict, InvalidInput, Missing
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.graphstore import catalog, delta_transfer, ledger, mirrors, queue
from scenekb.ingest import writer
from scenekb.ingest.commands.objects import ImportObjects
from scenekb.migrations.runner import migrate_neo4j, migrate_postgres
from scenekb.scene.graph import Edge, Vector
from scenekb.scene.objects import SceneObject
from tests.inventory import thing

pytestmark = pytest.mark.slow


class Writing:
    def __init__(self, store, name):
        self.store, self.name = store, name
        store.create_map(name, "model")
        self.row, self._opened = store.reader(name).row, store.postgres.own_connection()
        self.connection = self._opened.__enter__()
        self.state = ledger.load(self.connection, self.row)

    def commit(self):
        with self.connection.transaction():
            ledger.commit(self.connection, self.row.id, self.state.take_delta(), "model")
        return self.store.reader(self.name)

    def chain(self, count):
        for number in range(count):
            self.state.graph.put_node("Place", f"p{number}", {"position": [number, 0.5, 0.0], "name": "`'\"图"})
            if number:
                self.state.graph.put_edge(Edge(f"p{number - 1}", "CONNECTS", f"p{number}"), {"length_m": 1.0})
        return self.commit()


@pytest.fixture
def writing(store):
    return Writing(store, f"it's `{uuid.uuid4().hex[:6]}` 图")


def place_ids(reader):
    return [row["id"] for row in reader.cypher("MATCH (p:Place {map: $map}) RETURN p.id AS id ORDER BY id")]


def test_neo4j_follows_additions_and_removals(store, writing):
    [row] = writing.chain(3).cypher("MATCH (p:Place {map: $map, id: 'p2'}) RETURN p.position.x AS x, p.name AS name")
    assert row == {"x": 2.0, "name": "`'\"图"}
    writing.state.graph.drop_edge(Edge("p0", "CONNECTS", "p1"))
    writing.state.graph.drop_node("p2")
    writing.state.graph.put_node("Place", "p0", {"clearance_m": 1.5})
    reader = writing.commit()
    assert (reader.revision, place_ids(reader)) == (2, ["p0", "p1"])
    assert reader.cypher("MATCH (:Place {map: $map})-[e]-() RETURN e") == []
    assert store.audit(writing.name) == (2, [])


def test_a_reader_that_waits_for_neo4j_does_not_block_the_one_that_holds_it(store, writing):
    first = writing.chain(2)
    with ThreadPoolExecutor(2) as pool, store.projector.in_step(writing.name) as connection:
        held = first.within(connection)
        waiting = pool.submit(place_ids, writing.chain(3))
        assert not wait([waiting], 0.3).done
        assert pool.submit(place_ids, held).result(20) == ["p0", "p1"]
    assert waiting.result() == ["p0", "p1", "p2"]


@pytest.mark.parametrize("changes", [1, 9])
def test_an_answer_is_of_one_revision_however_often_the_map_changes(store, writing, changes):
    counts = iter(range(3, 3 + changes))

    def answer(reader):
        first = place_ids(reader)
        if count := next(counts, None):
            pool.submit(place_ids, writing.chain(count))
        return reader.revision + 1, len(first), len(place_ids(reader)), len(reader.nodes("Place"))

    with ThreadPoolExecutor() as pool:
        assert len({*writing.chain(2).of_one_revision(answer)}) == 1


def test_an_empty_delta_makes_no_revision(writing):
    assert writing.chain(2).revision == writing.chain(2).revision == 1


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(delta_transfer, "ROWS_PER_TRANSACTION", 4)
    monkeypatch.setattr(delta_transfer, "_NODES_PER_PIECE", 4)


@pytest.mark.parametrize("earlier", [0, 3])
def test_a_projection_cut_short_is_finished_by_the_next(store, writing, monkeypatch, small_pieces, earlier):
    place_ids(writing.chain(earlier))
    reader, commit, left = writing.chain(20), delta_transfer.DeltaTransfer.commit, iter(range(7))

    def cut_short(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        commit(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(delta_transfer.DeltaTransfer, "commit", cut_short)
        store.projector.project(writing.name)
    assert len(place_ids(reader)) == 20
    assert store.audit(writing.name)[1] == []


def test_a_large_delta_mixes_new_old_and_removed_rows(store, writing, small_pieces):
    place_ids(writing.chain(8))
    graph, odd = writing.state.graph, {"attr_`}) DELETE n //": 1, "last_seen": "2027-01-31T14:00:00.250+00:00"}
    graph.drop_node("p1")
    graph.drop_edge(Edge("p4", "CONNECTS", "p5"))
    graph.put_edge(Edge("p6", "CONNECTS", "p7"), {"length_m": 2.0})
    graph.put_node("Place", "p3", odd)
    for number in range(2, 8):
        graph.put_node("Room", f"r{number}", odd if number % 2 else {"position": [0.0, 1.0, 2.0]})
        graph.put_edge(Edge(f"r{number}", "CONTAINS", f"p{number}"))
        graph.put_edge(Edge("r2", "CONNECTS", f"r{number}"), {"width_m": 1.0})
    writing.commit()
    graph.drop_edge(Edge("r3", "CONTAINS", "p3"))
    assert writing.commit().cypher("MATCH (r:Room {map: $map, id: 'r3'}) RETURN r.last_seen.hour AS h") == [{"h": 14}]
    assert store.audit(writing.name) == (3, [])


@pytest.mark.parametrize("is_committed", [True, False])
def test_what_is_written_ahead_is_never_read_and_ends_as_the_record(store, writing, small_pieces, is_committed):
    place_ids(before := writing.chain(3))
    graph, count = writing.state.graph, "MATCH (p:Place {map: $map}) RETURN count(p)"
    for number in range(3, 12):
        graph.put_node("Place", f"p{number}", {"name": "early"})
    with ThreadPoolExecutor(1) as pool:
        with store.projector.ahead(writing.row, graph) as ahead:
            deadline = time.monotonic() + 60
            while store.driver.execute_query(count, map=writing.name).records[0][0] < 12:
                assert time.monotonic() < deadline
                time.sleep(0.05)
            meanwhile = pool.submit(place_ids, store.reader_of(before.row))
            graph.put_node("Place", "p5", {"name": "late"})
            graph.drop_node("p6")
            graph.put_node("Room", "r", {})
            for number in (4, 5):
                graph.put_edge(Edge("r", "CONTAINS", f"p{number}"))
            ahead.derived()
            if is_committed:
                ahead.committed(writing.commit().revision)
        assert len(meanwhile.result()) == (11 if is_committed else 3)
    assert store.audit(writing.name) == (1 + is_committed, [])


def test_only_an_import_that_is_most_of_the_map_is_written_ahead(store, models, monkeypatch):
    store.create_map(name := uuid.uuid4().hex, models.embedder_name)
    row, ahead, sizes = store.reader(name).row, store.projector.ahead, []
    monkeypatch.setattr(writer, "_AHEAD_NODES", 5)
    monkeypatch.setattr(
        store.projector, "ahead", lambda row, graph: sizes.append(len(graph.nodes)) or ahead(row, graph)
    )
    with store.postgres.own_connection() as connection:
        own = writer.MapWriter(connection, row, models, store.projector)
        for xs in (range(20), range(20, 30)):
            own.request(ImportObjects(objects=[thing(f"c{x}", "chair", (x, 0, 0), (x + 0.8, 1, 1)) for x in xs]))
            assert own.step() and store.audit(name)[1] == []
    assert sizes == [20] and store.reader(name).counts()["Object"] == 30


def test_the_copy_in_memory_finds_what_pgvector_finds_as_the_map_changes(store, writing, monkeypatch):
    monkeypatch.setattr(mirrors, "LEAST_MIRRORED", 100)
    random = np.random.default_rng(0)

    def put(numbers, model="model"):
        for number in numbers:
            values = 1 + random.standard_normal(768)
            writing.state.put_vector(
                "piece", f"s{number}", Vector(model, values / np.linalg.norm(values), number % 3 / 50)
            )

    def agree(reader):
        query = 1 + random.standard_normal(768)
        query /= np.linalg.norm(query)
        with reader.snapshot() as exact:
            for options in (
                {"limit": 10},
                {"limit": 10, "by_margin": False},
                {"limit": 2, "ids": ["s1", "s7", "s700", "x"]},
            ):
                assert reader.nearest("piece", query, "model", **options) == exact.nearest(
                    "piece", query, "model", **options
                )
            cosines = {hit.id: hit.similarity for hit in exact.nearest("piece", query, "model")}
        assert {hit.id: hit.similarity for hit in reader.nearest("piece", query, "model")} == pytest.approx(
            cosines, abs=1e-3
        )
        assert len(store.mirrors.current(reader.row, "piece").vectors) == len(cosines)

    put(range(1000))
    (reader := writing.commit()).prepare_search("piece")
    deadline = time.monotonic() + 60
    while not store.mirrors.current(reader.row, "piece") and time.monotonic() < deadline:
        time.sleep(0.05)
    agree(reader)
    put(range(900, 1100))
    for number in range(600):
        writing.state.put_vector("piece", f"s{number}", None)
    writing.commit()
    put(range(5))
    agree(writing.commit())
    put(range(5), "another model")
    with pytest.raises(Conflict):
        writing.commit().nearest("piece", np.ones(768), "model", 1)


def test_the_stores_of_the_last_release_are_brought_up_to_date(store, writing):
    box = Box((0.0, 0.0, 0.0), (1.0, 2.0, 3.0))
    writing.state.put_object(SceneObject("o1", "图", box, Prism.of_box(box), "imported", 0.5))
    writing.state.put_record("floors", "heights", {})
    reader = writing.commit()
    reader.cypher("RETURN 1")
    old = "MATCH (p:Projection {name: $map}), (o:Object {map: $map}) REMOVE p.format SET o.box_max = [1.0, 2.0, 3.0]"
    store.driver.execute_query(old, map=writing.name)
    assert store.reader(writing.name).cypher("MATCH (o:Object {map: $map}) RETURN o.box_max.z AS z") == [{"z": 3}]

    with writing.connection.transaction(force_rollback=True):
        undo = "ALTER TABLE nodes DROP label, DROP confidence, DROP outline; DROP TABLE vector_changes"
        writing.connection.execute(f"{undo}; DELETE FROM schema_versions WHERE version > 4")
        migrate_postgres(writing.connection)
        upgraded = reader.within(writing.connection)
        ids, labels, boxes, confidences, imported = upgraded.object_columns()
        assert (ids, labels, confidences, imported) == (upgraded.labelled(["图"]), ["图"], 0.5, True)
        assert np.array_equal(boxes, [box])
        assert queue.next_entry(writing.connection, writing.row.id, 0)[1:3] == ("Settle", b"{}")


@pytest.mark.parametrize(
    "harm",
    [
        "MATCH (n) WHERE n.map = $map OR n.name = $map DETACH DELETE n",
        "MATCH (p:Projection {name: $map}) SET p.revision = 9 CREATE (:Place {map: $map, id: 'from the future'})",
    ],
    ids=["empty", "ahead"],
)
def test_neo4j_is_rebuilt_unasked(store, writing, harm):
    place_ids(writing.chain(2))
    store.driver.execute_query(harm, map=writing.name)
    assert place_ids(store.reader(writing.name)) == ["p0", "p1"]


def test_the_audit_finds_what_a_rebuild_repairs(store, writing):
    place_ids(writing.chain(3))
    harm = (
        "MATCH (a:Place {map: $map, id: 'p0'})-[e]->(b) DELETE e SET b.name = 'x' CREATE (:Room {map: $map, id: 'r'})"
    )
    store.driver.execute_query(harm, map=writing.name)
    assert len(store.audit(writing.name)[1]) == 3
    store.projector.project(writing.name, rebuild=True)
    assert store.audit(writing.name)[1] == []


def test_deleting_leaves_nothing_in_either_store(store, writing):
    writing.state.put_crop("p0", b"jpeg")
    writing.state.put_vector("object", "p0", Vector("model", np.ones(4) / 2))
    place_ids(writing.chain(2))
    with store.postgres.connection() as connection:
        queue.add_frame(connection, writing.row.id, "d", "0", b"frame")
    store.delete_map(writing.name)
    for table in ("keyframes", "queue", "records", "nodes", "edges", "vectors", "crops"):
        assert store.postgres.rows(f"SELECT 1 FROM {table} WHERE map_id = %s", writing.row.id) == []
    left = store.driver.execute_query("MATCH (n) WHERE n.map = $map OR n.name = $map RETURN n", map=writing.name)
    assert left.records == []
    with pytest.raises(Missing):
        writing.chain(3)


def test_nearest_keeps_to_one_map_and_one_model(store, writing):
    other = Writing(store, f"{writing.name} too")
    other.state.put_vector("object", "theirs", Vector("model", np.array([1.0, 0])))
    other.commit()
    writing.state.put_vector("object", "far", Vector("model", np.array([0.0, 1])))
    writing.state.put_vector("object", "near", Vector("model", np.array([0.8, 0.6]), 0.25))
    reader = writing.commit()
    assert reader.nearest("object", np.array([1.0, 0]), "model", 5) == [
        ("near", pytest.approx(0.8, abs=1e-3), 0.25),
        ("far", 0, 0),
    ]
    with pytest.raises(Conflict, match="embedded with model"):
        reader.nearest("object", np.array([1.0, 0, 0]), "another", 5)


def test_the_queue_takes_a_frame_once_and_pushes_back_when_full(store, writing, monkeypatch):
    monkeypatch.setattr(queue, "MAX_BACKLOG", 2)
    with store.postgres.connection() as connection:
        assert [queue.add_frame(connection, writing.row.id, "d", key, b"x") for key in "aaba"] == [1, 0, 1, 0]
        with pytest.raises(Busy):
            queue.add_frame(connection, writing.row.id, "d", "c", b"x")
    assert store.reader(writing.name).keyframe_ids() == [1, 2]


def test_a_map_has_one_writer_until_its_connection_ends(store, writing):
    with store.postgres.own_connection() as second:
        with store.postgres.own_connection() as first:
            assert ledger.try_lock(first, writing.row)
            assert not ledger.try_lock(second, writing.row)
        second.execute("SET lock_timeout = '5s'")
        second.execute("SELECT pg_advisory_lock(%s::bigint)", [writing.row.id])


def test_a_commit_under_way_keeps_no_one_from_the_queue(store, writing, monkeypatch):
    def queue_meanwhile(*_):
        with store.postgres.own_connection() as other:
            other.execute("SET lock_timeout = '2s'")
            queue.add_frame(other, writing.row.id, "d", "0", b"frame")

    monkeypatch.setattr(ledger, "_write", queue_meanwhile)
    assert writing.chain(2).backlog() == 1


def test_released_side_maps_are_told_from_maps_with_such_names(endpoints):
    long = "図" * 150
    hashed = f"{long[:100]}~{hashlib.sha256(f'{long}~{long}'.encode()).hexdigest()[:16]}"
    maps = {"site~orphan": ["orphan"], "site": ["a"], "site~b": ["b"], "site~private": ["c"], long: [], hashed: [long]}
    scripts = sorted(resources.files("scenekb.migrations").joinpath("postgres").iterdir(), key=lambda file: file.name)
    with psycopg.connect(endpoints.postgres_url) as connection:
        connection.execute("CREATE SCHEMA released; SET LOCAL search_path = released, public")
        connection.execute("CREATE TABLE schema_versions AS SELECT 3 AS version")
        for script in scripts[:3]:
            connection.execute(script.read_bytes())
        for name, deployments in maps.items():
            statement = "INSERT INTO maps (name, model, created_at) VALUES (%s, '', clock_timestamp()) RETURNING id"
            [(map_id,)] = connection.execute(statement, [name])
            for deployment in deployments:
                connection.execute("INSERT INTO records VALUES (%s, 'deployment', %s, '')", [map_id, deployment])
        migrate_postgres(connection)
        sides = {row.name: row.side_of for row in catalog.list_maps(connection) if row.side_of}
        connection.rollback()
    assert sides == {"site~b": "site", hashed: long}


def test_stores_newer_than_the_code_are_refused(store, endpoints):
    with psycopg.connect(endpoints.postgres_url) as connection:
        connection.execute("INSERT INTO schema_versions VALUES (999)")
        with pytest.raises(Conflict, match="Upgrade scenekb"):
            migrate_postgres(connection)
        connection.rollback()
    store.driver.execute_query("CREATE (:Schema {version: 999})")
    try:
        with pytest.raises(Conflict, match="Upgrade scenekb"):
            migrate_neo4j(store.driver)
    finally:
        store.driver.execute_query("MATCH (s:Schema {version: 999}) DELETE s")


def test_a_backup_holds_frames_that_are_still_waiting(store, writing):
    writing.chain(2)
    with store.postgres.connection() as connection:
        queue.add_frame(connection, writing.row.id, "d", "0", b"\x00frame\\")
        store.backup(writing.name, file := io.BytesIO())
        store.restore(name := f"{writing.name} again", file)
        restored = store.reader(name)
        assert (restored.backlog(), place_ids(restored)) == (1, ["p0", "p1"])
        assert queue.stored_frame(connection, restored.row.id, 1).body == b"\x00frame\\"
    with pytest.raises(Conflict, match="exists"):
        store.restore(name, file)


def test_a_damaged_or_newer_backup_restores_nothing(store, writing):
    writing.chain(50)
    store.backup(writing.name, file := io.BytesIO())
    whole, edges = file.getvalue(), zipfile.ZipFile(file).getinfo("edges")
    flipped = bytearray(whole)
    flipped[edges.header_offset + 80] ^= 1
    for damaged in (whole[: len(whole) // 2], bytes(flipped), b"{}"):
        with pytest.raises(InvalidInput, match="not a whole scenekb backup"):
            store.restore("damaged", io.BytesIO(damaged))
    with zipfile.ZipFile(newer := io.BytesIO(), "w") as archive:
        archive.writestr("manifest.json", '{"scenekb_backup": 99}')
    with pytest.raises(Conflict, match="Upgrade scenekb"):
        store.restore("damaged", newer)
    assert "damaged" not in [row.name for row in store.maps()]
