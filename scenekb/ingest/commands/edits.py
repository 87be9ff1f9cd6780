"""A person corrects an object, a robot reports one missing, or either is undone."""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from scenekb.errors import InvalidInput, Missing
from scenekb.ingest.command import Command
from scenekb.ingest.site import Site
from scenekb.scene.events import Event
from scenekb.scene.fields import Id, Label
from scenekb.scene.objects import SceneObject


class _Action(BaseModel):
    model_config = ConfigDict(extra="forbid")

    object: Id


class Relabel(_Action):
    action: Literal["relabel"]
    label: Label


class Dismiss(_Action):
    """It is not a thing at all."""

    action: Literal["dismiss"]


class ReportMissing(_Action):
    """It is not where the map has it. The report holds until the object is seen again."""

    action: Literal["missing"]


class Merge(_Action):
    action: Literal["merge"]
    others: list[Id] = Field(min_length=1, max_length=100, description="These become part of `object`")


class Split(_Action):
    action: Literal["split"]
    axis: Literal["x", "y", "z"] | None = Field(default=None, description="Default: the longest")
    share: float = Field(default=0.5, gt=0, lt=1, description="How far along the axis to cut")


ObjectAction = Annotated[Relabel | Dismiss | ReportMissing | Merge | Split, Field(discriminator="action")]


class EditObject(Command):
    edit: ObjectAction
    time_ns: int = Field(default_factory=time.time_ns)

    def apply(self, site: Site) -> dict[str, Any]:
        edit, state = self.edit, site.state
        ids = list(dict.fromkeys([edit.object, *(edit.others if isinstance(edit, Merge) else [])]))
        thing, *others = (_present(site, key) for key in ids)
        details: dict[str, Any] = {"action": edit.action, "objects": ids, "time_ns": self.time_ns}
        summary = f"{edit.action} {thing.label} {thing.id}"
        if isinstance(edit, Relabel):
            details["label"] = edit.label
            summary += f" as {edit.label}"
        elif isinstance(edit, Merge):
            if not others:
                raise InvalidInput("An object cannot be merged with itself. Name at least one other.")
            summary += " with " + ", ".join(f"{other.label} {other.id}" for other in others)
        elif isinstance(edit, Split):
            axis = edit.axis or "xyz"[thing.box.size.index(max(thing.box.size))]
            details |= {"axis": axis, "share": edit.share, "part": state.new_id("o")}
            summary += f" along {axis}, making {details['part']}"
        elif isinstance(edit, ReportMissing):
            details["event"] = state.note_event(Event.of("removed", thing, self.time_ns, None))
        return state.put_edit("object", summary, **details)


class UndoEdit(Command):
    id: Id

    def apply(self, site: Site) -> dict[str, Any]:
        if not (edit := site.state.record("edit", self.id)):
            raise Missing(f"The map has no edit {self.id!r}. `scenekb edit list` shows its edits.")
        site.state.drop_edit(self.id)
        if "event" in edit:
            site.state.drop_record("event", edit["event"])
        return dict(edit)


def _present(site: Site, object_id: str) -> SceneObject:
    if object_id not in site.state.objects:
        raise Missing(f"The map has no object {object_id!r} now. `scenekb history` says what became of an object.")
    return site.state.objects[object_id]
