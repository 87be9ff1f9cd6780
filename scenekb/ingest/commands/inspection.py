"""What slow mode saw enters the map, with where it came from."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Base64Bytes, BaseModel, Field

from scenekb.geometry.box import Box
from scenekb.geometry.prism import Prism
from scenekb.ingest.command import Command
from scenekb.ingest.inspected import same_place
from scenekb.ingest.site import Site
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import SceneObject, View

_PART_MARGIN_M = 0.02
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
    box: Box
    footprint_xy: list[tuple[float, float]]
    embedding: list[float]
    views: list[View]
    deployments: list[str]
    seen_ns: list[int]
    crop: Base64Bytes


class RecordInspection(Command):
    """The result is kept under `key`, so that the same look is never paid for twice."""

    key: str
    captions: list[Caption]
    finds: list[Find]
    captioner: str
    maskers: list[str]
    time: str
    by: str

    def apply(self, site: Site) -> dict[str, Any]:
        state = site.state
        if earlier := state.record("inspection", self.key):
            return earlier
        relabelled = [caption.id for caption in self.captions if self._relabel(state, caption)]
        added, known = [], []
        for find in self.finds:
            if twin := _known_as(state, find):
                known.append(twin)
            else:
                added.append(self._add(site, find))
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
        self._note(state, thing.id, "relabelled", [self.captioner], [caption.keyframe], thing.label)
        return True

    def _add(self, site: Site, find: Find) -> str:
        state = site.state
        thing = SceneObject(
            state.new_id("i"),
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
        state.put_object(thing)
        state.put_crop(thing.id, find.crop)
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


def _known_as(state: MapState, find: Find) -> str | None:
    """The object that is this find, or of which it is a part. One that a person dismissed stays dismissed."""
    for key in [*state.object_index.overlapping(find.box), *sorted(state.held)]:
        thing = state.objects.get(key) or state.held[key]
        within = thing.box.grown(_PART_MARGIN_M).holds(find.box.center)
        is_alike = thing.label.split()[-1:] == find.label.split()[-1:]
        is_no_holder = max(thing.box.size) < _HOLDER_TIMES * max(find.box.size)
        if same_place(thing.box, find.box) or (within and (is_alike or is_no_holder)):
            return key
    return None
