"""Queues commands, and watches for their outcomes. One thread watches for all callers, so a caller needs none."""

import logging
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from scenekb.errors import Busy, Missing, ScenekbError, Unavailable, error_from
from scenekb.graphstore import queue
from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.store import Store
from scenekb.ingest.command import Command

log = logging.getLogger(__name__)

MAX_WAITING = 200  # for one map

_NOT_MADE = "The change was not made."


@dataclass(eq=False)
class _Wait:
    map: MapRow
    seq: int
    made_the_map: bool
    future: Future[dict[str, Any]] = field(default_factory=Future)
    head_seq: int | None = None
    moved_at: float = field(default_factory=time.monotonic)  # when the queue last did
    outcome: dict[str, Any] | ScenekbError | None = None


class Changes:
    def __init__(self, store: Store, patience_s: float) -> None:
        self._store, self._patience_s = store, patience_s
        self._waits: list[_Wait] = []
        self._concluding: set[int] = set()  # maps
        self._due, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._watch, name="changes", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Ends every wait."""
        self._closing.set()
        self._due.set()
        self._thread.join(timeout=5)

    def submit(self, map_row: MapRow, command: Command, made_the_map: bool) -> Future[dict[str, Any]]:
        """The result comes once the change can be queried. Cancelling withdraws a command that has not been begun."""
        if self._closing.is_set():
            raise Unavailable(f"The service is stopping. {_NOT_MADE}")
        if sum(wait.map.id == map_row.id for wait in self._waits.copy()) >= MAX_WAITING:
            raise Busy(f"{MAX_WAITING} changes are waiting for this map. Send this one again in a moment.")
        arguments = command.model_dump_json().encode()
        with self._store.postgres.connection() as connection:
            seq = queue.add_command(connection, map_row.id, type(command).__name__, arguments)
        self._waits.append(wait := _Wait(map_row, seq, made_the_map))
        self._due.set()
        return wait.future

    def _watch(self) -> None:
        while not self._closing.is_set():
            stirred_at = max((wait.moved_at for wait in self._waits.copy()), default=None)
            self._due.wait(stirred_at and min(0.002 + (time.monotonic() - stirred_at) / 20, 0.1))
            self._due.clear()
            try:
                self._poll()
            except Exception:
                log.exception("Watching the queues failed")
        self._poll()
        for wait in self._waits.copy():
            stands = Unavailable("The service is stopping. The change stands, and can be queried once it is back.")
            _answer(wait, wait.outcome if isinstance(wait.outcome, ScenekbError) else stands)

    def _poll(self) -> None:
        pending = [wait for wait in self._waits.copy() if wait.outcome is None]
        try:
            if pending:
                self._judge(pending)
        except Unavailable as error:
            for wait in pending:
                wait.outcome = wait.outcome or Unavailable(f"{error} The change may yet be made.")
        ended: dict[int, list[_Wait]] = {}
        concluding = self._concluding.copy()  # before the waits, or one could be concluded twice
        for wait in self._waits.copy():
            if wait.outcome is not None and wait.map.id not in concluding:
                ended.setdefault(wait.map.id, []).append(wait)
        for map_id, waits in ended.items():
            self._concluding.add(map_id)
            threading.Thread(target=self._conclude, args=(waits,), daemon=True).start()

    def _judge(self, waits: list[_Wait]) -> None:
        with self._store.postgres.connection() as connection:
            found = queue.progress(connection, [(wait.map.id, wait.seq) for wait in waits])
            for wait in waits:
                if (progress := found.get((wait.map.id, wait.seq))) is None:
                    wait.outcome = Missing("The map was deleted before the change was made.")
                elif outcome := progress.outcome:
                    wait.outcome = error_from(**outcome) if "code" in outcome else outcome
                elif reason := self._why_give_up(wait, progress):
                    wait.outcome = reason if queue.withdraw(connection, wait.map.id, wait.seq) else None

    def _why_give_up(self, wait: _Wait, progress: queue.Progress) -> ScenekbError | None:
        if progress.head_seq != wait.head_seq:
            wait.head_seq, wait.moved_at = progress.head_seq, time.monotonic()
        if self._closing.is_set() or wait.future.cancelled():
            return Unavailable(f"The service is stopping. {_NOT_MADE}")
        if time.monotonic() - wait.moved_at < self._patience_s:
            return None
        if progress.has_writer:
            return Busy(f"The map has been busy with earlier work for {self._patience_s:g} s. {_NOT_MADE} Try again.")
        return Unavailable(
            f"No worker has taken up the map for {self._patience_s:g} s. {_NOT_MADE} Start a service with "
            "SCENEKB_WORKER=true; if one runs, see its log, or raise its SCENEKB_MAPS_PER_WORKER."
        )

    def _conclude(self, waits: list[_Wait]) -> None:
        """Of one map. Neo4j may take a minute over a large import, which must not hold up other maps."""
        map_row = waits[0].map
        try:
            with suppress(Missing, Unavailable, Busy):
                map_row = (reader := self._store.reader(map_row.name)).row
                if any(isinstance(wait.outcome, dict) for wait in waits):
                    self._store.projector.catch_up(map_row)
                elif any(wait.made_the_map for wait in waits) and reader.revision == reader.backlog() == 0:
                    self._store.discard_map(waits[0].map)
        finally:
            for wait in waits:
                assert wait.outcome
                self._waits.remove(wait)
                _answer(wait, wait.outcome, map_row.revision)
            self._concluding.remove(waits[0].map.id)
            self._due.set()


def _answer(wait: _Wait, outcome: dict[str, Any] | ScenekbError, revision: int = 0) -> None:
    with suppress(InvalidStateError):  # the caller has left
        if isinstance(outcome, ScenekbError):
            wait.future.set_exception(outcome)
        else:
            wait.future.set_result(outcome["result"] | {"revision": revision})
