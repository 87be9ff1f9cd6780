"""TCP ports that stay the same across restarts of one home."""

import logging
import random
import socket
from pathlib import Path

from scenekb.errors import Unavailable
from scenekb.services.files import write_private

LOOPBACK = "127.0.0.1"
# Below the range that systems hand to outgoing connections, which could take a port while its server is down.
_CANDIDATES = range(20000, 32000)

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # Connections inherit this. asyncio sets it only on sockets of its own making, and without it replies wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def local_url(listener: socket.socket) -> str:
    """Where a process on this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def kept_port(path: Path) -> int:
    """The port recorded in this file. A new one is chosen on first use, and if another program has taken it."""
    if path.exists():
        port = int(path.read_text())
        if _is_free(port):
            return port
        log.warning("Another program now listens on port %d; recording a new port in %s", port, path)
    for port in random.SystemRandom().sample(_CANDIDATES, 100):
        if _is_free(port):
            write_private(path, str(port))
            return port
    raise Unavailable(f"Cannot listen on {LOOPBACK}. Check that the loopback interface is up.")


def _is_free(port: int) -> bool:
    try:
        listen(LOOPBACK, port).close()
    except OSError:
        return False
    return True
