"""What the routes share: the stores, the warm models and the worker."""

import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from typing import Any, Self

from scenekb.api.metrics import Metrics
from scenekb.errors import ScenekbError, Unavailable, error_from
from scenekb.graphstore import queue
from scenekb.graphstore.store import Store
from scenekb.ingest.command import Command
from scenekb.ingest.site import LAYERS
from scenekb.ingest.worker import Worker
from scenekb.perception.models import Models
from scenekb.planner.planner import Planner
from scenekb.queries import ask
from scenekb.services.databases import Endpoints
from scenekb.settings import Settings

_DISK_RESERVE_MB = 256  # for the frames that have been acknowledged, and for both databases' logs


def load_models(settings: Settings) -> Models:
    """All that is slow to load and needs no database."""
    models = Models(settings)
    models.warm()
    ask.warm(models)
    if settings.worker:
        for layer in LAYERS:
            layer.warm()
    return models


class Service:
    def __init__(self, settings: Settings, endpoints: Endpoints, token: str, models: Models) -> None:
        self.settings, self.token, self.models = settings, token, models
        self.store = Store(
            endpoints.postgres_url, endpoints.neo4j_uri, (endpoints.neo4j_user, endpoints.neo4j_password)
        )
        self.metrics = Metrics(self.store)
        self.worker = Worker(self.store, self.models, settings.maps_per_worker)
        self.planner = Planner(settings, self.store, self.models, self.run)

    def __enter__(self) -> Self:
        if self.settings.worker:
            self.worker.start()
            self.planner.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.planner.stop()
        if self.settings.worker:
            self.worker.stop()
        self.store.close()

    def status(self) -> dict[str, Any]:
        return {"version": version("scenekb"), "embedder": self.models.embedder_name, **self.store.health()}

    def full_disk(self) -> Unavailable | None:
        """Changes stop before the private PostgreSQL runs out of disk, since it would then stop answering too."""
        home = self.settings.home.expanduser()
        if self.settings.postgres_url or (free_mb := shutil.disk_usage(home).free >> 20) >= _DISK_RESERVE_MB:
            return None
        return Unavailable(
            f"The disk of SCENEKB_HOME is full: {free_mb} MB are free, and scenekb needs {_DISK_RESERVE_MB}. "
            "Nothing stored was harmed. Free some space, and try again."
        )

    def run(self, name: str, command: Command, create: bool = False) -> dict[str, Any]:
        """Returns when the change can be queried."""
        created = create and self.store.create_map(name, self.models.embedder_name)
        map_id = self.store.reader(name).row.id
        with self.store.postgres.connection() as connection:
            seq = queue.add_command(connection, map_id, type(command).__name__, command.model_dump_json().encode())
        self.worker.wake(name)
        try:
            result = self._result(map_id, seq)
        except ScenekbError:
            if created and (reader := self.store.reader(name)).revision == reader.backlog() == 0:
                self.store.delete_map(name)
            raise
        reader = self.store.reader(name)
        with suppress(Unavailable):
            self.store.projector.catch_up(reader.row)
        return result | {"revision": reader.revision}

    def _result(self, map_id: int, seq: int) -> dict[str, Any]:
        start = time.monotonic()
        while True:
            time.sleep(min(0.002 + (time.monotonic() - start) / 20, 0.1))
            with self.store.postgres.connection() as connection:
                outcome = queue.outcome(connection, map_id, seq)
            if outcome and "code" in outcome:
                raise error_from(outcome["code"], outcome["message"])
            if outcome:
                return dict(outcome["result"])
