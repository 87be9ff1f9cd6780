"""What the map said at an earlier time, and what has changed since."""

from bisect import bisect_right
from collections.abc import Collection
from datetime import datetime
from itertools import groupby
from typing import Literal

from pydantic import BaseModel, Field

from scenekb.errors import Missing
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.queries.answers import BoxJson
from scenekb.scene import chronicle
from scenekb.scene.events import Event, EventKind, heirs_of
from scenekb.scene.graph import Properties
from scenekb.scene.object_records import iso_time

Status = Literal["present", "removed", "withdrawn"]

_NEXT = Field(default=None, description="Pass it as `after` for the next page. Null on the last")
_CHANGE, _UNCHECKED = "c", "u"  # how cursors begin


class Placed(BaseModel):
    id: str
    label: str
    box: BoxJson


class Change(Placed):
    kind: EventKind | Literal["first_seen"]
    time: str | None = Field(description="When it was noticed")
    deployment: str | None = None
    from_box: BoxJson | None = None
    doubtful: bool = Field(default=False, description="A twin left or arrived too, so the move may be that one's")


class Changes(BaseModel):
    changes: list[Change] = Field(description="`added` was seen to be absent before; `first_seen` was never looked at")
    unchecked: list[str] = Field(description="Objects that have not been seen since, and so may have changed unnoticed")
    next: str | None = _NEXT
    revision: int


class Past(BaseModel):
    objects: list[Placed]
    next: str | None = _NEXT
    revision: int


class Timeline(BaseModel):
    id: str = Field(description="The object's id now, which differs from the one asked for after a merge")
    label: str
    status: Status = Field(description="`withdrawn`: taken for no object after all, or dismissed")
    last_seen: str | None
    changes: list[Change]
    revision: int


def events_of(reader: MapReader) -> list[Event]:
    """Oldest first, each under the id that its object has now."""

    def load() -> list[Event]:
        events = sorted(map(Event.model_validate, reader.records("event").values()), key=lambda event: event.time_ns)
        return [event.model_copy(update={"object_id": current_id(reader, event.object_id)}) for event in events]

    return reader.cached("events", load)


def current_id(reader: MapReader, object_id: str) -> str:
    def load() -> dict[str, str]:
        return reader.records("redirect") | reader.record("edited", "overlay", {"merged": {}})["merged"]

    return heirs_of(object_id, reader.cached("heirs", load).get)[-1]


def changes_between(
    reader: MapReader, since_ns: int, until_ns: int, limit: int | None = None, after: str = ""
) -> Changes:
    """Pages go through the changes, oldest first, and then through the unchecked objects."""
    entries = reader.cached(("changes", since_ns, until_ns), lambda: _entries(reader, since_ns, until_ns))
    start = bisect_right(entries, after, key=lambda entry: entry[0])
    page = entries[start : limit and start + limit]
    changed = [what for cursor, what in page if cursor.startswith(_CHANGE)]
    nodes = reader.nodes("Object", [what for what in changed if isinstance(what, str)])
    sights = {key: _first_sight(key, n["label"], _node_box(n), n["first_seen"]) for key, n in nodes.items()}
    return Changes(
        changes=list(filter(None, (sights.get(what) if isinstance(what, str) else _change(what) for what in changed))),
        unchecked=[cursor.removeprefix(_UNCHECKED) for cursor, _ in page[len(changed) :]],
        next=page[-1][0] if start + len(page) < len(entries) else None,
        revision=reader.revision,
    )


