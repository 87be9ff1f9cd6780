"""Copies committed graph deltas to Neo4j. Any process may do it, any number of times."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

import neo4j

from scenekb.errors import ScenekbError
from scenekb.graphstore.ahead import Ahead
from scenekb.graphstore.catalog import MapRow, find_map
from scenekb.graphstore.delta_transfer import DeltaTransfer, Step
from scenekb.graphstore.failures import explained
from scenekb.graphstore.postgres import Connection, Postgres, rows, snapshot
from scenekb.graphstore.turns import Turns
from scenekb.migrations.runner import migrate_neo4j
from scenekb.scene.graph import NodeKind
from scenekb.scene.working_graph import WorkingGraph

log = logging.getLogger(__name__)

_MAPS_AT_ONCE = 8  # half of the pool
_FORMAT = 2  # of a map's nodes in Neo4j. A copy in another counts as none, and so is written afresh
_MARK = "MERGE (p:Projection {name: $map}) SET p.uid = $rows[0], p.revision = $rows[1], p.format = $rows[2]"


class Projector:
    def __init__(self, postgres: Postgres, driver: neo4j.Driver) -> None:
        self._postgres, self._driver = postgres, driver
        self._local_turns, self._at_once = Turns(), threading.Semaphore(_MAPS_AT_ONCE)

    def projected_revision(self, map_row: MapRow) -> int | None:
        """None if Neo4j holds nothing of this map."""
        with explained(), self._driver.session(database="neo4j") as session:
            statement = "MATCH (p:Projection {name: $map, uid: $uid, format: $format}) RETURN p.revision"
            return next(iter(session.run(statement, map=map_row.name, uid=map_row.uid, format=_FORMAT).value()), None)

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
            if rebuild or not done or done > map_row.revision:
                self._afresh(connection, map_row).run(_mark(map_row))
            elif done < map_row.revision:
                DeltaTransfer(connection, self._driver, map_row, done).run(_mark(map_row))
            yield connection

    @contextmanager
    def ahead(self, map_row: MapRow, graph: WorkingGraph) -> Iterator[Ahead]:
        """Makes a fresh copy from the writer's graph, on another core, while the block derives the rest and commits.

        No one reads the copy meanwhile. It gets its mark only if the block tells of its commit.
        """
        ahead = Ahead(graph)
        threading.Thread(target=self._project_ahead, args=(map_row, ahead), daemon=True).start()
        try:
            yield ahead
        finally:
            ahead.end()

    def _project_ahead(self, map_row: MapRow, ahead: Ahead) -> None:
        try:
            with self._turn(map_row.name) as connection:
                if not ahead.has_ended and find_map(connection, map_row.name).uid == map_row.uid:
                    transfer = self._afresh(connection, map_row)
                    if (revision := ahead.write(transfer)) is not None:
                        transfer.commit([_mark(map_row._replace(revision=revision))])
        except ScenekbError as error:  # the next projection starts afresh
            log.info("Map %r was not copied to Neo4j ahead of its commit. %s", map_row.name, error)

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
        with self._local_turns.taken(name), self._at_once, self._postgres.connection() as connection:
            rows(connection, "SELECT pg_advisory_lock(1, hashtext(%s))", name)
            try:
                yield connection
            finally:
                rows(connection, "SELECT pg_advisory_unlock(1, hashtext(%s))", name)

    def _afresh(self, connection: Connection, map_row: MapRow) -> DeltaTransfer:
        migrate_neo4j(self._driver)
        self._wipe(map_row.name)
        return DeltaTransfer(connection, self._driver, map_row, None)

    def _wipe(self, name: str) -> None:
        with self._driver.session(database="neo4j") as session:
            session.run("MATCH (p:Projection {name: $map}) DELETE p", map=name).consume()
            nodes = " UNION ALL ".join(f"MATCH (n:{kind} {{map: $map}}) RETURN n" for kind in get_args(NodeKind))
            some = f"CALL () {{ {nodes} }} WITH n LIMIT 100000"  # Neo4j may gather them all before it deletes any
            statement = f"{some} CALL (n) {{ DETACH DELETE n }} IN TRANSACTIONS OF 1000 ROWS"
            while session.run(statement, map=name).consume().counters.nodes_deleted:
                pass


def _mark(map_row: MapRow) -> Step:
    return Step(_MARK, [map_row.uid, map_row.revision, _FORMAT])
