"""Objects by id, by name and by attribute."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from scenekb.errors import Missing
from scenekb.graphstore.reader import MapReader
from scenekb.queries.export import node_json
from scenekb.queries.history.past import current_id
from scenekb.scene.attributes import Value


def object_json(reader: MapReader, object_id: str) -> dict[str, Any]:
    """As in an export. An id that was merged leads to its heir."""
    key = current_id(reader, object_id)
    if node := reader.nodes("Object", [key]).get(key):
        return node_json(key, node)
    raise Missing(f"The map has no object {object_id!r} now. `scenekb history` says what became of an object.")


def objects_called(reader: MapReader, text: str) -> list[str]:
    """Those that have this name, or else the one that alone has it as an attribute, as with an asset number."""
    index, wanted = _index(reader), _folded(text)
    marked = [key for field, key in index.get(wanted, ()) if field]
    return [key for field, key in index.get(wanted, ()) if field is None] or marked * (len(set(marked)) == 1)


def objects_with(reader: MapReader, name: str | None, attributes: Mapping[str, str]) -> set[str]:
    """Those that have all of these, whatever the letter case. At least one must be given."""
    wanted: dict[str | None, str] = {_folded(field): value for field, value in attributes.items()}
    wanted |= {} if name is None else {None: name}
    index = _index(reader)
    return set.intersection(
        *({key for own, key in index.get(_folded(value), ()) if own == field} for field, value in wanted.items())
    )


def descriptions(reader: MapReader) -> Mapping[str, Any]:
    """The name and the attributes of each object that has any."""
    return reader.followed("described", lambda ids: reader.records("described", ids))


def _index(reader: MapReader) -> Mapping[str, list[tuple[str | None, str]]]:
    """By value: the attribute, or None for the name, and the object."""

    def build() -> dict[str, list[tuple[str | None, str]]]:
        index: defaultdict[str, list[tuple[str | None, str]]] = defaultdict(list)
        for key, (name, attributes) in sorted(descriptions(reader).items()):
            if name:
                index[_folded(name)].append((None, key))
            for field, value in attributes.items():
                index[_folded(value)].append((_folded(field), key))
        return dict(index)

    return reader.cached("descriptions", build)


def _folded(value: Value) -> str:
    return " ".join(str(value).casefold().split())
