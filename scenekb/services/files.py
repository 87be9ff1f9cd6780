"""Owner-only files, and locks that the system drops when their holder dies."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scenekb.errors import Unavailable


def make_folder(folder: Path, setting: str, mode: int = 0o700) -> Path:
    """The folder as an absolute path, created if new. `setting` is the variable that would move it."""
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=mode, parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(f"Cannot create {folder}: {error.strerror}. Set {setting} to a writable folder.") from error
    if not os.access(folder, os.W_OK):
        raise Unavailable(f"Cannot write to {folder}. Set {setting} to a writable folder.")
    return folder


def write_private(path: Path, text: str) -> None:
    """Replace a file atomically with one that only its owner can read."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, encoding="utf-8", delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def kept_secret(path: Path) -> str:
    """The secret in this file, generated on first use."""
    if not path.exists():
        write_private(path, secrets.token_hex(24))
    return path.read_text(encoding="utf-8").strip()


@contextmanager
def locked(path: Path, when_held: Callable[[], None]) -> Iterator[None]:
    """Hold an exclusive lock. If another holds it, `when_held` is called: it raises to give up, or returns to wait."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            when_held()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
