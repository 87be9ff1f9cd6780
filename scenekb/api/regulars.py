"""Questions that keep being asked are answered again as soon as their map changes, before the next caller comes."""

import logging
import threading
import time
from collections import defaultdict
from typing import NamedTuple

from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.store import Store
from scenekb.perception.models import Models
from scenekb.queries.ask import ask

log = logging.getLogger(__name__)

_RECENT_S = 15.0
_MOST_NOTED = 256
_POLL_S = 0.05
_MOST_OF_A_CORE = 0.1


class _Asked(NamedTuple):
    at: float
    is_regular: bool


class Regulars:
    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self._asked: dict[tuple[str, str], _Asked] = {}  # by map and text, the latest last
        self._lock, self._due, self._closing = threading.Lock(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, name="regulars", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._due.set()
        self._thread.join(timeout=5)

    def note(self, map_name: str, text: str) -> None:
        with self._lock:
            now, before = time.monotonic(), self._asked.pop((map_name, text), None)
            self._asked[map_name, text] = asked = _Asked(now, before is not None and now - before.at < _RECENT_S)
            if len(self._asked) > _MOST_NOTED:
                del self._asked[next(iter(self._asked))]
        if asked.is_regular:
            self._due.set()

    def _follow(self) -> None:
        while self._due.wait() and not self._closing.is_set():
            self._due.clear()
            answered: dict[str, MapRow | None] = {}
            while (regulars := self._regulars()) and not self._closing.is_set():
                start_s = time.thread_time()
                answered = {name: self._answer(name, texts, answered.get(name)) for name, texts in regulars.items()}
                self._closing.wait(max(_POLL_S, (time.thread_time() - start_s) / _MOST_OF_A_CORE))

    def _regulars(self) -> dict[str, list[str]]:
        """By map."""
        regulars, since = defaultdict(list), time.monotonic() - _RECENT_S
        with self._lock:
            for (name, text), asked in self._asked.items():
                if asked.is_regular and asked.at > since:
                    regulars[name].append(text)
        return regulars

    def _answer(self, map_name: str, texts: list[str], answered: MapRow | None) -> MapRow | None:
        """`ask` remembers its answers for as long as the revision stands. A failure is left for the caller to meet."""
        try:
            if (reader := self._store.reader(map_name)).row != answered:
                answered = reader.row
                for text in texts:
                    ask(reader, self._models, text)
        except Exception:
            log.debug("Map %r: a question could not be answered ahead", map_name, exc_info=True)
        return answered
