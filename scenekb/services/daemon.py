"""Find, start and stop the local service of a home. Every command imports this, so it stays light."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from pydantic import SecretStr

from scenekb.errors import Unavailable
from scenekb.services.files import locked, make_folder
from scenekb.services.logs import last_lines, open_log, parse_entry
from scenekb.services.presence import Address, presence
from scenekb.settings import Settings

LOG_FILE = "service.log"
_FAILURE = re.compile("^Error: ", re.MULTILINE)  # how `serve` begins a failure that it expected
_POLL_S = 0.05
_QUIET_S = 20
_STOP_TIMEOUT_S = 120


def address(settings: Settings) -> Address | None:
    """Where the local service listens, if it runs and is ready."""
    service = presence(settings.home)
    return service.address if service else None


def start(settings: Settings, say: Callable[[str], None]) -> Address:
    """Start the service in the background unless it runs, and pass on its progress until it is ready."""
    home = make_folder(settings.home, "SCENEKB_HOME")
    with (
        locked(home / "start.lock", lambda: say("Waiting for another command that is starting the service")),
        open_log(home / LOG_FILE) as output,
        (home / LOG_FILE).open(errors="replace") as log,
    ):
        progress = _Progress(log, say)
        child = None
        while not ((service := presence(home)) and service.address):
            if child and child.returncode is not None and not service:
                progress.relay()
                raise Unavailable(f"The service did not start (its log is {log.name}):\n{progress.last_words(child)}")
            if not child and not service:
                child = _spawn(settings, home, output)
            time.sleep(_POLL_S)
            progress.relay()
        return service.address


def stop(settings: Settings) -> bool:
    """Stop the service and its databases, and any that a killed service left. False if no service was running."""
    from scenekb.services.databases import end_orphans

    service = presence(settings.home)
    if service:
        _end(settings.home, service.pid)
    end_orphans(settings.home)
    return service is not None


def _end(home: Path, pid: int) -> None:
    for sent in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, sent)
        deadline = time.monotonic() + _STOP_TIMEOUT_S
        while time.monotonic() < deadline:
            service = presence(home)
            if not service or service.pid != pid:
                return
            time.sleep(_POLL_S)
    raise Unavailable(f"The service (process {pid}) does not end even when killed. Check the disk that holds {home}.")


def _spawn(settings: Settings, home: Path, output: IO[bytes]) -> subprocess.Popen[bytes]:
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "scenekb", "serve"],
        cwd=home,  # the caller's folder may be deleted while the service runs
        env=_environment(settings),
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    # Sets returncode, and leaves no zombie in a caller that outlives the service.
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def _environment(settings: Settings) -> dict[str, str]:
    """The caller's environment with these settings in it, and with paths that hold in another folder."""
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("SCENEKB_")}
    environment.setdefault("MALLOC_ARENA_MAX", "2")  # or each of its many threads keeps freed memory of its own
    for name, value in settings:
        if isinstance(value, Path) or (name in ("embedder", "detector") and value and Path(value).exists()):
            value = Path(value).expanduser().resolve()
        if value is not None:
            environment[f"SCENEKB_{name.upper()}"] = (
                value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            )
    return environment


class _Progress:
    """Follows the log from its present end."""

    def __init__(self, log: IO[str], say: Callable[[str], None]) -> None:
        log.seek(0, os.SEEK_END)
        self._log = log
        self._say = say
        self._raw_output = ""
        self._started = self._last_said = time.monotonic()

    def relay(self) -> None:
        for line in self._log.readlines():
            entry = parse_entry(line)
            if entry is None:
                self._raw_output += line
            elif entry["logger"].startswith("scenekb"):
                self._tell(entry["message"])
        if time.monotonic() - self._last_said > _QUIET_S:
            self._tell(f"  still working ({time.monotonic() - self._started:.0f} s)")

    def last_words(self, child: subprocess.Popen[bytes]) -> str:
        if child.returncode < 0:
            return f"It was ended by signal {-child.returncode}. The system sends 9 when memory runs out."
        return last_lines(_FAILURE.split(self._raw_output)[-1]) or "It was stopped."

    def _tell(self, message: str) -> None:
        self._say(message)
        self._last_said = time.monotonic()
