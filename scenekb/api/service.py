"""What the routes share: the stores, the warm models and the worker."""

import asyncio
import shutil
import threading
from concurrent.futures import CancelledError, Future
from importlib.metadata import version
from typing import Any, Self

from anyio import CapacityLimiter, NoEventLoopError, from_thread, to_thread

from scenekb.api.changes import Changes
from scenekb.api.metrics import Metrics
from scenekb.api.regulars import Regulars
from scenekb.errors import Unavailable
from scenekb.graphstore.sign_ins import SignIns
from scenekb.graphstore.store import Store
from scenekb.graphstore.tokens import Grant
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
        self.sign_ins = SignIns(self.store.postgres, token)
        self.metrics = Metrics(self.store)
        self.worker = Worker(self.store, self.models, settings.maps_per_worker)
        self.probes = CapacityLimiter(4)  # threads for asking after its health, however busy it is
        self.decoders = CapacityLimiter(4)  # and for taking in frames, each of which is decoded whole
        self.changes = Changes(self.store, settings.change_wait_s)
        self.regulars = Regulars(self.store, self.models)
        self.planner = Planner(settings, self.store, self.models, self.run)

    def __enter__(self) -> Self:
        self.changes.start()
        self.regulars.start()
        threading.Thread(target=self.store.prepare_searches, daemon=True).start()
        if self.settings.worker:
            self.worker.start()
            self.planner.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.planner.stop()
        self.regulars.close()
        self.changes.close()
        if self.settings.worker:
            self.worker.stop()
        self.store.close()

    def status(self) -> dict[str, Any]:
        return {"version": version("scenekb"), "embedder": self.models.embedder_name, **self.store.health()}

    def may_look(self, grant: Grant) -> bool:
        """A closer look writes what it finds."""
        return grant.has_role("write") and not self.full_disk()

    def full_disk(self) -> Unavailable | None:
        """Changes stop before the private PostgreSQL runs out of disk, since it would then stop answering too."""
        home = self.settings.home.expanduser()
        if self.settings.postgres_url or (free_mb := shutil.disk_usage(home).free >> 20) >= _DISK_RESERVE_MB:
            return None
        return Unavailable(
            f"The disk of SCENEKB_HOME is full: {free_mb} MB are free, and scenekb needs {_DISK_RESERVE_MB}. "
            "Nothing stored was harmed. Free some space, and try again."
        )

    def submit(self, name: str, command: Command, create: bool = False) -> Future[dict[str, Any]]:
        created = create and self.store.create_map(name, self.models.embedder_name)
        future = self.changes.submit(self.store.reader(name).row, command, created)
        self.worker.wake(name)
        return future

    async def change(self, name: str, command: Command, create: bool = False) -> dict[str, Any]:
        """Returns when the change can be queried."""
        return await asyncio.wrap_future(await to_thread.run_sync(self.submit, name, command, create))

    def run(self, name: str, command: Command, create: bool = False) -> dict[str, Any]:
        """`change`, for work that is on a thread already, as the planner's is."""
        future = self.submit(name, command, create)
        try:
            return from_thread.run(_with_a_stand_in, future)
        except NoEventLoopError:  # the thread is no request's
            return future.result()
        except CancelledError:
            raise Unavailable("The request has been ended.") from None


async def _with_a_stand_in(future: Future[dict[str, Any]]) -> dict[str, Any]:
    """While one of the requests' threads waits, there may be one more of them."""
    threads = to_thread.current_default_thread_limiter()
    threads.total_tokens += 1
    try:
        return await asyncio.wrap_future(future)
    finally:
        threads.total_tokens -= 1
