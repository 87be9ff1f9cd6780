"""What task objects are made of: the primitives of perceived objects, all other objects whole, and parts."""

from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.ingest.details.parts import PART, Parts, part_of
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import Appearance, SceneChanges, SceneObject

# An import chooses its own ids, which may be those of primitives.
_PRIMITIVE, _WHOLE, _PART = "p:", "o:", "d:"


class Piece(NamedTuple):
    box: Box
    object_id: str | None  # None for a part of no object
    appearance: Appearance | None
    whole: SceneObject | None = None
    apart_from: tuple[str, ...] = ()
    of_object: SceneObject | None = None  # for a primitive
    wholeness: float = 1.0
    part_id: str | None = None


class Pieces:
    """Shared by all task sets. A key may name no piece: structure, say, or a primitive of an edited object."""

    def __init__(self, state: MapState) -> None:
        self._state = state
        self._parts = cache(lambda: Parts(state))

    def keys(self, labels: Collection[str], ids: Collection[str]) -> Iterator[str]:
        """Imported objects may be very many, so only those with one of these labels or ids are read."""
        wholes = [
            key
            for key, node in self._state.object_nodes()
            if node["source"] != "perceived" and (node["source"] != "imported" or node["label"] in labels or key in ids)
        ]
        self._state.objects.read(wholes)
        yield from (_PRIMITIVE + key for key in self._state.primitives)
        yield from (_WHOLE + key for key in wholes)
        yield from (_PART + key for key in self._state.record_keys(PART))

    def get(self, key: str) -> Piece | None:
        if key.startswith(_PART):
            part = part_of(self._state, key.removeprefix(_PART))
            return Piece(part.box, self.whole_of(part.id), part.appearance, part_id=part.id) if part else None
        if key.startswith(_WHOLE):
            thing = self._state.objects.get(key.removeprefix(_WHOLE))
            return Piece(thing.box, thing.id, thing.appearance, thing) if thing and _is_whole(thing) else None
        primitive = self._state.primitives.get(key.removeprefix(_PRIMITIVE))
        if not primitive or not primitive.object_id or not _is_perceived(self._state.objects.get(primitive.object_id)):
            return None
        apart_from = tuple(_PRIMITIVE + other for other in primitive.apart_from)
        of_object = self._state.objects[primitive.object_id]
        return Piece(
            primitive.box, primitive.object_id, primitive.appearance, None, apart_from, of_object, primitive.wholeness
        )

    def whole_of(self, key: str) -> str | None:
        """None unless it is a part of an object."""
        return next(iter(self._state.graph.targets(key, "PART_OF")), None)

    def __getitem__(self, key: str) -> Piece:
        piece = self.get(key)
        if piece is None:
            raise KeyError(key)
        return piece

    def overlapping(self, box: Box, whole: bool) -> list[str]:
        """Whole objects, or else primitives and parts: the two kinds never join."""
        if whole:
            return [_WHOLE + key for key in self._state.object_index.overlapping(box)]
        parts = [_PART + key for key in self._parts().index.overlapping(box)]
        return [_PRIMITIVE + key for key in self._primitive_index.overlapping(box)] + parts

    def note(self, changes: SceneChanges) -> set[str]:
        """Brings the index up to date, and returns the keys whose pieces may have changed."""
        self._update_index(changes)
        if changes.parts:
            self._parts.cache_clear()
        changed, primitives = {_PRIMITIVE + key for key in changes.primitives}, self._state.primitives
        for key, before in changes.objects.items():
            now = self._state.objects.get(key)
            if _is_whole(before) or _is_whole(now):
                changed.add(_WHOLE + key)
            # An edit, or its undoing, switches an object's primitives off or on without touching them.
            is_switched = _is_perceived(before) != _is_perceived(now)
            looks_new = (
                before
                and now
                and (
                    before.appearance is not now.appearance
                    or before.label != now.label
                    or before.confidence != now.confidence
                )
            )
            if (is_switched or looks_new) and (perceived := now if _is_perceived(now) else before):
                within = self._primitive_index.overlapping(perceived.box)
                changed.update(_PRIMITIVE + other for other in within if primitives[other].object_id == key)
        return changed

    def _update_index(self, changes: SceneChanges) -> None:
        for key in changes.primitives if "_primitive_index" in self.__dict__ else ():
            if (primitive := self._state.primitives.get(key)) and primitive.object_id:
                self._primitive_index.put(key, primitive.box)
            else:
                self._primitive_index.discard(key)

    @cached_property
    def _primitive_index(self) -> BoxIndex:
        return BoxIndex({key: one.box for key, one in self._state.primitives.items() if one.object_id})


def _is_perceived(thing: SceneObject | None) -> bool:
    return thing is not None and thing.source == "perceived"


def _is_whole(thing: SceneObject | None) -> bool:
    return thing is not None and thing.source != "perceived"
