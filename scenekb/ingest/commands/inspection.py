"""What slow mode saw enters the map, with where it came from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Base64Bytes, BaseModel, Field

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.command import Command
from scenekb.ingest.details.inspected import LEFT, found_by_inspection, same_place
from scenekb.ingest.details.layer import PartLayer
from scenekb.ingest.details.looks import Look
from scenekb.ingest.details.parts import part_of
from scenekb.ingest.details.traces import TRACE
from scenekb.ingest.site import Site
from scenekb.scene.events import Event
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import object_from
from scenekb.scene.objects import SceneObject, View
from scenekb.scene.packing import unpack

_PART_MARGIN_M = 0.02
_SAME_LENGTH = 1.6
_SURE = 0.5
_HOLDER_TIMES = 2.5  # within the box of a thing that is not this much longer, a find is part of it


class Provenance(BaseModel):
    change: Literal["added", "relabelled"]
    models: list[str]
    keyframes: list[int]
    time: str
    by: str = Field(description="The token that asked for the inspection")
    earlier_label: str | None = None


class Caption(BaseModel):
    id: str
    text: str = Field(description="What the vision model said. It may be wrong")
    label: str | None = Field(description="The label that it gives, if the embedder bore it out")
    confidence: float
    keyframe: int


class Find(BaseModel):
    label: str
    confidence: float
    object_id: str | None = Field(default=None, description="If it is a mapped object")
    box: Box
    footprint_xy: list[tuple[float, float]]
    embedding: list[float]
    views: list[View]
    deployments: list[str]
    seen_ns: list[int]
    crop: Base64Bytes
    trace: Base64Bytes = Field(description="A `Trace`, packed")


class RecordLook(BaseModel):
    phrase: str
    views: str
    finds: list[Find]
    refuted: list[str]
    likeliest: str | None = None
    is_news: bool = Field(default=True, description="False if no picture was worth loading")


class RecordLooks(Command):
    """What is no mapped object is kept as a part, so that the objects stay as they are."""

    looks: list[RecordLook]

    def apply(self, site: Site) -> dict[str, Any]:
        for look in self.looks:
            _note_look(site, look, lambda _: None)
        return {}


def _note_look(site: Site, look: RecordLook, as_object: Callable[[Find], str | None]) -> dict[str, float]:
    state, layer, hits = site.state, site.layer(PartLayer), dict[str, float]()
    for find in (find for find in look.finds if not _has_left(state, find)):
        if not (key := _same_as(state, find) or _returned(site, find) or as_object(find)):
            near = (part_of(state, key) for key in layer.parts.index.overlapping(find.box))
            twins = (part.id for part in near if part and part.label == find.label and same_place(part.box, find.box))
            layer.parts.put(_kept(site, key := next(twins, None) or state.new_id("part"), find))
        hits.setdefault(key, find.confidence)
    layer.note(look.phrase, Look(look.views, hits, [key for key in look.refuted if key not in hits], look.likeliest))
    return hits


def _kept(site: Site, key: str, find: Find) -> SceneObject:
    site.state.put_crop(key, find.crop)
    site.state.put_record(TRACE, key, unpack(find.trace))
    return SceneObject(
        key,
        find.label,
        find.box,
        Prism(np.array(find.footprint_xy), find.box.min[2], find.box.max[2]),
        "inspected",
        find.confidence,
        site.models.vocabulary.appearance([np.array(find.embedding)]),
        first_seen_ns=min(find.seen_ns),
        last_seen_ns=max(find.seen_ns),
        deployments=tuple(find.deployments),
        views=tuple(find.views),
        keyframes=tuple(view.keyframe for view in find.views),
    )


def _has_left(state: MapState, find: Find) -> bool:
    """The picture that shows it is older than its going."""
    left = ((keyframe, object_from(record)) for keyframe, record in state.records(LEFT).values())
    return any(find.views[0].keyframe < keyframe and same_place(thing.box, find.box) for keyframe, thing in left)


def _returned(site: Site, find: Find) -> str | None:
    """An object of slow mode's that has gone, and turns up elsewhere, gets back its id."""
    state = site.state
    for key, (_, record) in state.records(LEFT).items():
        old, origin = object_from(record), state.record("provenance", key)
        is_later = min(find.seen_ns) > (old.last_seen_ns or 0) and key not in state.unedited
        if origin and is_later and old.label == find.label and 1 / 2 < sum(old.box.size) / sum(find.box.size) < 2:
            state.put_object(thing := replace(_kept(site, key, find), first_seen_ns=old.first_seen_ns))
            state.note_event(Event.of("moved", thing, max(find.seen_ns), find.deployments[0], from_box=old.box))
            return key
    return None


