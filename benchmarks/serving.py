"""A service of the benchmark's own, in a temporary folder."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from scenekb.client import Client
from scenekb.graphstore.store import Store
from scenekb.services import daemon
from scenekb.services.presence import presence
from scenekb.settings import load_settings


class Served(NamedTuple):
    client: Client
    home: Path

    def processes(self):
        service = psutil.Process(presence(self.home).pid)
        return [service, *service.children(recursive=True)]

    @contextmanager
    def store(self):
        """The service's own databases, for what the API has no way to write or to count."""

        def read(name):
            return (self.home / name).read_text().strip()

        postgres = f"postgresql://scenekb:{read('postgres/password')}@127.0.0.1:{read('postgres/port')}/postgres"
        opened = Store(postgres, f"bolt://127.0.0.1:{read('neo4j/port')}", ("neo4j", read("neo4j/password")))
        try:
            yield opened
        finally:
            opened.close()


@contextmanager
def own_service():
    with tempfile.TemporaryDirectory() as folder:
        private = {"home": Path(folder), "url": None, "postgres_url": None, "neo4j_url": None}
        settings = load_settings().model_copy(update=private)
        try:
            address = daemon.start(settings, say=lambda _: None)
            with Client(address.url, address.token) as client:
                yield Served(client, Path(folder))
        finally:
            daemon.stop(settings)


def milliseconds(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3
