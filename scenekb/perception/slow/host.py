"""The child process: holds one network at a time, and answers calls until its parent hangs up."""

import gc
import os
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from scenekb.errors import ScenekbError, Unavailable


def serve(connection: Connection, device: str) -> None:
    os.nice(10)
    # Spinning threads would take the cores that a low priority is meant to leave to ingest.
    os.environ |= {"OMP_WAIT_POLICY": "passive", "TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    loaded: dict[tuple[str, str], Any] = {}
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            kind, name, arguments = connection.recv()
            try:
                if (kind, name) not in loaded:
                    loaded.clear()
                    gc.collect()
                    loaded[kind, name] = getattr(import_module(f"{__package__}.networks"), kind)(name, device)
                answer = loaded[kind, name](*arguments)
            except ScenekbError as error:
                answer = error
            except Exception as error:  # dying of it would leave the parent to guess the cause
                traceback.print_exc()
                cause = str(error).strip().partition("\n")[0][:300]
                answer = Unavailable(f"{name} failed ({type(error).__name__}: {cause}). See the service's log.")
            connection.send(answer)
