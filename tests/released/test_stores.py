"""The databases of 0.3.0, upgraded in place. They are filled from its backup, which has their rows as they were."""

import json
import uuid
import zipfile
from contextlib import closing
from importlib import resources
from pathlib import Path

import msgpack
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from scenekb.graphstore.store import Store
from scenekb.ingest.writer import MapWriter
from scenekb.scene.packing import unpack

pytestmark = pytest.mark.slow

SCHEMA_VERSION = 4
COLUMNS = {
    "keyframes": "id, deployment, key, received_ns, body, set_aside",
    "records": "kind, key, body",
    "nodes": "id, kind, properties, revision",
    "edges": "source, type, target, properties, revision",
    "vectors": "kind, key, model, baseline, embedding",
    "crops": "key, jpeg",
}


def fill_postgres(connection, name):
    scripts = sorted(resources.files("scenekb.migrations").joinpath("postgres").iterdir(), key=lambda file: file.name)
    connection.execute(f"CREATE TABLE schema_versions AS SELECT {SCHEMA_VERSION} AS version")
    for script in scripts[:SCHEMA_VERSION]:
        connection.execute(script.read_bytes())
    with zipfile.ZipFile(Path(__file__).with_name("0.3.0.zip")) as archive:
        manifest = json.loads(archive.read("manifest.json")) | {"name": name}
        insert = """INSERT INTO maps (name, model, revision, last_seq)
            VALUES (%(name)s, %(model)s, %(revision)s, %(last_seq)s) RETURNING id"""
        [(map_id,)] = connection.execute(insert, manifest)
        for table, columns in COLUMNS.items():
            with connection.cursor().copy(f"COPY {table} (map_id, {columns}) FROM STDIN") as copy:
                for row in msgpack.Unpacker(archive.open(table)):
                    copy.write_row([map_id, *row])


def fill_neo4j(connection, driver, name):
    """Times were text and corners were lists, and the copy is up to date by its mark."""
    [(uid, revision)] = connection.execute("SELECT uid::text, revision FROM maps")
    found = connection.execute("SELECT id, properties FROM nodes WHERE kind = 'Object' AND properties IS NOT NULL")
    objects = {key: unpack(body) | {"map": name, "id": key} for key, body in found}
    statement = """CREATE (:Projection {name: $name, uid: $uid, revision: $revision})
        FOREACH (one IN $objects | CREATE (o:Object) SET o = one)"""
    driver.execute_query(statement, name=name, uid=uid, revision=revision, objects=list(objects.values()))
    return objects


def test_the_databases_of_the_last_release_open_whole(store, endpoints, models):
    name = f"released_{uuid.uuid4().hex[:8]}"
    store.postgres.rows(f"CREATE DATABASE {name}")
    with psycopg.connect(url := make_conninfo(endpoints.postgres_url, dbname=name)) as connection:
        fill_postgres(connection, name)
        objects = fill_neo4j(connection, store.driver, name)
    seen = {key: node["last_seen"] for key, node in objects.items() if "last_seen" in node}

    with closing(Store(url, endpoints.neo4j_uri, (endpoints.neo4j_user, endpoints.neo4j_password))) as upgraded:
        reader = upgraded.reader(name)
        assert reader.object_columns().ids == sorted(objects)
        typed = """MATCH (o:Object {map: $map}) WHERE o.last_seen = datetime($seen[o.id]) AND o.box_max.z > o.box_min.z
            RETURN count(o) AS count"""
        assert reader.cypher(typed, seen=seen) == [{"count": len(seen)}] and len(seen) > 3

        with upgraded.postgres.own_connection() as connection:
            assert MapWriter(connection, reader.row, models).step()
        reader = upgraded.reader(name)
        assert reader.nodes("Object").keys() == objects.keys()
        history = """MATCH (e:Event {map: $map})-[:OF]->(o:Object), (d:Deployment {map: $map})
            WHERE e.time > d.last_frame RETURN e.kind AS kind, o.id AS id, d.id AS after"""
        assert reader.cypher(history) == [{"kind": "moved", "id": "drill", "after": "first"}]
        assert list(reader.vectors("segment")) == reader.record_keys("primitive") != []
        assert upgraded.audit(name)[1] == []
        upgraded.delete_map(name)
