"""What a robot says became of a thing: that it moved it, holds it, or did not find it. Later views have the last word.

A report is an edit. Its `objects` are the thing's own id, and then any under which perception has found it again.
"""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from scenekb.geometry.box import Box, Point
from scenekb.geometry.poses import invert, transform
from scenekb.geometry.prism import Prism
from scenekb.scene.events import Event
from scenekb.scene.frame import Keyframe
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneChanges, SceneObject

Report = dict[str, Any]

ACTIONS = ("moved", "holding", "missing")
_SAME_SPOT_M = 0.25  # an arm's error, a localiser's and a box's, together
_SAME_SIZE = 1.6
_EMPTY_VIEWS = 3
_RANGE_M = 3.0
_ABOVE_SUPPORT_M = 0.025
_LEAST_PIXELS = 4


def placed(thing: SceneObject, base: Point) -> SceneObject:
    """With the middle of its underside at this point."""
    shift = np.subtract(base, (*thing.box.center[:2], thing.box.min[2]))
    box = Box.around(np.array(thing.box) + shift)
    return replace(thing, box=box, prism=Prism(thing.prism.footprint_xy + shift[:2], box.min[2], box.max[2]))


def as_reported(report: Report, known: list[SceneObject]) -> list[SceneObject]:
    """The thing as it is to be shown, if at all. `known` are the objects that stand for it, its own id first."""
    own = known[0]
    if later := _seen_since(report, known):
        given = {field: getattr(own, field) for field in ("label", "confidence", "name", "attributes")}
        return [replace(later, id=report["objects"][0], **given)]
    if report["action"] == "missing" or report["status"] != "open":
        return []
    if report["action"] == "holding":
        return [replace(own, reported_ns=report["time_ns"], carried_by=report["by"])]
    return [replace(placed(own, report["position"]), reported_ns=report["time_ns"])]


class ReportChecker:
    """Holds reports against what cameras see after them."""

    def __init__(self, state: MapState) -> None:
        self._state = state
        self._awaited = self._open_moves()

    def observe(self, keyframe: Keyframe) -> bool:
        """Whether the view refuted a report."""
        refuted = False
        for key in self._awaited:
            report = self._state.record("edit", key)
            box = Box(*report["box"])
            if report["status"] != "open" or keyframe.seen_ns <= report["time_ns"] or not _is_empty(keyframe, box):
                continue
            report["empty_views"] = report.get("empty_views", 0) + 1
            if report["empty_views"] >= _EMPTY_VIEWS and (thing := self._state.objects.get(report["objects"][0])):
                report["status"], refuted = "refuted", True
                self._state.note_event(Event.of("removed", thing, keyframe.seen_ns, keyframe.deployment))
                report["checked_to"] = self._state.event_count
            self._state.replace_edit(report)
        return refuted

    def update(self, reports: list[Report], changes: SceneChanges) -> None:
        state = self._state
        taken = {key for report in reports for key in report["objects"]}
        for report in reports:
            known = [state.held[key] for key in report["objects"] if key in state.held]
            is_sought = report["action"] == "moved" and not _seen_since(report, known)
            if is_sought and (newcomer := self._newcomer(report, sorted(changes.objects.keys() - taken))):
                taken.add(newcomer.id)
                report["objects"].append(newcomer.id)
                known.append(newcomer)
            self._weigh(report, known)
        self._awaited = self._open_moves()

    def _open_moves(self) -> list[str]:
        return [e["id"] for e in self._state.edits("object") if e["action"] == "moved" and e["status"] == "open"]

    def _newcomer(self, report: Report, keys: list[str]) -> SceneObject | None:
        """What perception has since found where the thing was put, and given a new id."""
        box = Box(*report["box"])
        fitting = [
            thing
            for thing in map(self._state.unedited.get, keys)
            if thing and (thing.first_seen_ns or 0) > report["time_ns"] and _same_spot(box, thing.box)
            if 1 / _SAME_SIZE < (math.hypot(*thing.box.size) + 0.05) / (math.hypot(*box.size) + 0.05) < _SAME_SIZE
        ]
        return min(fitting, key=lambda thing: math.dist(thing.box.center, box.center), default=None)

    def _weigh(self, report: Report, known: list[SceneObject]) -> None:
        state, later = self._state, _seen_since(report, known)
        # A report that is stored with no status says that a thing is missing, and has not been checked.
        status, box = report.get("status", "open"), Box(*report["box"]) if "box" in report else None
        is_there = bool(later and report["action"] == "moved" and box and _same_spot(box, later.box))
        told = self._drop_echoes(report, later, is_there)
        if later and status != "seen":
            thing, when = replace(later, id=report["objects"][0]), (later.last_seen_ns or 0, later.deployments[-1])
            if not told and (report["action"] == "missing" or status == "refuted"):
                state.note_event(Event.of("added", thing, *when))
            elif not told and not is_there:
                state.note_event(Event.of("moved", thing, *when, from_box=box))
            report["status"] = "seen"
        if later and [thing.id for thing in known] == report["objects"][:1]:
            state.drop_edit(report["id"])  # perception has caught up, and needs no help
        else:
            state.replace_edit(report | {"checked_to": state.event_count})

    def _drop_echoes(self, report: Report, later: SceneObject | None, is_there: bool) -> bool:
        """Takes back, before they are published, perception's events that only repeat the report.

        Returns whether one is left that tells where the thing is instead.
        """
        state, told = self._state, False
        is_from_old_place = later is not None or report.get("status") != "seen"
        for key, event in state.events_after(report.get("checked_to", state.event_count)).items():
            if event.object_id not in report["objects"] or event.deployment is None:
                continue
            if is_from_old_place if event.kind == "removed" else is_there:
                state.drop_record("event", key)
            else:
                told |= event.kind != "removed"
        return told


