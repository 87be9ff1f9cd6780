"""Parts: what a closer look found within an object or on a wall. They are evidence, and come and go with no event."""

from functools import cached_property

from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.ingest.details.traces import TRACE
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import object_from, object_properties, object_record
from scenekb.scene.objects import SceneChanges, SceneObject

PART = "part"  # the kind of its record

_WITHIN_M = 0.03


def part_of(state: MapState, key: str) -> SceneObject | None:
    record = state.record(PART, key)
    return record and object_from(record)


class Parts:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self.changed: set[str] = set()

    @cached_property
    def index(self) -> BoxIndex:
        return BoxIndex({key: object_from(record).box for key, record in self._state.records(PART).items()})

    def put(self, part: SceneObject) -> None:
        state, whole = self._state, self._whole_of(part.box)
        state.put_record(PART, part.id, object_record(part))
        state.graph.put_node("Part", part.id, object_properties(part) | {"part_of": whole})
        state.graph.set_targets(part.id, "PART_OF", filter(None, [whole]))
        self.index.put(part.id, part.box)
        self.changed.add(part.id)

    def drop(self, key: str) -> None:
        self._state.graph.drop_node(key)
        self._state.drop_crop(key)
        for kind in (PART, TRACE):
            self._state.drop_record(kind, key)
        self.index.discard(key)
        self.changed.add(key)

    def follow(self, changes: SceneChanges) -> None:
        """A part goes when its object has left it."""
        state = self._state
        things = (
            thing for key, before in changes.objects.items() for thing in (before, state.objects.get(key)) if thing
        )
        for key in sorted({key for thing in things for key in self.index.overlapping(thing.box.grown(_WITHIN_M))}):
            part, whole = object_from(state.record(PART, key)), state.graph.nodes[key].properties.get("part_of")
            heir = whole and state.objects.get(whole if whole in state.objects else state.record("redirect", whole))
            if whole and not (heir and heir.box.grown(_WITHIN_M).holds(part.box.center)):
                self.drop(key)
            elif self._whole_of(part.box) != whole:
                self.put(part)

    def _whole_of(self, box: Box) -> str | None:
        """The smallest object that holds it and is larger."""
        keys = self._state.object_index.overlapping(Box(box.center, box.center).grown(_WITHIN_M))
        sizes_m = {key: sum(self._state.objects[key].box.size) for key in keys}
        return min((key for key in keys if sizes_m[key] > sum(box.size)), key=sizes_m.__getitem__, default=None)
