"""Lays people's edits over the objects that perception and imports make, so edits outlast both and can be undone."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.layer import Layer
from scenekb.scene.events import Event
from scenekb.scene.object_records import object_record
from scenekb.scene.objects import SceneChanges, SceneObject
from scenekb.scene.packing import pack

Edit = dict[str, Any]


class EditLayer(Layer):
    """Edits are few, so all are applied afresh whenever one of them, or an object under one, changes."""

    def update(self, changes: SceneChanges, settled: bool) -> None:
        if "object" not in changes.edits:
            return
        state = self.context.state
        edits = [self._redirected(edit) for edit in state.edits("object") if not self._lapses(edit)]
        parts = {edit["part"] for edit in edits if edit["action"] == "split"}
        named = {key for edit in edits for key in edit["objects"]} - parts
        earlier = state.record("edited", "overlay", {"parts": [], "merged": {}})
        for key in sorted(named.intersection(state.objects).difference(state.held, earlier["parts"])):
            state.hold(state.objects[key])
        shown = dict(state.held)
        merged: dict[str, str] = {}
        for edit in edits:
            merged |= _apply(edit, shown)
        for key in sorted({*state.held, *earlier["parts"], *shown}):
            self._show(key, shown.get(key))
        for key in sorted(state.held.keys() - named):
            state.release(key)
        state.put_record("edited", "overlay", {"parts": sorted(parts), "merged": merged})

    def _redirected(self, edit: Edit) -> Edit:
        """An edit follows its object into the one that perception merged it with, unless it would hide that one."""
        if edit["action"] in ("dismiss", "missing"):
            return edit
        return edit | {"objects": list(dict.fromkeys(map(self._heir, edit["objects"])))}

    def _heir(self, key: str) -> str:
        state = self.context.state
        while key not in state.unedited and (heir := state.record("redirect", key)):
            key = heir
        return key

    def _lapses(self, edit: Edit) -> bool:
        """A report that a thing is missing holds until the thing is seen again."""
        state = self.context.state
        thing = state.held.get(edit["objects"][0])
        if edit["action"] != "missing" or not thing or (thing.last_seen_ns or 0) <= edit["time_ns"]:
            return False
        state.drop_edit(edit["id"])
        state.note_event(Event.of("added", thing, thing.last_seen_ns or 0, thing.deployments[-1]))
        return True

    def _show(self, key: str, thing: SceneObject | None) -> None:
        state = self.context.state
        before = state.objects.get(key)
        if thing is None:
            state.hide_object(key)
        elif before is None or pack(object_record(before)) != pack(object_record(thing)):
            state.show_object(thing)


def _apply(edit: Edit, shown: dict[str, SceneObject]) -> dict[str, str]:
    """Returns the ids that were merged away, each with the id that took it over."""
    things = [shown.pop(key) for key in edit["objects"] if key in shown]
    if not things or edit["action"] in ("dismiss", "missing"):
        return {}
    if edit["action"] == "relabel":
        # What it looks like led to the wrong label, so from now on it is found by its label alone.
        results = [replace(things[0], label=edit["label"], confidence=1.0, appearance=None)]
    elif edit["action"] == "merge":
        results = [_merged(things)]
    else:
        results = _halves(things[0], "xyz".index(edit["axis"]), edit["share"], edit["part"])
    shown |= {thing.id: replace(thing, source="edited") for thing in results}
    return {thing.id: things[0].id for thing in things[1:]}


def _merged(things: list[SceneObject]) -> SceneObject:
    box = Box.around(np.concatenate([thing.box for thing in things]))
    return replace(
        things[0],
        box=box,
        prism=_prism(shapely.union_all([shapely.make_valid(thing.prism.polygon) for thing in things]), box),
        first_seen_ns=min((thing.first_seen_ns for thing in things if thing.first_seen_ns), default=None),
        last_seen_ns=max((thing.last_seen_ns for thing in things if thing.last_seen_ns), default=None),
        deployments=tuple(dict.fromkeys(name for thing in things for name in thing.deployments)),
    )


def _halves(thing: SceneObject, axis: int, share: float, part_id: str) -> list[SceneObject]:
    low, high = np.array(thing.box), np.array(thing.box)
    low[1, axis] = high[0, axis] = thing.box.min[axis] + share * thing.box.size[axis]
    footprint, halves = shapely.make_valid(thing.prism.polygon), []
    for key, box in ((thing.id, Box.around(low)), (part_id, Box.around(high))):
        halves.append(replace(thing, id=key, box=box, prism=_prism(footprint & Prism.of_box(box).polygon, box)))
    return [halves[0], replace(halves[1], views=())]


def _prism(footprint: shapely.Geometry, box: Box) -> Prism:
    outline = footprint if isinstance(footprint, shapely.Polygon) else footprint.convex_hull
    if not isinstance(outline, shapely.Polygon) or outline.is_empty:
        return Prism.of_box(box)
    return Prism(np.array(outline.exterior.coords)[:-1], box.min[2], box.max[2])