def _entries(reader: MapReader, since_ns: int, until_ns: int) -> list[tuple[str, Event | str]]:
    """Each event, first sight and unchecked object, after a cursor that keeps its place when the map changes."""

    def times(ids: Collection[str] | None) -> dict[str, tuple[int, int]]:
        nodes = reader.nodes("Object", ids).items()
        return {key: (_unix_ns(node.get("first_seen")), _unix_ns(node.get("last_seen"))) for key, node in nodes}

    events, seen_ns = events_of(reader), reader.followed("seen", times)
    added = {event.object_id for event in events if event.kind == "added"}
    timed: list[tuple[int, Event | str]] = [(event.time_ns, event) for event in events]
    timed += sorted((first_ns, key) for key, (first_ns, _) in seen_ns.items() if first_ns and key not in added)
    timed = sorted((each for each in timed if since_ns <= each[0] <= until_ns), key=lambda each: each[0] // 10**6)
    entries = [
        (f"{_CHANGE}{time_ms:015d}.{number:07d}", what)
        for time_ms, group in groupby(timed, lambda each: each[0] // 10**6)
        for number, (_, what) in enumerate(group)
    ]
    unchecked = sorted(key for key, (_, last_ns) in seen_ns.items() if last_ns < since_ns)
    return entries + [(_UNCHECKED + key, key) for key in unchecked]


def page_at(reader: MapReader, time_ns: int, limit: int | None = None, after: str = "") -> Past:
    """A page looks at `limit` objects that the map has ever had, so it may hold fewer."""
    if limit is None:
        return Past(objects=[o for o in objects_at(reader, time_ns) if o.id > after], revision=reader.revision)
    with_events = {event.object_id for event in events_of(reader) if event.object_id > after}
    ids = sorted(with_events.union(reader.ids_after("Object", after, limit + 1)))
    following = ids[limit - 1] if len(ids) > limit else None
    return Past(objects=objects_at(reader, time_ns, set(ids[:limit])), next=following, revision=reader.revision)


def objects_at(reader: MapReader, time_ns: int, ids: Collection[str] | None = None) -> list[Placed]:
    """An object with no chronicle of that time, such as an imported one, is as it is now, with later events undone."""
    known = {
        key: (node["label"], _node_box(node), _unix_ns(node.get("first_seen")))
        for key, node in reader.nodes("Object", ids).items()
    }
    for event in reversed(events_of(reader)):
        if event.time_ns <= time_ns or (ids is not None and event.object_id not in ids):
            continue
        if event.kind == "added":
            known.pop(event.object_id, None)
        elif event.kind == "removed":
            known[event.object_id] = event.label, event.box, event.first_seen_ns or 0
        elif event.from_box and event.object_id in known:
            label, _, first_seen_ns = known[event.object_id]
            known[event.object_id] = label, event.from_box, first_seen_ns
    for key, record in reader.records(chronicle.RECORD, ids).items():
        entries = [entry for entry in chronicle.entries_from(record) if (entry.time_ns or 0) <= time_ns]
        if not entries or not (box := entries[-1].box):
            known.pop(key, None)
        elif entries[-1].time_ns is not None or key not in known:
            known[key] = entries[-1].label, box, 0
        else:
            known[key] = entries[-1].label, *known[key][1:]
    return [
        Placed(id=key, label=label, box=_json(box))
        for key, (label, box, first_seen_ns) in sorted(known.items())
        if first_seen_ns <= time_ns
    ]


def timeline(reader: MapReader, object_id: str) -> Timeline:
    key = current_id(reader, object_id)
    node = reader.nodes("Object", [key]).get(key)
    events = [event for event in events_of(reader) if event.object_id == key]
    if not node and not events:
        if record := reader.record(chronicle.RECORD, key):
            label = chronicle.entries_from(record)[-1].label
            return Timeline(
                id=key, label=label, status="withdrawn", last_seen=None, changes=[], revision=reader.revision
            )
        raise Missing(f"Map {reader.name!r} has no object {object_id!r}, now or in its history.")
    label = node["label"] if node else events[-1].label
    first_seen = node.get("first_seen") if node else iso_time(events[-1].first_seen_ns)
    changes = [_change(event) for event in events]
    if first_seen and not (events and events[0].kind == "added"):
        first_box = events[0].from_box or events[0].box if events else _node_box(node or {})
        changes.insert(0, _first_sight(key, label, first_box, first_seen))
    status: Status = "present" if node else "removed"
    last_seen = node and node.get("last_seen")
    return Timeline(
        id=key, label=label, status=status, last_seen=last_seen or None, changes=changes, revision=reader.revision
    )


def _change(event: Event) -> Change:
    return Change(
        id=event.object_id,
        label=event.label,
        box=_json(event.box),
        kind=event.kind,
        time=iso_time(event.time_ns),
        deployment=event.deployment,
        from_box=event.from_box and _json(event.from_box),
        doubtful=event.doubtful,
    )


def _first_sight(key: str, label: str, box: Box, time: str) -> Change:
    return Change(id=key, label=label, box=_json(box), kind="first_seen", time=time)


def _node_box(node: Properties) -> Box:
    return Box(node["box_min"], node["box_max"])


def _json(box: Box) -> BoxJson:
    return BoxJson(min=box.min, max=box.max)


def _unix_ns(iso: str | None) -> int:
    """An imported object has no times: it has always been there, and has never been seen."""
    return round(datetime.fromisoformat(iso).timestamp() * 1000) * 10**6 if iso else 0
