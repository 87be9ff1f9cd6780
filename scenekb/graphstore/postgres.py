"""Connections to PostgreSQL. All are in autocommit; code that needs a transaction opens one."""

import selectors
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from pgvector.psycopg import register_vector
from psycopg_pool import ConnectionPool

from scenekb.errors import Unavailable
from scenekb.graphstore.failures import explained
from scenekb.migrations.runner import migrate_postgres

Connection = psycopg.Connection[Any]


def _configure(connection: Connection) -> None:
    register_vector(connection)
    # Statistics lag behind a map that has just been written, and every statement of ours has an index.
    connection.execute("SET enable_seqscan = off; SET jit = off")


class Postgres:
    def __init__(self, url: str) -> None:
        self._url = url
        try:
            with psycopg.connect(url, autocommit=True, connect_timeout=10) as connection:
                migrate_postgres(connection)
        except psycopg.ProgrammingError as error:
            # A malformed URL is quoted in the message, password and all.
            cause = error.diag.message_primary or "the URL is malformed"
            raise Unavailable(f"PostgreSQL cannot be used: {cause}. Check SCENEKB_POSTGRES_URL.") from None
        except psycopg.DatabaseError as error:
            cause = str(error).splitlines()[0]
            raise Unavailable(f"PostgreSQL, with pgvector 0.7 or later, cannot be used: {cause}") from None
        self._pool = ConnectionPool(
            url,
            kwargs={"autocommit": True},
            configure=_configure,
            check=self._check,
            min_size=2,
            max_size=16,
            timeout=10,
            reconnect_timeout=2,
            open=True,
        )

    def _check(self, connection: Connection) -> None:
        """An idle connection has something to read only if the server has ended it, so no round trip is needed."""
        with selectors.PollSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            if not selector.select(0):
                return
        # After a restart all are dead, and the pool would wait longer and longer between trying each.
        connection.close()
        self._pool.drain()
        raise psycopg.OperationalError("the server has ended the connection")

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with explained(), self._pool.connection() as connection:
            yield connection

    @contextmanager
    def own_connection(self) -> Iterator[Connection]:
        """For work that holds a lock or runs long, and so must not starve the pool."""
        with explained(), psycopg.connect(self._url, autocommit=True, connect_timeout=5) as connection:
            _configure(connection)
            yield connection

    def rows(self, statement: str, *parameters: Any) -> list[Any]:
        with self.connection() as connection:
            return rows(connection, statement, *parameters)

    def close(self) -> None:
        self._pool.close()


def rows(connection: Connection, statement: str, *parameters: Any) -> list[Any]:
    cursor = connection.execute(statement, parameters, binary=True)
    return cursor.fetchall() if cursor.description else []


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield
