"""How a running service makes itself known to the other processes of its home."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scenekb.errors import Conflict, Unavailable
from scenekb.services.files import locked

_FILE = "service.json"


@dataclass(frozen=True)
class Address:
    url: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Presence:
    pid: int
    address: Address | None
    """None while the service starts or stops."""


class Beacon:
    """An owner-only file that stays locked while its writer lives.

    A file left by a killed service is unlocked, so its pid is never signalled and its port is never sent the token.
    """

    def __init__(self, home: Path, files: ExitStack) -> None:
        self._home = home
        self._files = files

    def publish(self, address: Address | None) -> None:
        file = self._files.enter_context(tempfile.NamedTemporaryFile("w", dir=self._home, delete=False))  # noqa: SIM115
        fcntl.flock(file, fcntl.LOCK_EX)
        json.dump({"pid": os.getpid(), "address": vars(address) if address else None}, file)
        file.flush()
        Path(file.name).replace(self._home / _FILE)


@contextmanager
def occupy(home: Path) -> Iterator[Beacon]:
    """Be the one service of this home."""

    def refuse() -> None:
        raise Conflict(f"A service already runs in {home}. Run `scenekb down`, or set SCENEKB_HOME to another folder.")

    with ExitStack() as files, locked(home / "service.lock", refuse):
        beacon = Beacon(home, files)
        beacon.publish(None)
        try:
            yield beacon
        finally:
            (home / _FILE).unlink(missing_ok=True)


def presence(home: Path) -> Presence | None:
    """The live service of this home, if it has one."""
    try:
        with (home.expanduser() / _FILE).open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                fields = json.load(file)
                return Presence(fields["pid"], Address(**fields["address"]) if fields["address"] else None)
            return None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError as error:
        raise Unavailable(
            f"{home} belongs to another user. Set SCENEKB_HOME to a folder of your own, "
            "or SCENEKB_URL and SCENEKB_TOKEN to reach that user's service."
        ) from error
