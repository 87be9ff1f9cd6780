"""A map's records of one kind, each read from the store when it is first needed.

So opening a map, and the memory of its writer, do not grow with the surfaces and vectors that lie out of sight.
"""

from collections.abc import Callable, Collection, ItemsView, Iterable, Iterator, MutableMapping, ValuesView
from typing import Any, Protocol, TypeVar

from scenekb.errors import Missing

T = TypeVar("T")

_UNREAD: Any = object()
_MOST_HELD = 4096


class StoredRecords(Protocol):
    """As of the last commit."""

    def keys(self, kind: str) -> Iterable[str]: ...

    def bodies(self, kind: str, keys: Collection[str]) -> Iterable[tuple[str, bytes]]: ...


class Shelf(MutableMapping[str, T]):
    def __init__(self, stored: StoredRecords | None, kind: str, decode: Callable[[bytes], T]) -> None:
        self._stored, self._kind, self._decode = stored, kind, decode
        self._entries: dict[str, T] = dict.fromkeys(stored.keys(kind) if stored else (), _UNREAD)
        self._held: set[str] = set()

    def __getitem__(self, key: str) -> T:
        if self._entries[key] is _UNREAD:
            self.read([key])
        return self._entries[key]

    def __setitem__(self, key: str, value: T) -> None:
        self._entries[key] = value
        self._held.add(key)

    def __delitem__(self, key: str) -> None:
        del self._entries[key]
        self._held.discard(key)

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def items(self) -> ItemsView[str, T]:
        self.read(self._entries)
        return self._entries.items()

    def values(self) -> ValuesView[T]:
        self.read(self._entries)
        return self._entries.values()

    def read(self, keys: Iterable[str]) -> None:
        """Fetches these together, which is much quicker than one by one."""
        if self._stored and (unread := {key for key in keys if self._entries.get(key) is _UNREAD}):
            for key, body in self._stored.bodies(self._kind, unread):
                self[key] = self._decode(body)
            if not unread <= self._held:
                raise Missing("The map has been deleted.")

    def release(self) -> None:
        """Frees memory. Only for when every change has been committed."""
        if self._stored and len(self._held) > _MOST_HELD:
            self._entries.update(dict.fromkeys(self._held, _UNREAD))
            self._held = set()
