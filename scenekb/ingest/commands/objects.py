"""Objects from an inventory or another detector enter a map, as given."""

from collections import Counter
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import Conflict
from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.command import Command
from scenekb.ingest.site import Site
from scenekb.scene.fields import Id, Label, Metres, PointM
from scenekb.scene.objects import SceneObject

MAX_OBJECTS = 1_000_000


class GivenBox(BaseModel):
    min: PointM
    max: PointM

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if any(low > high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("min must not exceed max on any axis")
        return self


class GivenPrism(BaseModel):
    footprint_xy: list[tuple[Metres, Metres]] = Field(min_length=3, max_length=1000)
    bottom_z: Metres
    top_z: Metres


class GivenObject(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Id
    label: Label
    box: GivenBox
    prism: GivenPrism | None = None

    def scene_object(self) -> SceneObject:
        box = Box(self.box.min, self.box.max)
        prism = self.prism and Prism(np.array(self.prism.footprint_xy), self.prism.bottom_z, self.prism.top_z)
        usable = prism and prism.bottom_z <= prism.top_z and prism.polygon.is_valid
        return SceneObject(self.id, self.label, box, prism if prism and usable else Prism.of_box(box), "imported")


class ImportObjects(Command):
    """An id that an earlier import brought is replaced; other objects are left alone."""

    objects: list[GivenObject] = Field(min_length=1, max_length=MAX_OBJECTS)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        [(commonest, count)] = Counter(given.id for given in self.objects).most_common(1)
        if count > 1:
            raise ValueError(f"{count} objects have the id {commonest!r}; give each its own")
        return self

    def apply(self, site: Site) -> dict[str, Any]:
        state = site.state
        state.objects.read(given.id for given in self.objects)
        for given in self.objects:
            thing, before = given.scene_object(), state.unedited.get(given.id)
            if before.source != "imported" if before else given.id in state.graph.nodes:
                raise Conflict(f"The map has a node of its own with the id {given.id!r}. Give the object another id.")
            if not (before and _same(before, thing)):
                state.put_object(thing)
        return {"objects": len(self.objects)}


def _same(a: SceneObject, b: SceneObject) -> bool:
    return (a.label, a.box) == (b.label, b.box) and np.array_equal(a.prism.footprint_xy, b.prism.footprint_xy)
