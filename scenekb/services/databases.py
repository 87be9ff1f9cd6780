"""Where the two databases are: the servers that the settings name, or private ones that run while they are open."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scenekb.errors import Conflict, InvalidInput
from scenekb.services.files import locked, make_folder
from scenekb.services.neo4j import Neo4jServer
from scenekb.services.postgres import PostgresServer
from scenekb.services.supervisor import Supervisor, end_processes
from scenekb.settings import Settings

_STOP_SIGNALS = {"postgres": PostgresServer.stop_signal, "neo4j": Neo4jServer.stop_signal}
_BOLT_SCHEMES = {f"{scheme}{tls}" for scheme in ("bolt", "neo4j") for tls in ("", "+s", "+ssc")}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Endpoints:
    postgres_url: str = field(repr=False)
    neo4j_uri: str
    neo4j_user: str
    neo4j_password: str = field(repr=False)


@contextmanager
def open_databases(settings: Settings) -> Iterator[Endpoints]:
    """Install and start each database that has no URL in the settings, and keep it running until the block ends."""
    cache = settings.cache.expanduser().resolve()
    with ExitStack() as stack:
        supervisors = []
        if settings.neo4j_url:
            neo4j_login = _split_neo4j_url(settings.neo4j_url.get_secret_value())
        else:
            neo4j = Neo4jServer(stack.enter_context(_claimed(settings.home, "neo4j")), cache)
            supervisors.append(stack.enter_context(Supervisor(neo4j)))
            neo4j_login = (neo4j.uri, neo4j.user, neo4j.password)
        if settings.postgres_url:
            postgres_url = settings.postgres_url.get_secret_value()
        else:
            postgres = PostgresServer(stack.enter_context(_claimed(settings.home, "postgres")), cache)
            supervisors.append(stack.enter_context(Supervisor(postgres)))
            postgres_url = postgres.url
        if supervisors:
            log.info("Starting the databases")
        for supervisor in supervisors:
            supervisor.wait_until_ready()
        yield Endpoints(postgres_url, *neo4j_login)


def end_orphans(home: Path) -> None:
    """End the private servers that a killed service left running."""
    for name in _STOP_SIGNALS:
        if (home.expanduser() / name).is_dir():
            with suppress(Conflict), _claimed(home, name):
                pass


@contextmanager
def _claimed(home: Path, name: str) -> Iterator[Path]:
    """A private server's folder, for this process alone, with the orphans of a killed one ended."""
    folder = make_folder(make_folder(home, "SCENEKB_HOME") / name, "SCENEKB_HOME")

    def refuse() -> None:
        raise Conflict(f"Another process uses {folder}. Run `scenekb down`, or set SCENEKB_HOME to another folder.")

    with locked(folder / "lock", refuse):
        end_processes(folder, _STOP_SIGNALS[name])
        yield folder


def _split_neo4j_url(text: str) -> tuple[str, str, str]:
    with suppress(ValueError):
        url = urlsplit(text)
        if url.scheme in _BOLT_SCHEMES and url.hostname and url.password and url.port != 0:
            uri = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
            return uri, unquote(url.username or "neo4j"), unquote(url.password)
    raise InvalidInput(
        "SCENEKB_NEO4J_URL must look like bolt://USER:PASSWORD@HOST:7687, with any @ : / # or ? "
        "in the password percent-encoded."
    )
