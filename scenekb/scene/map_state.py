"""The writer's copy of one map: what every layer reads and writes between two commits."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.scene import object_records
from scenekb.scene.events import Event
from scenekb.scene.graph import MapDelta, Properties, Vector
from scenekb.scene.objects import Appearance, Primitive, SceneChanges, SceneObject
from scenekb.scene.packing import pack, unpack
from scenekb.scene.shelf import Shelf, StoredRecords
from scenekb.scene.working_graph import WorkingGraph


class MapState:
    """A layer keeps whatever it needs after a restart in records, and rebuilds its caches from this state."""

    def __init__(self, model: str, graph: WorkingGraph | None = None, stored: StoredRecords | None = None) -> None:
        self.model = model  # the embedder that made every appearance in this map
        self.graph = graph or WorkingGraph()
        self._stored = stored
        self._records: dict[str, Shelf[bytes]] = {}
        self.objects = Shelf(stored, "object", lambda body: object_records.object_from(unpack(body)))
        self.primitives = Shelf(stored, "primitive", lambda body: object_records.primitive_from(unpack(body)))
        # What perception or an import says of each object that a person has edited.
        self.held = {key: object_records.object_from(record) for key, record in self.records("unedited").items()}
        self.unedited: Mapping[str, SceneObject] = ChainMap(self.held, self.objects)
        self._delta = MapDelta()
        self._changes = SceneChanges()

    @cached_property
    def object_index(self) -> BoxIndex:
        return BoxIndex({key: Box(node["box_min"], node["box_max"]) for key, node in self.object_nodes()})

    def expect_objects(self, count: int) -> None:
        """Before so many are put at once. Loading the index afresh may be quicker than keeping it up."""
        if count > len(self.objects) / 10:
            self.__dict__.pop("object_index", None)

    def object_nodes(self) -> Iterator[tuple[str, Properties]]:
        """Unlike `objects`, these are all in memory."""
        return ((key, node.properties) for key, node in self.graph.nodes.items() if node.kind == "Object")

    def new_id(self, prefix: str) -> str:
        """Never reused, and never one that an import has taken."""
        number = self.record("counter", prefix, 0) + 1
        while f"{prefix}{number}" in self.graph.nodes or f"{prefix}{number}" in self.held:
            number += 1
        self.put_record("counter", prefix, number)
        return f"{prefix}{number}"

    def record(self, kind: str, key: str, default: Any = None) -> Any:
        body = self._shelf(kind).get(key)
        return default if body is None else unpack(body)

    def records(self, kind: str, keys: Collection[str] | None = None) -> dict[str, Any]:
        shelf = self._shelf(kind)
        shelf.read(wanted := sorted(shelf if keys is None else keys))
        return {key: unpack(shelf[key]) for key in wanted if key in shelf}

    def record_count(self, kind: str) -> int:
        return len(self._shelf(kind))

    def record_keys(self, kind: str) -> list[str]:
        return sorted(self._shelf(kind))

    def put_record(self, kind: str, key: str, value: Any) -> None:
        shelf, body = self._shelf(kind), pack(value)
        if shelf.get(key) != body:
            shelf[key] = self._delta.records[kind, key] = body

    def drop_record(self, kind: str, key: str) -> None:
        if key in (shelf := self._shelf(kind)):
            del shelf[key]
            self._delta.records[kind, key] = None

    def release_committed(self) -> None:
        shelves: list[Shelf[Any]] = [self.objects, self.primitives, *self._records.values()]
        for shelf in shelves:
            shelf.release()

    def _shelf(self, kind: str) -> Shelf[bytes]:
        if kind not in self._records:
            self._records[kind] = Shelf(self._stored, kind, bytes)
        return self._records[kind]

    def put_vector(self, kind: str, key: str, vector: Vector | None) -> None:
        """Makes a vector searchable in pgvector. None removes it."""
        self._delta.vectors[kind, key] = vector

    def put_appearance(self, kind: str, key: str, appearance: Appearance | None) -> None:
        vector = Vector(self.model, appearance.embedding, appearance.baseline) if appearance else None
        self.put_vector(kind, key, vector)

    def put_crop(self, object_id: str, jpeg: bytes) -> None:
        self._delta.crops[object_id] = jpeg

    def drop_crop(self, key: str) -> None:
        self._delta.crops[key] = None

    def put_object(self, thing: SceneObject) -> None:
        """Whoever changes an object that it made starts from `unedited`; edits are laid over the result."""
        if thing.id in self.held:
            self.hold(thing)
        else:
            self.show_object(thing)

    def drop_object(self, object_id: str, merged_into: str | None = None) -> None:
        """An id that was merged keeps leading to the object that took it over."""
        self.release(object_id)
        self.hide_object(object_id)
        self.drop_crop(object_id)
        if merged_into:
            self.put_record("redirect", object_id, merged_into)

    def hold(self, thing: SceneObject) -> None:
        self.held[thing.id] = thing
        self.put_record("unedited", thing.id, object_records.object_record(thing))
        self._changes.edits.add("object")

    def release(self, object_id: str) -> None:
        if self.held.pop(object_id, None):
            self.drop_record("unedited", object_id)
            self._changes.edits.add("object")

    def show_object(self, thing: SceneObject) -> None:
        before = self.objects.get(thing.id)
        self._changes.objects.setdefault(thing.id, before)
        self.objects[thing.id] = thing
        if "object_index" in self.__dict__ and (before is None or before.box != thing.box):
            self.object_index.put(thing.id, thing.box)
        self._delta.records["object", thing.id] = pack(object_records.object_record(thing))
        self.graph.put_node("Object", thing.id, object_records.object_properties(thing))
        if thing.name or thing.attributes:
            self.put_record("described", thing.id, (thing.name, thing.attributes))
        else:
            self.drop_record("described", thing.id)
        if thing.appearance is not (before and before.appearance):
            self.put_appearance("object", thing.id, thing.appearance)
        if thing.surroundings is not (before and before.surroundings):
            self.put_appearance("surroundings", thing.id, thing.surroundings)

    def hide_object(self, object_id: str) -> None:
        if before := self.objects.pop(object_id, None):
            self._changes.objects.setdefault(object_id, before)
            self.object_index.discard(object_id)
            self.graph.drop_node(object_id)
            self._delta.records["object", object_id] = None
            self.drop_record("described", object_id)
            self.put_vector("object", object_id, None)
            self.put_vector("surroundings", object_id, None)

    def put_primitive(self, primitive: Primitive) -> None:
        self._changes.primitives.setdefault(primitive.id, before := self.primitives.get(primitive.id))
        if primitive.appearance is not (before and before.appearance):
            self.put_appearance("segment", primitive.id, primitive.appearance)
        self.primitives[primitive.id] = primitive
        self._delta.records["primitive", primitive.id] = pack(object_records.primitive_record(primitive))

    def drop_primitive(self, primitive_id: str) -> None:
        self._changes.primitives.setdefault(primitive_id, self.primitives.pop(primitive_id))
        self._delta.records["primitive", primitive_id] = None
        self.put_vector("segment", primitive_id, None)

    def drop_deployment(self, deployment: str) -> None:
        self.drop_record("deployment", deployment)
        self._delta.removed_deployments.append(deployment)

    def note_event(self, event: Event) -> str:
        """Returns the key of its record."""
        self.put_record("counter", "event", self.event_count + 1)
        self.put_record("event", key := _event_key(self.event_count), event.model_dump())
        return key

    @property
    def event_count(self) -> int:
        return self.record("counter", "event", 0)

    def events_after(self, count: int) -> dict[str, Event]:
        keys = map(_event_key, range(count + 1, self.event_count + 1))
        return {key: Event.model_validate(record) for key in keys if (record := self.record("event", key))}

    def put_edit(self, kind: str, summary: str, **details: Any) -> dict[str, Any]:
        """A person's correction. The layer that owns its `kind` lays it over what that layer derives."""
        edit = {"id": self.new_id("e"), "kind": kind, "summary": summary, **details}
        self.replace_edit(edit)
        return edit

    def replace_edit(self, edit: dict[str, Any]) -> None:
        self.put_record("edit", edit["id"], edit)
        self._changes.edits.add(edit["kind"])

    def drop_edit(self, edit_id: str) -> None:
        self._changes.edits.add(self.record("edit", edit_id)["kind"])
        self.drop_record("edit", edit_id)

    def edits(self, kind: str) -> list[dict[str, Any]]:
        """In the order in which they were made."""
        own = (edit for edit in self.records("edit").values() if edit["kind"] == kind)
        return sorted(own, key=lambda edit: int(edit["id"][1:]))

    def take_changes(self) -> SceneChanges:
        changes, self._changes = self._changes, SceneChanges()
        return changes

    def take_delta(self) -> MapDelta:
        delta, self._delta = self._delta, MapDelta()
        delta.graph = self.graph.take_delta()
        return delta


def _event_key(number: int) -> str:
    return f"{number:012d}"
