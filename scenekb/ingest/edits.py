"""Lays people's edits over the objects that perception and imports make, so edits outlast both and can be undone."""

from collections import ChainMap
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest import reports
from scenekb.ingest.layer import Context, Layer
from scenekb.scene.frame import Keyframe
from scenekb.scene.object_records import object_from, object_record
from scenekb.scene.objects import SceneChanges, SceneObject
from scenekb.scene.packing import pack

Edit = dict[str, Any]


class EditLayer(Layer):
    """Edits are few, so all are applied afresh whenever one of them, or an object, changes."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._checker = reports.ReportChecker(context.state)

    def observe(self, keyframe: Keyframe) -> bool:
        return self._checker.observe(keyframe)

    def update(self, changes: SceneChanges, settled: bool) -> None:
        state = self.context.state
        earlier = state.record("edited", "overlay", {"parts": [], "merged": {}})
        if not (edits := self._edits()) and "object" not in changes.edits:
            return
        # What the overlay itself made is not perception's word, unless perception has put it since.
        made = set(earlier["parts"]).difference(changes.objects)
        self._hold(edits, made)
        self._checker.update([edit for edit in edits if edit["action"] in reports.ACTIONS], changes)
        named = self._hold(edits := self._edits(), made)
        shown = self._remembered(edits) | state.held
        merged: dict[str, str] = {}
        for edit in edits:
            merged |= _apply(edit, shown)
        for key in sorted({*state.held, *earlier["parts"], *shown}):
            self._show(key, shown.get(key))
        own = sorted(shown.keys() - state.held.keys())
        for key in sorted(state.held.keys() - named):
            state.release(key)
        state.put_record("edited", "overlay", {"parts": own, "merged": merged})

    def _edits(self) -> list[Edit]:
        return [self._redirected(edit) for edit in self.context.state.edits("object")]

    def _hold(self, edits: list[Edit], made: set[str]) -> set[str]:
        """Keeps perception's word on each object that an edit names, and returns their ids."""
        state, named = self.context.state, {key for edit in edits for key in edit["objects"]}
        for key in sorted(key for key in named - made if key in state.objects and key not in state.held):
            state.hold(state.objects[key])
        return named

    def _remembered(self, edits: list[Edit]) -> dict[str, SceneObject]:
        """Reported things as they were, since perception lets go of one when it sees its old place empty."""
        state, wanted = self.context.state, {edit["objects"][0] for edit in edits if edit["action"] in reports.ACTIONS}
        for key in set(state.record_keys("reported")) - wanted:
            state.drop_record("reported", key)
        for key in sorted(wanted.intersection(state.held).difference(state.record_keys("reported"))):
            state.put_record("reported", key, object_record(state.held[key]))
        return {key: object_from(record) for key, record in state.records("reported").items()}

    def _redirected(self, edit: Edit) -> Edit:
        """An edit follows its object into the one that perception merged it with, unless it would hide or move that."""
        kept = 1 if edit["action"] in ("dismiss", *reports.ACTIONS) else 0
        return edit | {
            "objects": list(dict.fromkeys([*edit["objects"][:kept], *map(self._heir, edit["objects"][kept:])]))
        }

    def _heir(self, key: str) -> str:
        state = self.context.state
        while key not in state.unedited and (heir := state.record("redirect", key)):
            key = heir
        return key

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
    if not things or edit["action"] == "dismiss":
        return {}
    if edit["action"] in reports.ACTIONS:
        shown |= {thing.id: thing for thing in reports.as_reported(edit, things)}
        return dict.fromkeys(edit["objects"][1:], edit["objects"][0])
    if edit["action"] in ("name", "set"):
        shown[things[0].id] = _described(things[0], edit)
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


def _described(thing: SceneObject, edit: Edit) -> SceneObject:
    attributes = {**thing.attributes, **edit.get("attributes", {})}
    kept = {name: value for name, value in attributes.items() if value is not None}
    return replace(thing, name=edit.get("name", thing.name), attributes=kept)


def _merged(things: list[SceneObject]) -> SceneObject:
    box = Box.around(np.concatenate([thing.box for thing in things]))
    return replace(
        things[0],
        box=box,
        prism=_prism(shapely.union_all([shapely.make_valid(thing.prism.polygon) for thing in things]), box),
        first_seen_ns=min((thing.first_seen_ns for thing in things if thing.first_seen_ns), default=None),
        last_seen_ns=max((thing.last_seen_ns for thing in things if thing.last_seen_ns), default=None),
        deployments=tuple(dict.fromkeys(name for thing in things for name in thing.deployments)),
        name=next((thing.name for thing in things if thing.name), None),
        attributes=dict(ChainMap(*(dict(thing.attributes) for thing in things))),
    )


def _halves(thing: SceneObject, axis: int, share: float, part_id: str) -> list[SceneObject]:
    low, high = np.array(thing.box), np.array(thing.box)
    low[1, axis] = high[0, axis] = thing.box.min[axis] + share * thing.box.size[axis]
    footprint, halves = shapely.make_valid(thing.prism.polygon), []
    for key, box in ((thing.id, Box.around(low)), (part_id, Box.around(high))):
        halves.append(replace(thing, id=key, box=box, prism=_prism(footprint & Prism.of_box(box).polygon, box)))
    return [halves[0], replace(halves[1], views=(), name=None, attributes={})]


def _prism(footprint: shapely.Geometry, box: Box) -> Prism:
    outline = footprint if isinstance(footprint, shapely.Polygon) else footprint.convex_hull
    if not isinstance(outline, shapely.Polygon) or outline.is_empty:
        return Prism.of_box(box)
    return Prism(np.array(outline.exterior.coords)[:-1], box.min[2], box.max[2])
