"""What task objects are made of: perception's primitives, and whole objects that came without any."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from scenekb.geometry.box import Box
from scenekb.geometry.box_index import BoxIndex
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import Appearance, SceneChanges, SceneObject

# An import chooses its own ids, which may be those of primitives.
_PRIMITIVE, _WHOLE = "p:", "o:"


class Piece(NamedTuple):
    box: Box
    object_id: str
    appearance: Appearance | None
    whole: SceneObject | None = None
    apart_from: tuple[str, ...] = ()


class Pieces:
    """Shared by all task sets. Walls, floors and ceilings that perception found are not pieces."""

    def __init__(self, state: MapState) -> None:
        self._state = state

    def __iter__(self) -> Iterator[str]:
        yield from (_PRIMITIVE + key for key, primitive in self._state.primitives.items() if primitive.object_id)
        yield from (_WHOLE + key for key, thing in self._state.objects.items() if self._is_whole(thing))

    def get(self, key: str) -> Piece | None:
        if key.startswith(_WHOLE):
            thing = self._state.objects.get(key.removeprefix(_WHOLE))
            return Piece(thing.box, thing.id, thing.appearance, thing) if thing and self._is_whole(thing) else None
        primitive = self._state.primitives.get(key.removeprefix(_PRIMITIVE))
        if not primitive or not primitive.object_id:
            return None
        apart_from = tuple(_PRIMITIVE + other for other in primitive.apart_from)
        return Piece(primitive.box, primitive.object_id, primitive.appearance, None, apart_from)

    def __getitem__(self, key: str) -> Piece:
        piece = self.get(key)
        if piece is None:
            raise KeyError(key)
        return piece

    def overlapping(self, box: Box, whole: bool) -> list[str]:
        """Primitives, and with `whole` also whole objects."""
        found = [_PRIMITIVE + key for key in self._primitive_index.overlapping(box)]
        objects = self._state.object_index.overlapping(box) if whole else []
        return found + [_WHOLE + key for key in objects if self._is_whole(self._state.objects[key])]

    def note(self, changes: SceneChanges) -> set[str]:
        """Brings the index up to date, and returns the pieces that changed."""
        if "_primitive_index" in self.__dict__:
            for key in changes.primitives:
                if piece := self.get(_PRIMITIVE + key):
                    self._primitive_index.put(key, piece.box)
                else:
                    self._primitive_index.discard(key)
        objects = self._state.objects
        whole = (key for key, before in changes.objects.items() if _is_given(before) or _is_given(objects.get(key)))
        return {_PRIMITIVE + key for key in changes.primitives} | {_WHOLE + key for key in whole}

    def _is_whole(self, thing: SceneObject) -> bool:
        """A perceived object that a second look has renamed still has its primitives."""
        return _is_given(thing) and self._state.record("object_pieces", thing.id) is None

    @cached_property
    def _primitive_index(self) -> BoxIndex:
        return BoxIndex(
            {key: primitive.box for key, primitive in self._state.primitives.items() if primitive.object_id}
        )


def _is_given(thing: SceneObject | None) -> bool:
    return thing is not None and thing.source != "perceived"
