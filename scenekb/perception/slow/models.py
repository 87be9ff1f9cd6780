"""Slow mode's models, as the service sees them. They cost no memory until used, and none again once idle."""

import multiprocessing
import signal
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import numpy as np

from scenekb.errors import ScenekbError, Unavailable
from scenekb.geometry.arrays import Floats, Image
from scenekb.perception.slow.host import serve

CAPTIONER = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


class SlowModels:
    def __init__(self, device: str, idle_s: float = 60.0) -> None:
        self._device, self._idle_s = device, idle_s
        self._lock = threading.Lock()
        self._child: tuple[BaseProcess, Connection] | None = None
        self._idling = threading.Timer(0, self._end_if_idle)

    def caption(self, image: Image, question: str, opening: str) -> str:
        return self._call("Captioner", CAPTIONER, image, question, opening)

    def ground(self, grounder: str, image: Image, phrases: Sequence[str]) -> Floats:
        return self._call("Grounder", grounder, image, phrases)

    def close(self) -> None:
        """A call under way fails."""
        child, self._child = self._child, None
        if child:
            child[0].kill()
            child[0].join()

    def _call(self, kind: str, name: str, image: Image, *prompt: Any) -> Any:
        with self._lock:
            self._idling.cancel()
            try:
                connection = self._connection()
                connection.send((kind, name, (np.ascontiguousarray(image), *prompt)))
                result = connection.recv()
            except (EOFError, ConnectionError) as error:
                ending = self._ending()
                self.close()
                raise Unavailable(f"The process that runs {name} {ending}. See the service's log.") from error
            self._idling = threading.Timer(self._idle_s, self._end_if_idle)
            self._idling.daemon = True
            self._idling.start()
        if isinstance(result, ScenekbError):
            raise result
        return result

    def _ending(self) -> str:
        if not (child := self._child):
            return "was stopped with the service"
        child[0].join(5)
        if child[0].exitcode == -signal.SIGKILL:
            return "was killed, which the system does when memory runs out"
        return f"ended with status {child[0].exitcode}"

    def _connection(self) -> Connection:
        if not (self._child and self._child[0].is_alive()):
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs, self._device), name="slow-mode", daemon=True)
            process.start()
            theirs.close()
            self._child = process, ours
        return self._child[1]

    def _end_if_idle(self) -> None:
        with self._lock:
            if threading.current_thread() is self._idling:
                self.close()
