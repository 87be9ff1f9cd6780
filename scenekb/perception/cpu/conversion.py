"""Convert a model once for all processes. A folder that exists is complete, and needs no network."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from scenekb.errors import Unavailable
from scenekb.perception.cpu.runtime import NO_TELEMETRY
from scenekb.perception.hub import model_folder

_log = logging.getLogger(__name__)

_FORMAT = 3  # raise it when the exported graphs change


def converted(cache: Path, name: str, family: str) -> Path:
    """The folder of graphs that `networks.<family>` makes of the model `name`."""
    target = cache / f"{name.replace('/', '--')}-int8-{_FORMAT}"
    if not target.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                _convert(name, family, target)
    return target


def _convert(name: str, family: str, target: Path) -> None:
    source, partial = model_folder(name), Path(f"{target}.partial")
    _log.info("Converting %s for this CPU (once)", name)
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    # In a process of its own, so that the service holds neither torch nor the float32 weights.
    command = [sys.executable, "-P", "-m", f"{__package__}.export", family, str(source), str(partial)]
    done = subprocess.run(command, env=os.environ | NO_TELEMETRY, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise Unavailable(
            f"Could not convert {name}: {cause}. Check the free memory and the space in {target.parent}; "
            f"if the download is damaged, delete {source}."
        )
    for path in partial.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
    partial.rename(target)
