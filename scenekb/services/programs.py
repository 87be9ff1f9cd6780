"""The cache of installed programs, which every home on the machine shares."""

import hashlib
import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scenekb.errors import Unavailable
from scenekb.services.files import locked, make_folder
from scenekb.services.logs import last_lines

log = logging.getLogger(__name__)


def create_cache(cache: Path) -> None:
    """Comes before anything else that would create the folder, perhaps closed to PostgreSQL's account."""
    if not cache.expanduser().exists():
        with _readable_by_all():
            make_folder(cache, "SCENEKB_CACHE", 0o755)


def installed(cache: Path, name: str, recipe: Sequence[str], install: Callable[[Path], None]) -> Path:
    """The folder that `install` fills, once for each recipe.

    Conda programs cannot be moved, so they are installed in place, and a folder without its marker is done again.
    """
    programs = cache / "programs"
    folder = programs / f"{name}-{hashlib.sha256(repr(list(recipe)).encode()).hexdigest()[:8]}"
    marker = folder / ".complete"
    if marker.exists():
        return folder
    with _readable_by_all():
        make_folder(programs, "SCENEKB_CACHE", 0o755)
        with locked(programs / f"{name}.lock", lambda: log.info("Waiting for another process that installs %s", name)):
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                install(folder)
                os.sync()  # after a power cut, the marker must not outlive the files
                marker.touch()
    return folder


@contextmanager
def _readable_by_all() -> Iterator[None]:
    """Root's PostgreSQL runs under another account, whatever root's umask is."""
    previous = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(previous)


def run_step(command: Sequence[str | Path], failure: str, **options: Any) -> None:
    """Run a program to its end. If it fails, raise the end of its output and then `failure`."""
    try:
        result = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", check=False, **options
        )
    except OSError as error:
        raise Unavailable(f"{error}\n{failure}") from error
    if result.returncode:
        raise Unavailable(f"{last_lines(result.stdout)}\n{failure}")
