"""Database failures as errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

import neo4j.exceptions
import psycopg

from scenekb.errors import Unavailable


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.DiskFull as error:
        raise Unavailable("PostgreSQL's disk is full. Nothing stored was harmed; free space and try again.") from error
    except psycopg.OperationalError as error:
        raise Unavailable("PostgreSQL cannot be reached. See `scenekb status`, and try again.") from error
    except neo4j.exceptions.AuthError as error:
        raise Unavailable("Neo4j refuses the user or the password. Check SCENEKB_NEO4J_URL.") from error
    except (neo4j.exceptions.DriverError, neo4j.exceptions.TransientError) as error:
        raise Unavailable(
            "Neo4j cannot answer, so the graph cannot be queried; ingest goes on. See `scenekb status`, and try again."
        ) from error
