"""The cache of installed programs, which every home on the machine shares."""

import hashlib
import logging
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from scenekb.errors import Unavailable
from scenekb.services.files import locked, make_folder
from scenekb.services.logs import last_lines

log = logging.getLogger(__name__)


def installed(cache: Path, name: str, recipe: Sequence[str], install: Callable[[Path], None]) -> Path:
    """The folder that `install` fills, once for each recipe.

    Conda programs cannot be moved, so they are installed in place, and a folder without its marker is done again.
    """
    programs = make_folder(cache / "programs", "SCENEKB_CACHE", 0o755)
    folder = programs / f"{name}-{hashlib.sha256(repr(list(recipe)).encode()).hexdigest()[:8]}"
    marker = folder / ".complete"
    if marker.exists():
        return folder
    with locked(programs / f"{name}.lock", lambda: log.info("Waiting for another process that installs %s", name)):
        if not marker.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            marker.touch()
    return folder


def run_step(command: Sequence[str | Path], failure: str, **options: Any) -> None:
    """Run a program to its end. If it fails, raise `failure` with the end of its output."""
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False, **options
    )
    if result.returncode:
        raise Unavailable(f"{failure}\n{last_lines(result.stdout)}")
