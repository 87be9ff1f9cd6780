"""Copies committed graph deltas to Neo4j. Any process may do it, any number of times."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

import neo4j

from scenekb.errors import InvalidInput
from scenekb.graphstore.catalog import MapRow, find_map
from scenekb.graphstore.failures import explained
from scenekb.graphstore.postgres import Connection, Postgres, rows, snapshot
from scenekb.migrations.runner import migrate_neo4j
from scenekb.scene.graph import EdgeType, NodeKind
from scenekb.scene.packing import unpack

# A delta up to this size appears in Neo4j at once. A larger one is cut up to fit Neo4j's heap, and readers wait for it.
_ROWS_PER_TRANSACTION = 5000

_NODES = "SELECT kind, id, properties FROM nodes WHERE map_id = %s AND revision > %s"
_EDGES = """SELECT a.kind, e.type, b.kind, e.source, e.target, e.properties FROM edges e,
    LATERAL (SELECT kind FROM nodes WHERE map_id = e.map_id AND id = e.source AND properties IS NOT NULL LIMIT 1) a,
    LATERAL (SELECT kind FROM nodes WHERE map_id = e.map_id AND id = e.target AND properties IS NOT NULL LIMIT 1) b
    WHERE e.map_id = %s AND e.revision > %s"""
_MARK = "MERGE (p:Projection {name: $map}) SET p.uid = $uid, p.revision = $revision"

Batch = tuple[str, list[Any]]


def _check_words(words: list[str], allowed: Any) -> None:
    """They are spliced into Cypher, and a restored file could hold anything."""
    if strange := set(words).difference(get_args(allowed)):
        raise InvalidInput(f"The map holds {strange.pop()[:40]!r}, which is no kind of node or edge. Delete the map.")


def _node_statement(kind: str, removed: bool) -> str:
    _check_words([kind], NodeKind)
    node = f"(n:{kind} {{map: $map, id: row[0]}})"
    if removed:
        return f"UNWIND $rows AS row MATCH {node} DETACH DELETE n"
    position = "point({x: given.position[0], y: given.position[1], z: given.position[2]})"
    return f"""UNWIND $rows AS row WITH row, row[1] AS given
        MERGE {node} SET n = given {{.*, map: $map, id: row[0], position: {position}}}"""


def _edge_statement(source_kind: str, edge_type: str, target_kind: str, removed: bool) -> str:
    _check_words([source_kind, target_kind], NodeKind)
    _check_words([edge_type], EdgeType)
    # Without the hints, statistics from a small graph give a plan that scans the map for every row.
    ends = f"""UNWIND $rows AS row
        MATCH (a:{source_kind} {{map: $map, id: row[0]}}) USING INDEX a:{source_kind}(map, id)
        MATCH (b:{target_kind} {{map: $map, id: row[1]}}) USING INDEX b:{target_kind}(map, id)"""
    edge = f"(a)-[e:{edge_type}]->(b)"
    return f"{ends} MATCH {edge} DELETE e" if removed else f"{ends} MERGE {edge} SET e = row[2]"


def _batches(connection: Connection, map_id: int, after_revision: int) -> Iterator[list[Batch]]:
    """Nodes come before the edges between them. An edge of a removed node goes with that node."""
    for query, width, statement in ((_NODES, 1, _node_statement), (_EDGES, 3, _edge_statement)):
        with connection.cursor("delta", binary=True) as cursor:
            cursor.execute(query, [map_id, after_revision])
            while chunk := cursor.fetchmany(_ROWS_PER_TRANSACTION):
                groups: defaultdict[Any, list[Any]] = defaultdict(list)
                for *row, body in chunk:
                    groups[*row[:width], body is None].append([*row[width:], body and unpack(body)])
                yield [(statement(*group), values) for group, values in groups.items()]


class Projector:
    def __init__(self, postgres: Postgres, driver: neo4j.Driver) -> None:
        self._postgres, self._driver = postgres, driver
        self._local_turns = [threading.Lock() for _ in range(8)]

    def projected_revision(self, map_row: MapRow) -> int | None:
        """None if Neo4j holds nothing of this map."""
        with explained(), self._driver.session(database="neo4j") as session:
            statement = "MATCH (p:Projection {name: $map, uid: $uid}) RETURN p.revision"
            return next(iter(session.run(statement, map=map_row.name, uid=map_row.uid).value()), None)

    def catch_up(self, map_row: MapRow) -> None:
        if self.projected_revision(map_row) != map_row.revision:
            self.project(map_row.name)

    def project(self, name: str, rebuild: bool = False) -> None:
        with self.in_step(name, rebuild):
            pass

    @contextmanager
    def in_step(self, name: str, rebuild: bool = False) -> Iterator[Connection]:
        """Brings Neo4j to a snapshot of PostgreSQL, and keeps it there while the block reads that snapshot."""
        with self._turn(name) as connection, snapshot(connection):
            map_row = find_map(connection, name)
            done = self.projected_revision(map_row)
            if rebuild or done is None or done > map_row.revision:
                migrate_neo4j(self._driver)
                self._wipe(name)
                done = -1
            if done < map_row.revision:
                self._apply(map_row, _batches(connection, map_row.id, done))
            yield connection

    def forget_deleted(self) -> None:
        for uid, name in self._postgres.rows("SELECT uid::text, name FROM deleted_maps"):
            with self._turn(name) as connection:
                # A new map of the same name clears the old nodes itself, when it is first projected.
                if not rows(connection, "SELECT 1 FROM maps WHERE name = %s", name):
                    self._wipe(name)
                rows(connection, "DELETE FROM deleted_maps WHERE uid = %s::uuid", uid)

    @contextmanager
    def _turn(self, name: str) -> Iterator[Connection]:
        # Readers that wait their turn do so here, where they hold none of the pool's connections.
        with self._local_turns[hash(name) % len(self._local_turns)], self._postgres.connection() as connection:
            rows(connection, "SELECT pg_advisory_lock(1, hashtext(%s))", name)
            try:
                yield connection
            finally:
                rows(connection, "SELECT pg_advisory_unlock(1, hashtext(%s))", name)

    def _apply(self, map_row: MapRow, batches: Iterator[list[Batch]]) -> None:
        with self._driver.session(database="neo4j") as session:
            transaction, held = session.begin_transaction(), 0
            for batch in batches:
                if held >= _ROWS_PER_TRANSACTION:
                    transaction.commit()
                    transaction, held = session.begin_transaction(), 0
                for statement, values in batch:
                    transaction.run(statement, map=map_row.name, rows=values)
                    held += len(values)
            transaction.run(_MARK, map=map_row.name, uid=map_row.uid, revision=map_row.revision)
            transaction.commit()

    def _wipe(self, name: str) -> None:
        with self._driver.session(database="neo4j") as session:
            session.run("MATCH (p:Projection {name: $map}) DELETE p", map=name).consume()
            nodes = " UNION ALL ".join(f"MATCH (n:{kind} {{map: $map}}) RETURN n" for kind in get_args(NodeKind))
            statement = f"CALL () {{ {nodes} }} WITH n LIMIT 2000 DETACH DELETE n"
            while session.run(statement, map=name).consume().counters.nodes_deleted:
                pass
