"""Stored plans. Their content is the planner's business."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scenekb.errors import Conflict, Missing
from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.postgres import Postgres, rows

MAX_ACTIVE = 64
MAX_KEPT = 1000


class Due(NamedTuple):
    map_name: str
    body: str
    expired: bool


class Plans:
    def __init__(self, postgres: Postgres) -> None:
        self._postgres = postgres

    def add(self, map_row: MapRow, plan_id: str, body: str, watch_s: float) -> None:
        with self._postgres.connection() as connection:
            [(active,)] = rows(connection, "SELECT count(*) FROM plans WHERE map_id = %s AND active", map_row.id)
            if active >= MAX_ACTIVE:
                raise Conflict(f"Map {map_row.name!r} has {MAX_ACTIVE} plans under way. Cancel one first.")
            statement = """INSERT INTO plans (id, map_id, watch_until, body)
                VALUES (%s, %s, now() + make_interval(secs => %s), %s)"""
            rows(connection, statement, plan_id, map_row.id, watch_s, body)
            statement = """DELETE FROM plans WHERE number IN (
                SELECT number FROM plans WHERE map_id = %s AND NOT active ORDER BY number DESC OFFSET %s)"""
            rows(connection, statement, map_row.id, MAX_KEPT)

    def body(self, map_row: MapRow, plan_id: str) -> str:
        for (body,) in self._postgres.rows("SELECT body FROM plans WHERE map_id = %s AND id = %s", map_row.id, plan_id):
            return str(body)
        raise Missing(f"Map {map_row.name!r} has no plan {plan_id!r}. `scenekb plans list` shows its plans.")

    def bodies(self, map_row: MapRow, limit: int) -> list[str]:
        """Those under way first, then the newest."""
        statement = "SELECT body FROM plans WHERE map_id = %s ORDER BY active DESC, number DESC LIMIT %s"
        return [body for (body,) in self._postgres.rows(statement, map_row.id, limit)]

    def due(self) -> list[str]:
        """The plans whose map has changed, or whose time is up."""
        statement = """SELECT plans.id FROM plans JOIN maps ON maps.id = map_id
            WHERE active AND (plans.revision < maps.revision OR watch_until <= now()) ORDER BY number"""
        return [plan_id for (plan_id,) in self._postgres.rows(statement)]

    @contextmanager
    def claimed(self, plan_id: str) -> Iterator[Due | None]:
        """None if the plan has ended, or another service is working on it. A claim ends with its process."""
        statement = """SELECT name, body, watch_until <= now() FROM plans JOIN maps ON maps.id = map_id
            WHERE plans.id = %s AND active"""
        with self._postgres.own_connection() as connection:
            [(locked,)] = rows(connection, "SELECT pg_try_advisory_lock(2, hashtext(%s))", plan_id)
            yield next((Due(*row) for row in rows(connection, statement, plan_id)), None) if locked else None

    def save(self, plan_id: str, body: str, active: bool, revision: int = -1) -> bool:
        """False if the plan has ended meanwhile. With no revision, the plan stays due."""
        statement = "UPDATE plans SET body = %s, active = %s, revision = %s WHERE id = %s AND active RETURNING id"
        return bool(self._postgres.rows(statement, body, active, revision, plan_id))

    def end(self, plan_id: str, ended: Callable[[str], str]) -> None:
        """Rewrites the latest body, unless the plan has ended already."""
        with self._postgres.connection() as connection, connection.transaction():
            for (body,) in rows(connection, "SELECT body FROM plans WHERE id = %s AND active FOR UPDATE", plan_id):
                rows(connection, "UPDATE plans SET body = %s, active = false WHERE id = %s", ended(body), plan_id)
