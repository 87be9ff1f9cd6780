"""The stored form of what the map has said of one object."""

from typing import Any, NamedTuple

from scenekb.geometry.box import Box

RECORD = "chronicle"


class Entry(NamedTuple):
    time_ns: int | None  # None for what it said of an object that is older than its chronicle
    label: str
    box: Box | None  # None while the object is not in the map


def entries_from(record: list[Any]) -> list[Entry]:
    return [Entry(time_ns, label, box and Box(*map(tuple, box))) for time_ns, label, box in record]
