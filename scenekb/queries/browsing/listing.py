"""A map's objects as a list that can be searched, narrowed to a room, and read a page at a time."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from scenekb.graphstore.reader import MapReader
from scenekb.queries.answers import Named
from scenekb.queries.browsing.layout import layout_of, layout_of_things
from scenekb.queries.objects import descriptions

Order = Literal["doubt", "room"]


class Listed(Named):
    name: str | None
    confidence: float = Field(description="For a task object, its relevance")
    room: Named | None


class RoomCount(Named):
    count: int


class Listing(BaseModel):
    things: list[Listed]
    total: int = Field(description="On all pages")
    rooms: list[RoomCount] = Field(description="Every room, with how many of its things have the words")
    revision: int


def listing(
    reader: MapReader, words: str, room: str | None, order: Order, task_set: str | None, offset: int, limit: int
) -> Listing:
    """Each of the words must be part of a thing's label, name or id. The least sure come first, in each room too."""
    layout, rooms, room_of = layout_of_things(reader, task_set), layout_of(reader, "Room"), _rooms_of(reader)
    ids, labels = layout.ids, layout.labels
    names = {key: name for key, (name, _) in descriptions(reader).items() if name}
    named = sorted(zip(rooms.labels, rooms.ids, strict=True))
    rows = np.argsort(-layout.ranks if task_set else layout.ranks, kind="stable").tolist()
    for word in words.casefold().split():
        rows = [row for row in rows if word in f"{labels[row]} {names.get(ids[row], '')} {ids[row]}".casefold()]
    counts = Counter(room_of.get(ids[row]) for row in rows)
    if room is not None:
        rows = [row for row in rows if room_of.get(ids[row]) == room]
    if order == "room":
        turns: dict[str | None, int] = {key: turn for turn, (_, key) in enumerate(named)}
        rows.sort(key=lambda row: turns.get(room_of.get(ids[row]), len(turns)))
    by_id: dict[str | None, Named] = {key: Named(id=key, label=label) for label, key in named}
    page = [(ids[row], labels[row], layout.ranks[row]) for row in rows[offset : offset + limit]]
    return Listing(
        things=[
            Listed(id=key, label=label, name=names.get(key), confidence=rank, room=by_id.get(room_of.get(key)))
            for key, label, rank in page
        ],
        total=len(rows),
        rooms=[RoomCount(id=key, label=label, count=counts[key]) for label, key in named],
        revision=reader.revision,
    )


def _rooms_of(reader: MapReader) -> Mapping[str, str]:
    def fetch(ids: Collection[str] | None) -> dict[str, str]:
        rooms, things = reader.edge_ends("CONTAINS", layout_of(reader, "Room").ids, ids)
        return dict(zip(things, rooms, strict=True))

    return reader.followed("rooms of things", fetch)