def _seen_since(report: Report, known: list[SceneObject]) -> SceneObject | None:
    later = [thing for thing in known if (thing.last_seen_ns or 0) > report["time_ns"]]
    return max(later, key=lambda thing: thing.last_seen_ns or 0, default=None)


def _same_spot(a: Box, b: Box) -> bool:
    return math.dist(a.center, b.center) <= _SAME_SPOT_M


def _is_empty(keyframe: Keyframe, box: Box) -> bool:
    """Whether the view shows that nothing stands in or near the box. Depth cannot tell that of a flat thing."""
    camera, around = keyframe.frame.depth_camera, box.grown(_SAME_SPOT_M / 2)
    if box.size[2] < 2 * _ABOVE_SUPPORT_M or math.dist(box.center, keyframe.map_T_camera[:3, 3]) > _RANGE_M:
        return False
    low = np.array([*around.min[:2], box.min[2] + _ABOVE_SUPPORT_M])
    corners = transform(invert(keyframe.map_T_camera), np.array(list(product(*zip(low, around.max, strict=True)))))
    pixels = camera.project(corners)
    if not ((pixels >= 0) & (pixels < (camera.width, camera.height))).all():
        return False
    (left, top), (right, bottom) = pixels.min(0).astype(int), pixels.max(0).astype(int) + 1
    points = camera.back_project(keyframe.frame.depth_m)[top:bottom, left:right].reshape(-1, 3).astype(float)
    # Glass and black things return no depth.
    if not (np.isfinite(points[:, 2]) & ~(points[:, 2] < corners[:, 2].min() - _SAME_SPOT_M)).mean() > 0.95:
        return False
    points = transform(keyframe.map_T_camera, points)
    eye, middle = keyframe.map_T_camera[:3, 3], np.array(box.center)
    ray = (middle - eye) / math.dist(middle, eye)
    along_m = (points - eye) @ ray
    in_line = np.linalg.norm(points - eye - along_m[:, None] * ray, axis=1) < _ABOVE_SUPPORT_M
    is_hidden = (in_line & (along_m < math.dist(middle, eye))).any()
    return bool(not is_hidden and ((points >= low) & (points <= around.max)).all(1).sum() < _LEAST_PIXELS)
