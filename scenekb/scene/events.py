"""What happened to an object in the world. A better estimate of a thing that stayed put is not an event."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from scenekb.geometry.box import Box
from scenekb.scene.objects import SceneObject

EventKind = Literal["added", "moved", "removed", "picked_up"]


class Event(BaseModel):
    kind: EventKind
    object_id: str
    label: str
    time_ns: int  # when it was noticed; it happened at some time before
    deployment: str | None  # None if a person or a robot reported it
    box: Box  # where the object is, or for a removal where it was
    from_box: Box | None = None
    first_seen_ns: int | None = None
    doubtful: bool = False  # a move that may have been a twin's

    @classmethod
    def of(
        cls, kind: EventKind, thing: SceneObject, time_ns: int, deployment: str | None, from_box: Box | None = None
    ) -> "Event":
        return cls(
            kind=kind,
            object_id=thing.id,
            label=thing.label,
            time_ns=time_ns,
            deployment=deployment,
            box=thing.box,
            from_box=from_box,
            first_seen_ns=thing.first_seen_ns,
        )


def heirs_of(object_id: str, heir: Callable[[str], str | None]) -> list[str]:
    """The id, and then each that took it over in turn. The last is what the object is called now."""
    ids = [object_id]
    while (following := heir(ids[-1])) and following not in ids:
        ids.append(following)
    return ids
