"""Convert a model once for all processes. A folder that exists is complete, and needs no network."""

import logging
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from scenekb.errors import Unavailable
from scenekb.perception.cpu.runtime import NO_TELEMETRY
from scenekb.perception.hub import model_folder

_log = logging.getLogger(__name__)

_FORMAT = 2  # raise it when a converter's output changes


def converted(cache: Path, name: str, converter: str) -> Path:
    """The folder that the module `convert_<converter>` makes from the model `name`."""
    target = cache / f"{name.replace('/', '--')}-int8-{_FORMAT}"
    if not target.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                _convert(name, converter, target)
    return target


def _convert(name: str, converter: str, target: Path) -> None:
    source, partial = model_folder(name), Path(f"{target}.partial")
    _log.info("Converting %s for this CPU (once)", name)
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    # In a process of its own, so that the memory for the float32 weights goes back to the system.
    command = [sys.executable, "-P", "-m", __name__, converter, str(source), str(partial)]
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


if __name__ == "__main__":
    import_module(f"{__package__}.convert_{sys.argv[1]}").convert(Path(sys.argv[2]), Path(sys.argv[3]))
