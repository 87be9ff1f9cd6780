"""A changing set of named boxes, searched by overlap."""

from rtree import index

from scenekb.geometry.box import Box


class BoxIndex:
    def __init__(self, boxes: dict[str, Box] | None = None) -> None:
        self._entries = {key: (number, box) for number, (key, box) in enumerate((boxes or {}).items())}
        self._keys = {number: key for key, (number, _) in self._entries.items()}
        self._next_number = len(self._keys)
        # Bulk loading is ten times faster than inserting, but refuses an empty stream.
        stream = [((number, (*box.min, *box.max), None) for number, box in self._entries.values())] if boxes else []
        self._tree = index.Index(*stream, properties=index.Property(dimension=3, leaf_capacity=40, index_capacity=40))

    def put(self, key: str, box: Box) -> None:
        self.discard(key)
        self._entries[key] = self._next_number, box
        self._keys[self._next_number] = key
        self._tree.insert(self._next_number, (*box.min, *box.max))
        self._next_number += 1

    def discard(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            number, box = entry
            del self._keys[number]
            self._tree.delete(number, (*box.min, *box.max))

    def overlapping(self, box: Box) -> list[str]:
        """Sorted, so that results do not depend on the order in which boxes were put."""
        return sorted(self._keys[number] for number in self._tree.intersection((*box.min, *box.max)))
