"""A service of the benchmark's own, in a temporary folder."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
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

    def cpu_s(self):
        """By program. PostgreSQL's includes the connections that have ended."""
        spent = Counter()
        for process in self.processes():
            with suppress(psutil.Error):
                times = process.cpu_times()
                spent[process.name()] += times.user + times.system + times.children_user + times.children_system
        return spent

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
def own_service(home=None, worker=True):
    with nullcontext(home) if home else tempfile.TemporaryDirectory() as folder:
        private = {"home": Path(folder), "url": None, "postgres_url": None, "neo4j_url": None, "worker": worker}
        settings = load_settings().model_copy(update=private)
        try:
            address = daemon.start(settings, say=lambda _: None)
            with Client(address.url, address.token) as client:
                yield Served(client, Path(folder))
        finally:
            daemon.stop(settings)


class Commands:
    def __init__(self, home, folder, map_name):
        self.folder = folder
        self._environment = os.environ | {"SCENEKB_HOME": str(home), "SCENEKB_MAP": map_name}

    def run(self, *words):
        """Returns what it printed."""
        command = [sys.executable, "-m", "scenekb", *map(str, words)]
        done = subprocess.run(command, input="", capture_output=True, text=True, env=self._environment, cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout


def milliseconds(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3
