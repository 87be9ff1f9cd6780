"""The service process: the databases, the models, the worker and the HTTP API of one home."""

import asyncio
import gc
import logging
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uvicorn

from scenekb.api.app import create_app
from scenekb.api.service import Service, load_models
from scenekb.errors import Unavailable
from scenekb.services.databases import open_databases
from scenekb.services.files import kept_secret, make_folder
from scenekb.services.ports import kept_port, listen, local_url
from scenekb.services.presence import Address, Beacon, occupy
from scenekb.services.programs import create_cache
from scenekb.settings import Settings

_REQUEST_GRACE_S = 5

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Those who wait for a change learn what became of it, and are not waited for."""
        await asyncio.to_thread(self._service.changes.close)
        await super().shutdown(sockets)


def serve(settings: Settings) -> None:
    """Run until the process is signalled."""
    home = make_folder(settings.home, "SCENEKB_HOME")
    with occupy(home) as beacon, _listener(settings, home) as listener, ThreadPoolExecutor(1) as loader:
        token = settings.token.get_secret_value() if settings.token else kept_secret(home / "token")
        create_cache(settings.cache)
        log.info("Loading the models")
        models = loader.submit(load_models, settings)
        with open_databases(settings) as endpoints, Service(settings, endpoints, token, models.result()) as service:
            _tune_interpreter()
            _answer_requests(service, listener, beacon)


def _tune_interpreter() -> None:
    # A request gives up the GIL at each call to a database, and by default then waits 5 ms for the worker each time.
    sys.setswitchinterval(0.0005)
    # A large map is millions of objects that hold no cycles, and each full pass over them stalls every request.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def _answer_requests(service: Service, listener: socket.socket, beacon: Beacon) -> None:
    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_REQUEST_GRACE_S,
    )
    address = Address(local_url(listener), service.token)
    # The socket already listens, so a request that comes before uvicorn accepts just waits.
    beacon.publish(address)
    log.info("Listening on %s", address.url)
    try:
        _Server(config, service).run([listener])
    finally:
        beacon.publish(None)


def _listener(settings: Settings, home: Path) -> socket.socket:
    port = settings.port or kept_port(home / "port")
    try:
        return listen(settings.host, port)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {settings.host} port {port}: {error.strerror}. Set SCENEKB_HOST or SCENEKB_PORT."
        ) from error
