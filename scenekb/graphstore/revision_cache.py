"""Values derived from maps, each kept until its map changes or it has gone unused the longest."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sized
from typing import Any, TypeVar

from scenekb.graphstore.catalog import MapRow

T = TypeVar("T")


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.revision = -1
        self.value: Any = None
        self.entries = 0


class RevisionCache:
    def __init__(self, most_values: int = 4096, most_entries: int = 2_000_000) -> None:
        """`most_entries` bounds the summed lengths of the values, since one phrase can match much of a large map."""
        self._slots: OrderedDict[tuple[str, Hashable], _Slot] = OrderedDict()
        self._most_values, self._most_entries, self._entries = most_values, most_entries, 0
        self._lock = threading.Lock()

    def get(self, map_row: MapRow, key: Hashable, renew: Callable[[T | None, int], T]) -> T:
        """`renew` is given the outdated value and its revision, if there is one."""
        with self._lock:
            slot = self._slots[map_row.uid, key] = self._slots.pop((map_row.uid, key), _Slot())
            while len(self._slots) > 1 and (len(self._slots) > self._most_values or self._entries > self._most_entries):
                self._entries -= self._slots.popitem(last=False)[1].entries
        with slot.lock:
            if slot.revision < map_row.revision:
                slot.value, slot.revision = renew(slot.value, slot.revision), map_row.revision
                self._weigh((map_row.uid, key), slot)
            return slot.value

    def forget(self, map_row: MapRow) -> None:
        with self._lock:
            for key in [key for key in self._slots if key[0] == map_row.uid]:
                self._entries -= self._slots.pop(key).entries

    def _weigh(self, key: tuple[str, Hashable], slot: _Slot) -> None:
        with self._lock:
            if self._slots.get(key) is slot and isinstance(slot.value, Sized):
                self._entries += len(slot.value) - slot.entries
                slot.entries = len(slot.value)
