"""Brings both stores to this version's schema. A file's place in name order is its version."""

from importlib import resources

import neo4j
import psycopg

from scenekb.errors import Conflict
from scenekb.migrations.backfills import BACKFILLS

_LOCK = 0x5CE4E_0000


def _pending(store: str, version: int) -> list[tuple[int, str]]:
    files = sorted(resources.files("scenekb.migrations").joinpath(store).iterdir(), key=lambda file: file.name)
    if version > len(files):
        raise Conflict(
            f"The {store} store has schema version {version}, but this scenekb knows only up to {len(files)}. "
            "Upgrade scenekb; the store was not changed."
        )
    return [(number, file.read_text("utf-8")) for number, file in enumerate(files, 1)][version:]


def migrate_postgres(connection: psycopg.Connection) -> None:
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s::bigint)", [-_LOCK])
        connection.execute("CREATE TABLE IF NOT EXISTS schema_versions (version integer PRIMARY KEY)")
        [(version,)] = connection.execute("SELECT coalesce(max(version), 0) FROM schema_versions")
        for number, script in _pending("postgres", version):
            connection.execute(script.encode())
            if number in BACKFILLS:
                BACKFILLS[number](connection)
            connection.execute("INSERT INTO schema_versions VALUES (%s)", [number])


def migrate_neo4j(driver: neo4j.Driver) -> None:
    """Neo4j cannot change schema and data in one transaction, so every statement must be safe to repeat."""
    with driver.session() as session:
        [version] = session.run("MATCH (s:Schema) RETURN coalesce(max(s.version), 0)").value()
        for number, script in _pending("neo4j", version):
            with session.begin_transaction() as transaction:
                for statement in filter(str.strip, script.split(";")):
                    transaction.run(statement)
            session.run("CALL db.awaitIndexes()").consume()
            session.run("MERGE (s:Schema) SET s.version = $number", number=number).consume()
