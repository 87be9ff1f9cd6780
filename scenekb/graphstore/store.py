"""Both databases, opened and migrated."""

import threading
from contextlib import suppress
from typing import IO

import neo4j
import neo4j.exceptions

from scenekb.errors import Busy, Unavailable
from scenekb.graphstore import catalog, queue
from scenekb.graphstore.audit import differences
from scenekb.graphstore.backup import FORMAT, restore_backup, write_backup
from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.failures import explained
from scenekb.graphstore.mirrors import VectorMirrors
from scenekb.graphstore.postgres import Postgres
from scenekb.graphstore.projector import Projector
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.revision_cache import RevisionCache
from scenekb.graphstore.tokens import Tokens, end_tokens
from scenekb.migrations.runner import migrate_neo4j

_CLEARING_S = 2.0  # a deletion waits this long for Neo4j, which then goes on removing a large map's nodes


class Store:
    def __init__(self, postgres_url: str, neo4j_uri: str, neo4j_auth: tuple[str, str]) -> None:
        self.postgres = Postgres(postgres_url)
        self.driver = neo4j.GraphDatabase.driver(
            neo4j_uri,
            auth=neo4j_auth,
            telemetry_disabled=True,
            notifications_min_severity="OFF",
            connection_timeout=5,
            liveness_check_timeout=1,
        )
        self.projector = Projector(self.postgres, self.driver)
        self.tokens = Tokens(self.postgres)
        self._cache, self.mirrors = RevisionCache(), VectorMirrors(self.postgres)
        # If Neo4j is down, ingest can still start; the first projection into an empty Neo4j migrates it.
        with explained(), suppress(neo4j.exceptions.ServiceUnavailable):
            migrate_neo4j(self.driver)

    def close(self) -> None:
        self.driver.close()
        self.postgres.close()

    def maps(self) -> list[MapRow]:
        with self.postgres.connection() as connection:
            return catalog.list_maps(connection)

    def reader(self, name: str) -> MapReader:
        with self.postgres.connection() as connection:
            return self.reader_of(catalog.find_map(connection, name))

    def reader_of(self, map_row: MapRow) -> MapReader:
        return MapReader(map_row, self.postgres, self.driver, self.projector, self._cache, self.mirrors)

    def prepare_searches(self) -> None:
        """So that the first search of a large map after a start need not scan it."""
        with suppress(Unavailable):
            for reader in map(self.reader_of, self.maps()):
                reader.prepare_search("object")
                reader.prepare_search("segment")

    def create_map(self, name: str, model: str) -> bool:
        with self.postgres.connection() as connection:
            return catalog.create_map(connection, name, model)

    def side_maps(self, parent: MapRow) -> list[MapRow]:
        with self.postgres.connection() as connection:
            return catalog.side_maps(connection, parent)

    def side_map(self, parent: MapRow, deployment: str) -> MapRow | None:
        with self.postgres.connection() as connection:
            return catalog.side_map(connection, parent, deployment)

    def open_side_map(self, parent: MapRow, deployment: str) -> MapRow:
        with self.postgres.connection() as connection:
            return catalog.open_side_map(connection, parent, deployment)

    def delete_map(self, name: str) -> None:
        """With its side maps, and the tokens for them."""
        with self.postgres.connection() as connection, connection.transaction():
            deleted = catalog.delete_map(connection, catalog.find_map(connection, name))
            for map_row in deleted:
                end_tokens(connection, map_row.name)
        self._forget(deleted)

    def discard_map(self, map_row: MapRow) -> None:
        """For one that never held anything: its tokens still wait for a map of that name."""
        with self.postgres.connection() as connection:
            deleted = catalog.delete_map(connection, map_row)
        self._forget(deleted)

    def absorb(self, side: MapRow, into: MapRow, deployment: str) -> None:
        """Hands one map's keyframes to another, and deletes it."""
        with self.postgres.connection() as connection, connection.transaction():
            queue.move_frames(connection, side.id, into.id, deployment)
            deleted = catalog.delete_map(connection, side)
            end_tokens(connection, side.name)
        self._forget(deleted)

    def _forget(self, deleted: list[MapRow]) -> None:
        for map_row in deleted:
            self._cache.forget(map_row)
            self.mirrors.forget(map_row)
        (clearing := threading.Thread(target=self._clear_deleted, daemon=True)).start()
        clearing.join(_CLEARING_S)

    def _clear_deleted(self) -> None:
        # If Neo4j is down, or this process ends first, a worker removes the nodes later.
        with suppress(Unavailable, Busy):
            self.projector.forget_deleted()

    def backup(self, name: str, file: IO[bytes]) -> None:
        with self.postgres.own_connection() as connection:
            write_backup(connection, name, file)

    def restore(self, name: str, file: IO[bytes]) -> bool:
        """Whether an earlier version wrote the file."""
        with self.postgres.own_connection() as connection:
            is_older = restore_backup(connection, name, file) < FORMAT
        with suppress(Unavailable, Busy):
            self.projector.project(name)
        return is_older

    def audit(self, name: str) -> tuple[int, list[str]]:
        """The revision at which the stores were compared, and where they differ."""
        reader = self.reader(name)
        with self.projector.in_step(name) as connection:
            recorded = reader.within(connection)
            return recorded.revision, list(differences(recorded, self.driver))

    def health(self) -> dict[str, bool]:
        healthy = {"postgres": False, "neo4j": False}
        with suppress(Unavailable):
            healthy["postgres"] = bool(self.postgres.rows("SELECT 1"))
        with suppress(Unavailable), explained(), self.driver.session(database="neo4j") as session:
            healthy["neo4j"] = bool(session.run("RETURN 1").value())
        return healthy
