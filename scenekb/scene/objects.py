"""The things in a map. All geometry is in the map frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from scenekb.geometry.arrays import Floats
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.scene.attributes import Value

Source = Literal["perceived", "imported", "inspected", "edited"]
UNNAMED = "object"  # the label of a thing whose name is in too much doubt


class View(NamedTuple):
    """Where a thing appears in a keyframe's colour image, in pixels."""

    keyframe: int
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    embedding: Floats  # unit length, float32
    baseline: float  # the cosine that a phrase must come near to describe this; see `perception.calibration`


@dataclass(frozen=True, slots=True, eq=False)
class Primitive:
    """A segment, Clio's task-independent piece of the scene: what task objects are clustered from."""

    id: str
    box: Box
    appearance: Appearance
    object_id: str | None  # None for what is part of no object
    apart_from: frozenset[str] = frozenset()  # neighbours that are parts of other things
    wholeness: float = 1.0  # the grouping's chance that its object is one whole thing


@dataclass(frozen=True, slots=True, eq=False)
class SceneObject:
    """One physical thing."""

    id: str
    label: str
    box: Box
    prism: Prism
    source: Source
    confidence: float = 1.0  # in the label
    appearance: Appearance | None = None  # None for an imported object, which is known by its label alone
    surroundings: Appearance | None = None  # BiMoSG's wider scene embedding
    first_seen_ns: int | None = None
    last_seen_ns: int | None = None
    deployments: tuple[str, ...] = ()
    views: tuple[View, ...] = ()  # the few best, best first
    keyframes: tuple[int, ...] = ()  # a bounded sample of those that saw it, for co-visibility
    name: str | None = None  # of this one thing; its label says what kind it is
    attributes: Mapping[str, Value] = field(default_factory=dict)
    reported_ns: int | None = None  # set while its place rests on a report that no camera has checked
    carried_by: str | None = None  # its box is then where it was picked up


@dataclass
class SceneChanges:
    """Ids put or dropped since the layers above last ran, each with its earlier value, or None if it is new."""

    objects: dict[str, SceneObject | None] = field(default_factory=dict)
    primitives: dict[str, Primitive | None] = field(default_factory=dict)
    parts: set[str] = field(default_factory=set)
    looks: set[str] = field(default_factory=set)  # the phrases that a closer look was taken for
    places: set[str] = field(default_factory=set)
    edits: set[str] = field(default_factory=set)  # the kinds of edit that were made or undone
