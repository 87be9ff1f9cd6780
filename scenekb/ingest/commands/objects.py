"""Objects from an inventory or another detector enter a map, as given."""

import json
from collections import Counter
from operator import attrgetter, gt
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import Conflict
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.command import Command
from scenekb.ingest.site import Site
from scenekb.scene.attributes import MAX_ATTRIBUTES, AttributeName, AttributeValue
from scenekb.scene.fields import Id, Label, Metres, PointM
from scenekb.scene.graph import HistoryKind, history_key
from scenekb.scene.objects import SceneObject

MAX_OBJECTS = 1_000_000
# What an export says of the map that it came from. The map that takes its objects works out its own.
_DERIVED_OF_OBJECT = {"source", "position", "first_seen", "last_seen", "deployments", "has_crop", "reported"}
_DERIVED_OF_MAP = {"map", "revision", "deployments", "relations", "rooms", "floors", "places", "vicinities", "zones"}
_DERIVED_OF_MAP |= {"task_objects", "regions", "parts"}
_RESERVED = tuple(history_key(kind, "") for kind in get_args(HistoryKind))


class GivenBox(BaseModel):
    model_config = ConfigDict(extra="forbid")

    min: PointM
    max: PointM

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if any(map(gt, self.min, self.max)):
            raise ValueError("min must not exceed max on any axis")
        return self


class GivenPrism(BaseModel):
    model_config = ConfigDict(extra="forbid")

    footprint_xy: list[tuple[Metres, Metres]] = Field(min_length=3, max_length=1000)
    bottom_z: Metres
    top_z: Metres


class GivenObject(BaseModel):
    """Any other field is kept as an attribute, a list or an object as its JSON text."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Id
    label: Label
    box: GivenBox
    prism: GivenPrism | None = None
    confidence: float = Field(default=1.0, ge=0, le=1)
    name: Label | None = None
    attributes: dict[AttributeName, AttributeValue] = Field(default_factory=dict, max_length=MAX_ATTRIBUTES)

    @model_validator(mode="before")
    @classmethod
    def _keep_other_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not (others := given.keys() - _KNOWN_OF_OBJECT):
            return given
        if not isinstance(attributes := given.get("attributes", {}), dict):
            return given
        if twice := sorted(others & attributes.keys()):
            raise ValueError(f"{twice[0]!r} is given both as a field and under attributes; keep one")
        values = {name: given[name] for name in sorted(others) if given[name] is not None}
        kept = {name: json.dumps(v) if isinstance(v, list | dict) else v for name, v in values.items()}
        return given | {"attributes": attributes | kept}

    def scene_object(self) -> SceneObject:
        box = Box(self.box.min, self.box.max)
        prism = self.prism and Prism(np.array(self.prism.footprint_xy), self.prism.bottom_z, self.prism.top_z)
        usable = prism and prism.bottom_z <= prism.top_z and prism.polygon.is_valid
        prism = prism if prism and usable else Prism.of_box(box)
        return SceneObject(
            self.id, self.label, box, prism, "imported", self.confidence, name=self.name, attributes=self.attributes
        )


_KNOWN_OF_OBJECT = GivenObject.model_fields.keys() | _DERIVED_OF_OBJECT


class ImportObjects(Command):
    """An id that an earlier import brought is replaced; other objects are left alone."""

    objects: list[GivenObject] = Field(min_length=1, max_length=MAX_OBJECTS)

    @model_validator(mode="before")
    @classmethod
    def _nothing_else(cls, given: Any) -> Any:
        if isinstance(given, dict) and "objects" in given and (others := given.keys() - {"objects"} - _DERIVED_OF_MAP):
            raise ValueError(f"{min(others)[:50]!r} has no place in a map. Take it out, or give it on each object")
        return given

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        [(commonest, count)] = Counter(given.id for given in self.objects).most_common(1)
        if count > 1:
            raise ValueError(f"{count} objects have the id {commonest!r}; give each its own")
        return self

    def apply(self, site: Site) -> dict[str, Any]:
        state = site.state
        state.expect_objects(len(self.objects))
        state.objects.read(given.id for given in self.objects)
        for given in self.objects:
            thing, before = given.scene_object(), state.unedited.get(given.id)
            is_taken = before.source != "imported" if before else given.id in state.graph.nodes
            if is_taken or given.id.startswith(_RESERVED):
                raise Conflict(f"The map has a node of its own with the id {given.id!r}. Give the object another id.")
            if not (before and _same(before, thing)):
                state.put_object(thing)
        return {"objects": len(self.objects)}


def _same(a: SceneObject, b: SceneObject) -> bool:
    said = attrgetter("label", "box", "confidence", "name", "attributes")
    return said(a) == said(b) and np.array_equal(a.prism.footprint_xy, b.prism.footprint_xy)
