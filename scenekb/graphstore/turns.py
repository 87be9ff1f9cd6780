"""One thread at a time for each map, with a short line, so that one slow map cannot collect all of the threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from scenekb.errors import Busy

_ANYONE_WAITS_S = 1.0
_MOST_WAITING_LONGER = 6


class _Line:
    def __init__(self) -> None:
        self.turn, self.seats = threading.Lock(), threading.Semaphore(_MOST_WAITING_LONGER)


class Turns:
    def __init__(self) -> None:
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()
        self._lock = threading.Lock()

    @contextmanager
    def taken(self, name: str) -> Iterator[None]:
        with self._lock:
            line = self._lines.setdefault(name, _Line())
        if not line.turn.acquire(timeout=_ANYONE_WAITS_S):
            if not line.seats.acquire(blocking=False):
                raise Busy(f"Neo4j is taking in a large change to map {name!r}. Try again in a moment.")
            line.turn.acquire()
            line.seats.release()
        try:
            yield
        finally:
            line.turn.release()
