"""Gives each map with work a writer thread, and keeps Neo4j up to date. Any number of workers may share the stores."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from scenekb.errors import Busy, Conflict, Missing, Unavailable
from scenekb.graphstore import catalog, ledger, queue
from scenekb.graphstore.store import Store
from scenekb.ingest.command import Settle
from scenekb.ingest.writer import MapWriter
from scenekb.perception.models import Models

log = logging.getLogger(__name__)

_POLL_S = 0.5  # for work that another process queued
_KEEP_OPEN_S = 300.0
_SETTLE_LIVE_S = 1.0
_SILENT_LIVE_S = 10.0  # a robot that stands still sends a keyframe every 3 s
# A recording's sender asks for settling itself; settling in its pauses would make the map depend on machine speed.
_SETTLE_ABANDONED_S = 120.0
_AUDIT_S = 10.0
_STOP_S = 10.0  # work that takes longer is cut short, and done again after the next start
_NICENESS = 7  # on Linux, of one thread and those that it starts: queries go first when the cores are full


@contextmanager
def _surviving(what: str) -> Iterator[None]:
    try:
        yield
    except Missing:
        log.info("%s: the map was deleted", what)
    except (Unavailable, Conflict, Busy) as error:
        log.warning("%s: %s", what, error)
        time.sleep(_POLL_S)
    except Exception:
        log.exception("%s failed", what)
        time.sleep(_POLL_S)


class Worker:
    def __init__(self, store: Store, models: Models, most_maps: int) -> None:
        self._store, self._models, self._most_maps = store, models, most_maps
        self._stopping = threading.Event()
        self._dispatch_due, self._projection_due = threading.Event(), threading.Event()
        self._writers: dict[str, tuple[threading.Thread, threading.Event]] = {}
        self._crowded = False
        self._in_line: list[str] = []
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in (self._dispatch, self._project)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._projection_due.set()
        for name in ["", *self._writers]:
            self.wake(name)
        deadline = time.monotonic() + _STOP_S
        for thread in self._threads + [thread for thread, _ in list(self._writers.values())]:
            thread.join(timeout=max(0, deadline - time.monotonic()))

    def wake(self, name: str) -> None:
        writer = self._writers.get(name)
        (writer[1] if writer else self._dispatch_due).set()

    def _dispatch(self) -> None:
        while not self._stopping.is_set():
            self._dispatch_due.clear()
            with _surviving("Looking for work"):
                with self._store.postgres.connection() as connection:
                    waiting = [name for name in queue.waiting_maps(connection) if name not in self._writers]
                place = {name: number for number, name in enumerate(self._in_line)}
                room = self._most_maps - len(self._writers)
                self._crowded = len(waiting) > room
                # A map that has just had its turn goes to the back.
                waiting.sort(key=lambda name: place.get(name, len(place)))
                self._in_line = waiting[room:]
                for name in waiting[:room]:
                    due = threading.Event()
                    thread = threading.Thread(target=self._hold, args=(name, due), daemon=True)
                    self._writers[name] = thread, due
                    thread.start()
            self._dispatch_due.wait(_POLL_S)

    def _hold(self, name: str, due: threading.Event) -> None:
        os.nice(_NICENESS)
        with _surviving(f"Writing map {name!r}"), self._store.postgres.own_connection() as connection:
            map_row = catalog.find_map(connection, name)
            if ledger.try_lock(connection, map_row):
                writer = MapWriter(connection, catalog.find_map(connection, name), self._models, self._store.projector)
                self._write(writer, due)
            else:
                time.sleep(_POLL_S)
        del self._writers[name]
        self._dispatch_due.set()

    def _write(self, writer: MapWriter, due: threading.Event) -> None:
        opened = last_work = time.monotonic()
        while not self._stopping.is_set():
            due.clear()
            if writer.step():
                last_work = time.monotonic()
                if not writer.has_uncommitted_frames:
                    self._projection_due.set()
                    if self._crowded and last_work - opened > 10:
                        return
                continue
            idle_s = time.monotonic() - last_work
            if not writer.has_uncommitted_frames:
                if idle_s > (_SILENT_LIVE_S if writer.live else _SETTLE_ABANDONED_S) and (silent := writer.not_begun):
                    writer.request(Settle(ended=silent))
                    continue
                if self._crowded or idle_s > _KEEP_OPEN_S:
                    return
            elif idle_s > (_SETTLE_LIVE_S if writer.live else _SETTLE_ABANDONED_S):
                writer.request(Settle())
                continue
            writer.current_row()  # raises once the map is deleted
            due.wait(_POLL_S)

    def _project(self) -> None:
        projected: dict[str, int] = {}
        while not self._stopping.is_set():
            self._projection_due.clear()
            with _surviving("Updating Neo4j"):
                self._store.projector.forget_deleted()
                for map_row in self._store.maps():
                    if projected.get(map_row.uid) != map_row.revision:
                        with suppress(Missing):
                            self._store.projector.catch_up(map_row)
                        projected[map_row.uid] = map_row.revision
            if not self._projection_due.wait(_AUDIT_S):
                projected.clear()  # Neo4j may have been emptied behind our back
