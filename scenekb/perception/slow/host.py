"""The child process: holds one network at a time, and answers calls until its parent hangs up."""

import gc
import os
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from scenekb.errors import ScenekbError


def serve(connection: Connection, device: str) -> None:
    os.nice(10)
    # Spinning threads would take the cores that a low priority is meant to leave to ingest.
    os.environ |= {"OMP_WAIT_POLICY": "passive", "TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    from scenekb.perception.slow import networks

    loaded: dict[tuple[str, str], Any] = {}
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            kind, name, arguments = connection.recv()
            try:
                if (kind, name) not in loaded:
                    loaded.clear()
                    gc.collect()
                    loaded[kind, name] = getattr(networks, kind)(name, device)
                connection.send(loaded[kind, name](*arguments))
            except ScenekbError as error:
                connection.send(error)
