"""Copies in memory of a map's vectors of one kind, once they are too many to scan in PostgreSQL.

A copy is loaded in the background, and pgvector answers until it is there. It then follows `vector_changes`.
"""

import logging
import threading
import time
from typing import NamedTuple

from scenekb.errors import Unavailable
from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.postgres import Connection, Postgres, rows
from scenekb.graphstore.quantized import QuantizedVectors

log = logging.getLogger(__name__)

LEAST_MIRRORED = 4000
LOGGED_REVISIONS = 10_000
_MOST_FOLLOWED = 20_000  # vectors; more than that would keep a query waiting
_MOST_BYTES = 4 * 2**30
_IDLE_S = 600.0  # a copy that has been unused for this long gives way to another
_BATCH = 4096
_SELECT = "SELECT key, baseline, halfvec_send(embedding), model FROM vectors WHERE map_id = %s AND kind = %s"


class Mirror(NamedTuple):
    model: str
    vectors: QuantizedVectors


class _Slot:
    def __init__(self, revision: int) -> None:
        self.lock, self.used_at = threading.Lock(), time.monotonic()
        self.revision, self.model = revision, ""
        self.vectors: QuantizedVectors | None = None

    def take(self, found: list[tuple[str, float, bytes, str]]) -> bool:
        """False if they do not fit."""
        assert self.vectors is not None
        if found:
            keys, baselines, embeddings, models = zip(*found, strict=True)
            if set(models) != {self.model} or not self.vectors.has_room_for(len(keys)):
                return False
            self.vectors.put(keys, baselines, embeddings)
        return True


class VectorMirrors:
    def __init__(self, postgres: Postgres) -> None:
        self._postgres = postgres
        self._slots: dict[tuple[int, str], _Slot] = {}
        self._ready: dict[tuple[int, str], _Slot] = {}
        self._loading = threading.Lock()  # one at a time, to leave the other cores to queries

    def current(self, map_row: MapRow, kind: str) -> Mirror | None:
        """At least as new as the row. None if there is none now."""
        if not (slot := self._ready.get(name := (map_row.id, kind))):
            return None
        with slot.lock:
            if slot.vectors is not None and slot.revision < map_row.revision and not self._follow(slot, map_row, kind):
                slot.vectors = None
                self._discard(name)
            slot.used_at = time.monotonic()
            return None if slot.vectors is None else Mirror(slot.model, slot.vectors)

    def request(self, map_row: MapRow, kind: str, count: int) -> None:
        """Starts loading one, if it is worth having and there is none."""
        slot = _Slot(map_row.revision)
        if count >= LEAST_MIRRORED and self._slots.setdefault((map_row.id, kind), slot) is slot:
            threading.Thread(target=self._load, args=(slot, map_row, kind, count), daemon=True).start()

    def forget(self, map_row: MapRow) -> None:
        for name in [name for name in self._slots.copy() if name[0] == map_row.id]:
            self._discard(name)

    def _discard(self, name: tuple[int, str]) -> None:
        self._ready.pop(name, None)
        self._slots.pop(name, None)

    def _follow(self, slot: _Slot, map_row: MapRow, kind: str) -> bool:
        assert slot.vectors is not None
        if map_row.revision - slot.revision >= LOGGED_REVISIONS:
            return False
        statement = """SELECT DISTINCT unnest(keys) FROM vector_changes
            WHERE map_id = %s AND revision > %s AND kind = %s LIMIT %s"""
        keys = [key for (key,) in self._postgres.rows(statement, map_row.id, slot.revision, kind, _MOST_FOLLOWED)]
        if len(keys) == _MOST_FOLLOWED:
            return False
        found = self._postgres.rows(f"{_SELECT} AND key = ANY(%b)", map_row.id, kind, keys) if keys else []
        slot.vectors.drop(set(keys).difference(row[0] for row in found))
        slot.revision = map_row.revision
        return slot.take(found)

    def _load(self, slot: _Slot, map_row: MapRow, kind: str, count: int) -> None:
        name = map_row.id, kind
        try:
            with self._loading, self._postgres.own_connection() as connection, connection.transaction():
                if self._fill(slot, connection, name, count) and self._slots.get(name) is slot:
                    self._ready[name] = slot
        except Unavailable as error:
            log.warning("Map %r: its vectors could not be loaded. %s", map_row.name, error)
        finally:
            if name not in self._ready:
                self._discard(name)

    def _fill(self, slot: _Slot, connection: Connection, name: tuple[int, str], count: int) -> bool:
        if not (sample := rows(connection, f"{_SELECT} LIMIT {_BATCH}", *name)):
            return False
        embeddings = [embedding for _, _, embedding, model in sample if model == sample[0][3]]
        if not self._make_room(count * len(embeddings[0]) // 2):
            return False
        slot.model, slot.vectors = sample[0][3], QuantizedVectors(embeddings, count)
        with connection.cursor("vectors", binary=True) as cursor:
            connection.execute("SET LOCAL enable_indexscan = off")  # in the order of the disk, not of the keys
            cursor.execute(_SELECT, name)
            if not all(map(slot.take, iter(lambda: cursor.fetchmany(_BATCH), []))):
                return False
        slot.vectors.search(slot.vectors.mean, 1, (), None, by_margin=True)  # compiles the scan
        return True

    def _make_room(self, wanted_bytes: int) -> bool:
        sizes = {name: each.vectors.size_bytes if each.vectors else 0 for name, each in self._ready.copy().items()}
        for name, slot in sorted(self._ready.copy().items(), key=lambda item: item[1].used_at):
            if wanted_bytes + sum(sizes.values()) > _MOST_BYTES and time.monotonic() - slot.used_at > _IDLE_S:
                self._discard(name)
                sizes.pop(name, None)
        return wanted_bytes + sum(sizes.values()) <= _MOST_BYTES