class RecordInspection(Command):
    """The result is kept under `key`, so that the same look is never paid for twice."""

    key: str
    captions: list[Caption]
    looks: list[RecordLook]
    captioner: str
    maskers: list[str]
    time: str
    by: str

    def apply(self, site: Site) -> dict[str, Any]:
        state = site.state
        if earlier := state.record("inspection", self.key):
            return earlier
        relabelled = [caption.id for caption in self.captions if self._relabel(state, caption)]
        before, known = set(state.record_keys("provenance")), list[str]()
        for look in self.looks:
            for key, confidence in _note_look(site, look, partial(self._add, site)).items():
                named = Caption(id=key, text="", label=look.phrase, confidence=confidence, keyframe=0)
                (relabelled if confidence >= _SURE and self._relabel(state, named) else known).append(key)
        added = [key for key in dict.fromkeys(known) if key not in before and found_by_inspection(state, key)]
        result = {
            "captions": [caption.model_dump() for caption in self.captions],
            "relabelled": relabelled,
            "added": added,
            "known": [key for key in dict.fromkeys(known) if key not in added],
        }
        state.put_record("inspection", self.key, result)
        return result

    def _relabel(self, state: MapState, caption: Caption) -> bool:
        thing = state.unedited.get(caption.id)
        # A label that was supplied, imported or edited is not a guess.
        if not (thing and caption.label) or thing.id in state.held or thing.confidence >= caption.confidence:
            return False
        if thing.source != "perceived" or thing.label == caption.label:
            return False
        state.put_object(replace(thing, label=caption.label, confidence=caption.confidence, source="inspected"))
        self._note(
            state,
            thing.id,
            "relabelled",
            [self.captioner] if caption.text else self.maskers,
            [caption.keyframe or thing.views[0].keyframe],
            thing.label,
        )
        return True

    def _add(self, site: Site, find: Find) -> str | None:
        """None for a part: within a thing that is not much longer, it is a piece of that."""
        state = site.state
        for thing in map(state.objects.__getitem__, state.object_index.overlapping(find.box)):
            is_no_holder = max(find.box.size) < max(thing.box.size) < _HOLDER_TIMES * max(find.box.size)
            if is_no_holder and thing.box.grown(_PART_MARGIN_M).holds(find.box.center):
                return None
        state.put_object(thing := _kept(site, state.new_id("i"), find))
        self._note(state, thing.id, "added", self.maskers, list(thing.keyframes))
        return thing.id

    def _note(
        self, state: MapState, key: str, change: Any, models: list[str], keyframes: list[int], label: str | None = None
    ) -> None:
        origin = Provenance(
            change=change,
            models=[*models, state.model],
            keyframes=keyframes,
            time=self.time,
            by=self.by,
            earlier_label=label,
        )
        state.put_record("provenance", key, origin.model_dump())


def _same_as(state: MapState, find: Find) -> str | None:
    """The object that is this find. One that a person dismissed stays dismissed."""
    if find.object_id in state.objects:
        return find.object_id
    for key in [*state.object_index.overlapping(find.box), *sorted(state.held)]:
        box = (state.objects.get(key) or state.held[key]).box
        if same_place(box, find.box) and max(box.size) < _SAME_LENGTH * max(find.box.size):
            return key
    return None
