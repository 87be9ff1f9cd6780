"""Keeps one database server running as a child process."""

import logging
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol, Self

import psutil

from scenekb.errors import Unavailable
from scenekb.services.logs import last_lines, open_log

_START_TIMEOUT_S = 600  # crash recovery on a busy machine
_STOP_TIMEOUT_S = 60
_MAX_RESTART_DELAY_S = 30.0
_STEADY_S = 10.0  # a server that cannot start has failed by then

log = logging.getLogger(__name__)


class Server(Protocol):
    title: str
    folder: Path
    stop_signal: signal.Signals
    cure: str

    def spawn(self, output: IO[bytes]) -> subprocess.Popen[bytes]:
        """Start the server, with `process_tag(folder)` in the command line of each of its processes."""

    def is_ready(self) -> bool: ...


def process_tag(folder: Path) -> str:
    """Names the processes that serve this folder. Unlike a recorded pid it cannot go stale, and a copy has its own."""
    status = folder.stat()
    return f"scenekb-{status.st_dev:x}-{status.st_ino:x}-db"


def processes_of(folder: Path) -> list[psutil.Process]:
    tag = process_tag(folder)
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name().startswith(("postgres", "java")) and tag in " ".join(process.cmdline()):
                found.append(process)
    return found


def end_processes(folder: Path, stop_signal: signal.Signals) -> None:
    """End whatever still serves this folder, be it our child or the orphan of a killed service."""
    for sent in (stop_signal, signal.SIGKILL):
        deadline = time.monotonic() + _STOP_TIMEOUT_S
        processes = {process.pid: process for process in processes_of(folder)}
        for process in processes.values():
            with suppress(psutil.NoSuchProcess):
                # A server stops its own children, in an order that matters.
                if sent == signal.SIGKILL or process.ppid() not in processes:
                    process.send_signal(sent)
        while processes and processes_of(folder) and time.monotonic() < deadline:
            time.sleep(0.05)


class Supervisor:
    """Starts the server on entry, starts it again whenever it dies, and stops it on exit."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._log_path = server.folder / "output.log"
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name=f"watch-{server.title}", daemon=True)

    def __enter__(self) -> Self:
        self._spawn()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._watcher.is_alive():
            self._watcher.join()
        self._process.send_signal(self._server.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_TIMEOUT_S)
        self._process.kill()
        self._process.communicate()
        end_processes(self._server.folder, signal.SIGKILL)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not self._server.is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                output = last_lines(self._log_path.read_text(errors="replace"))
                raise Unavailable(
                    f"{output}\n{self._server.title} did not start in {self._server.folder}. {self._server.cure}"
                )
            time.sleep(0.1)
        self._watcher.start()

    def _spawn(self) -> None:
        with open_log(self._log_path) as output:
            self._process = self._server.spawn(output)

    def _watch(self) -> None:
        delay_s = 0.0
        started = time.monotonic()
        while not self._closing.wait(0.2):
            if self._process.poll() is None:
                continue
            log.warning("%s ended with status %d; starting it again", self._server.title, self._process.returncode)
            crashing = time.monotonic() - started < _STEADY_S
            delay_s = min(2 * delay_s + 0.25, _MAX_RESTART_DELAY_S) if crashing else 0.0
            if not self._closing.wait(delay_s):
                started = time.monotonic()
                self._restart()

    def _restart(self) -> None:
        try:
            # PostgreSQL's busy backends outlive their parent, and hold its shared memory.
            end_processes(self._server.folder, signal.SIGKILL)
            self._spawn()
        except OSError as error:
            log.error("Could not start %s: %s", self._server.title, error)
