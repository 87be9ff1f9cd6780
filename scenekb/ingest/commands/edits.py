"""A person corrects or describes an object, a robot reports what became of one, or either is undone."""

import time
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from scenekb.errors import InvalidInput, Missing
from scenekb.geometry.arrays import Floats
from scenekb.geometry.poses import transform
from scenekb.ingest import reports
from scenekb.ingest.command import Command
from scenekb.ingest.commands.adoption import as_object
from scenekb.ingest.site import Site
from scenekb.ingest.surfaces.pose_track import with_drift
from scenekb.scene.attributes import MAX_ATTRIBUTES, AttributeName, AttributeValue
from scenekb.scene.events import Event
from scenekb.scene.fields import Id, Label, PointM
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import SceneObject
from scenekb.scene.stored_frame import believed_ns


class _Action(BaseModel):
    model_config = ConfigDict(extra="forbid")

    object: Id


class Relabel(_Action):
    action: Literal["relabel"]
    label: Label


class Dismiss(_Action):
    """It is not a thing at all."""

    action: Literal["dismiss"]


class Name(_Action):
    """A name for this one thing. It keeps its label."""

    action: Literal["name"]
    name: Label | None


class SetAttributes(_Action):
    action: Literal["set"]
    attributes: dict[AttributeName, AttributeValue | None] = Field(
        min_length=1, max_length=MAX_ATTRIBUTES, description="Null removes one; those not listed stay"
    )


class _Report(_Action):
    """It holds until the object is seen again, or reported on again."""

    time_ns: int | None = Field(default=None, ge=0, lt=2**63, description="By the frames' clock. Default: now")


class ReportMissing(_Report):
    """It is not where the map has it."""

    action: Literal["missing"]


class ReportHolding(_Report):
    action: Literal["holding"]
    by: Label


class ReportMoved(_Report):
    action: Literal["moved"]
    position: PointM = Field(description="Of the middle of its underside")
    deployment: Id | None = Field(default=None, description="Whose own frame the position is in; else the map's")


class Merge(_Action):
    action: Literal["merge"]
    others: list[Id] = Field(min_length=1, max_length=100, description="These become part of `object`")


class Split(_Action):
    action: Literal["split"]
    axis: Literal["x", "y", "z"] | None = Field(default=None, description="Default: the longest")
    share: float = Field(default=0.5, gt=0, lt=1, description="How far along the axis to cut")


Report = ReportMissing | ReportHolding | ReportMoved
ObjectAction = Annotated[
    Relabel | Name | SetAttributes | Dismiss | Merge | Split | Report, Field(discriminator="action")
]


class EditObject(Command):
    edit: ObjectAction
    time_ns: int = Field(default_factory=time.time_ns)

    def apply(self, site: Site) -> dict[str, Any]:
        edit, state = self.edit, site.state
        if isinstance(edit, Report):
            return self._report(site, edit)
        ids = list(dict.fromkeys([edit.object, *(edit.others if isinstance(edit, Merge) else [])]))
        thing, *others = (_present(site, key) for key in ids)
        details: dict[str, Any] = {"action": edit.action, "objects": ids, "time_ns": self.time_ns}
        summary = f"{edit.action} {thing.label} {thing.id}"
        if isinstance(edit, Relabel):
            details["label"] = edit.label
            summary += f" as {edit.label}"
        elif isinstance(edit, Name):
            details["name"] = edit.name
            summary += f" as {edit.name}" if edit.name else " as nothing"
        elif isinstance(edit, SetAttributes):
            details["attributes"] = edit.attributes
            summary += ": " + ", ".join(edit.attributes)
        elif isinstance(edit, Merge):
            if not others:
                raise InvalidInput("An object cannot be merged with itself. Name at least one other.")
            summary += " with " + ", ".join(f"{other.label} {other.id}" for other in others)
        elif isinstance(edit, Split):
            axis = edit.axis or "xyz"[thing.box.size.index(max(thing.box.size))]
            details |= {"axis": axis, "share": edit.share, "part": state.new_id("o")}
            summary += f" along {axis}, making {details['part']}"
        return state.put_edit("object", summary, **details)

    def _report(self, site: Site, report: Report) -> dict[str, Any]:
        """It takes the place of an earlier report on the same thing, so a busy robot leaves one edit for each."""
        state, key = site.state, as_object(site, report.object, self.time_ns)
        time_ns = believed_ns(report.time_ns or 0, self.time_ns)
        own = (edit for edit in state.edits("object") if edit["action"] in reports.ACTIONS)
        earlier = next((edit for edit in own if edit["objects"][0] == key), None)
        remembered = state.record("reported", key)
        is_back = remembered and key not in state.objects and not isinstance(report, ReportMissing)
        thing = object_from(remembered) if is_back else _present(site, key)
        details: dict[str, Any] = {"objects": earlier["objects"] if earlier else [key], "time_ns": time_ns}
        summary = f"{report.action} {thing.label} {thing.id}"
        if isinstance(report, ReportMoved):
            x, y, z = details["position"] = in_map_frame(site, report.position, report.deployment).tolist()
            summary += f" to ({x:.2f}, {y:.2f}, {z:.2f})"
            events = [Event.of("moved", reports.placed(thing, (x, y, z)), time_ns, None, from_box=thing.box)]
        elif isinstance(report, ReportHolding):
            details["by"] = report.by
            summary += f", by {report.by}"
            events = [Event.of("picked_up", thing, time_ns, None)]
        else:
            events = [Event.of("removed", thing, time_ns, None)]
        events[:0] = [Event.of("added", thing, time_ns, None)] if is_back else []
        details |= {"events": [state.note_event(event) for event in events], "box": events[-1].box}
        if earlier:
            state.drop_edit(earlier["id"])
            details["replaces"] = earlier | {"replaces": None}
        checking = {"status": "open", "checked_to": state.event_count}
        return state.put_edit("object", summary, action=report.action, **details, **checking)


class UndoEdit(Command):
    id: Id

    def apply(self, site: Site) -> dict[str, Any]:
        if not (edit := site.state.record("edit", self.id)):
            raise Missing(f"The map has no edit {self.id!r}. `scenekb edit list` shows its edits.")
        site.state.drop_edit(self.id)
        for event in edit.get("events") or ([edit["event"]] if "event" in edit else []):
            site.state.drop_record("event", event)
        if earlier := edit.get("replaces"):
            site.state.replace_edit(earlier | {"checked_to": site.state.event_count})
        return dict(edit)


def in_map_frame(site: Site, points: ArrayLike, deployment: str | None) -> Floats:
    if deployment is None:
        return np.array(points, float)
    if not (record := site.state.record("deployment", deployment)):
        raise Missing(f"The map has no deployment {deployment!r}. `scenekb deployments list` shows them.")
    return transform(
        with_drift(np.array(record["map_T_world"]), deployment, site.state.record), np.array(points, float)
    )


def _present(site: Site, object_id: str) -> SceneObject:
    if object_id not in site.state.objects:
        raise Missing(f"The map has no object {object_id!r} now. `scenekb history` says what became of an object.")
    return site.state.objects[object_id]
