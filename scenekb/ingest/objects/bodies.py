"""A body is a thing as perception keeps it: the surfels that it owns, its looks, and when it was seen."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import box_from
from scenekb.scene.objects import View


class Shape(NamedTuple):
    box: Box
    footprint_xy: Floats
    size: int  # in surfels
    sample: Floats  # n x 6: points and their normals
    color: list[float]
    born: int  # the keyframe by which half of its surfels had been seen
    is_glimpse: bool  # few of its surfels have been seen twice
    ground_z: float  # NaN if unknown


class Looks(NamedTuple):
    """What the studied views say of it."""

    embedding: Floats | None  # pooled from their descriptors
    chance: float  # that it is one whole thing
    supplied: dict[str, float]  # the labels of the recording's masks, each with its share of the views
    detected: dict[str, float]  # the same for a detector's


class Portrait(NamedTuple):
    """Its best view."""

    view: View
    quality: float
    box: Box  # the body's, at the time
    embedding: Floats | None  # of the crop, if the views left its name in doubt
    surroundings: Floats | None


@dataclass(eq=False)
class Body:
    number: int
    shape: Shape
    looks: Looks
    portrait: Portrait | None = None
    views: list[View] = field(default_factory=list)  # the few best, best first
    keyframes: list[int] = field(default_factory=list)
    segments: list[int] = field(default_factory=list)
    seen_ns: dict[str, list[int]] = field(default_factory=dict)  # first and last, by deployment
    object_id: str | None = None
    last_keyframe: int = 0  # the last to confirm it, kept or not
    last_recognized: int = 0  # the last to see it in its own colours, and not merely a surface where it was
    finished_with: float | None = None  # how well the models had seen it when it was finished
    is_newcomer: bool = False  # its spot had been seen without it
    doubt: float = 0.0  # grows with each view of its empty spot; at 1 it is gone

    def note_seen(self, keyframe: int, deployment: str, seen_ns: int) -> None:
        self.last_keyframe = max(self.last_keyframe, keyframe)
        first, last = self.seen_ns.get(deployment, (seen_ns, seen_ns))
        self.seen_ns[deployment] = [min(first, seen_ns), max(last, seen_ns)]


def body_record(body: Body) -> tuple[Any, ...]:
    """By position, so that a field can be renamed. A change of order needs a migration."""
    return (
        *(body.number, body.shape, body.looks, body.portrait, body.views, body.keyframes, body.segments, body.seen_ns),
        *(body.object_id, body.last_keyframe, body.last_recognized, body.finished_with, body.is_newcomer, body.doubt),
    )


def body_from(record: list[Any]) -> Body:
    number, shape, looks, portrait, views, *rest = record
    if portrait:
        portrait = Portrait(View(*portrait[0]), portrait[1], box_from(portrait[2]), *portrait[3:])
    return Body(
        number, Shape(box_from(shape[0]), *shape[1:]), Looks(*looks), portrait, [View(*v) for v in views], *rest
    )


class Bodies:
    """Loads bodies as they are asked for. Any that was loaded may be changed in place until `save`."""

    def __init__(self, state: MapState) -> None:
        self._state = state
        self._open: dict[int, Body | None] = {}

    def get(self, number: int) -> Body | None:
        if number not in self._open:
            record = self._state.record("body", str(number))
            self._open[number] = record and body_from(record)
        return self._open[number]

    def __getitem__(self, number: int) -> Body:
        if body := self.get(number):
            return body
        raise KeyError(number)

    def all(self) -> list[Body]:
        numbers = {*map(int, self._state.record_keys("body")), *self._open}
        return list(filter(None, map(self.get, sorted(numbers))))

    def of_object(self, object_id: str) -> Body:
        return self[self._state.record("object_body", object_id)]

    def new_number(self) -> int:
        """Segments count on the same numbers."""
        number = self._state.record("counter", "piece", 0) + 1
        self._state.put_record("counter", "piece", number)
        return int(number)

    def put(self, body: Body) -> None:
        self._open[body.number] = body

    def drop(self, number: int) -> None:
        self._open[number] = None

    def save(self) -> None:
        for number, body in self._open.items():
            if body:
                self._state.put_record("body", str(number), body_record(body))
            else:
                self._state.drop_record("body", str(number))
