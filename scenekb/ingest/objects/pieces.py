"""A piece is a body that lasts: Clio's primitive, with the surfels that it owns and the views that it was seen in."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.ingest.objects.patches import Kind
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import View

STRUCTURE = -1  # as a surfel's owner


class Look(NamedTuple):
    """One embedded view."""

    view: View
    deployment: str
    quality: float
    embedding: Floats


@dataclass(eq=False)
class Shape:
    box: Box
    footprint_xy: Floats
    size: int  # in surfels
    sample: Floats  # n x 6: points and their normals
    color: list[float]
    born: int  # the keyframe by which half of its surfels had been seen
    is_glimpse: bool  # few of its surfels have been seen twice
    floor_z: float  # NaN if unknown
    kind: Kind
    is_supported: bool  # it rests on the floor or on a level surface
    stands_alone: bool  # as a piece of furniture does
    name: str | None  # given with its mask
    hints: list[str]  # the detector's names
    touching: list[int]  # other pieces that it touches or is near, the most touched first
    apart: list[int]  # other pieces that a detection or a mask tells it from


@dataclass(eq=False)
class Piece:
    number: int
    shape: Shape
    looks: list[Look] = field(default_factory=list)  # best first
    looked_at: Box | None = None  # its box when it was last embedded
    surroundings: Floats | None = None
    keyframes: list[int] = field(default_factory=list)
    seen_ns: dict[str, list[int]] = field(default_factory=dict)  # first and last, by deployment
    object_id: str | None = None
    last_keyframe: int = 0  # the last to confirm it, kept or not
    last_recognized: int = 0  # the last to see it in its own colours, and not merely a surface where it was
    finished_at: int = 0  # the last keyframe to have seen it when it got its final looks
    is_newcomer: bool = False  # its spot had been seen without it
    doubt: float = 0.0  # grows with each view of its empty spot; at 1 it is gone

    @property
    def id(self) -> str:
        return primitive_id(self.number)

    def note_seen(self, keyframe: int, deployment: str, seen_ns: int) -> None:
        self.last_keyframe = max(self.last_keyframe, keyframe)
        first, last = self.seen_ns.get(deployment, (seen_ns, seen_ns))
        self.seen_ns[deployment] = [min(first, seen_ns), max(last, seen_ns)]


def primitive_id(number: int) -> str:
    return f"s{number}"


def _box(record: Any) -> Box:
    return Box(tuple(record[0]), tuple(record[1]))


def piece_record(piece: Piece) -> dict[str, Any]:
    return vars(piece) | {"shape": vars(piece.shape) | {"kind": piece.shape.kind.name}}


def piece_from(record: dict[str, Any]) -> Piece:
    shape = record["shape"]
    typed: dict[str, Any] = {
        "shape": Shape(**(shape | {"box": _box(shape["box"]), "kind": Kind[shape["kind"]]})),
        "looks": [Look(View(*view), *rest) for view, *rest in record["looks"]],
        "looked_at": record["looked_at"] and _box(record["looked_at"]),
    }
    return Piece(**(record | typed))


class Pieces:
    """Loads pieces as they are asked for. Any that was loaded may be changed in place until `save`."""

    def __init__(self, state: MapState) -> None:
        self._state = state
        self._open: dict[int, Piece | None] = {}

    def get(self, number: int) -> Piece | None:
        if number not in self._open:
            record = self._state.record("piece", str(number))
            self._open[number] = record and piece_from(record)
        return self._open[number]

    def __getitem__(self, number: int) -> Piece:
        if piece := self.get(number):
            return piece
        raise KeyError(number)

    def new(self, shape: Shape) -> Piece:
        number = self._state.record("counter", "piece", 0) + 1
        self._state.put_record("counter", "piece", number)
        self._open[number] = piece = Piece(number, shape)
        return piece

    def drop(self, number: int) -> None:
        self._open[number] = None

    def save(self) -> None:
        for number, piece in self._open.items():
            if piece:
                self._state.put_record("piece", str(number), piece_record(piece))
            else:
                self._state.drop_record("piece", str(number))
