"""Gives bodies lasting ids, and writes them to the map as objects."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from scenekb.geometry.prism import Prism
from scenekb.ingest.layer import Context
from scenekb.ingest.objects.bodies import Body
from scenekb.ingest.objects.lessons import Lessons
from scenekb.ingest.objects.naming import Name, Namer
from scenekb.ingest.objects.portraits import Portraits
from scenekb.ingest.objects.regrouping import Regrouped
from scenekb.ingest.objects.second_labels import SECOND_LABEL, second_label
from scenekb.ingest.objects.segment_records import assign_segments
from scenekb.ingest.objects.workspace import Workspace
from scenekb.perception.vocabulary import Vocabulary
from scenekb.scene.objects import UNNAMED, Appearance, SceneObject


class Publisher:
    def __init__(self, context: Context, work: Workspace) -> None:
        self._work, self._state, self._models = work, work.state, context.models
        self._namer = Namer(context.models)
        self.portraits = Portraits(context, work, self._namer)
        self._lessons = Lessons(self._state, context.models, self.portraits.shot)
        self.born: list[str] = []

    @property
    def vocabulary(self) -> Vocabulary:
        return self._models.vocabulary

    def publish(self, regrouped: Regrouped) -> None:
        self.portraits.take(regrouped.changed)
        for body in regrouped.changed:
            self.put(body)
        for body, number in regrouped.ended:
            heir = self._work.bodies.get(number) if number else None
            self.drop(body, heir.object_id if heir else None)

    def put(self, body: Body) -> None:
        name = self._namer.name(body) if body.portrait else None
        if name is None and body.portrait and self._work.is_pinned(body):
            name = Name(UNNAMED, 0.0)
        if name is None:
            self.drop(body)
        else:
            if not body.object_id:
                body.object_id = self._state.new_id("o")
                self.born.append(body.object_id)
            self._put_object(body.object_id, body, name)
        assign_segments(self._state, body.segments, body.object_id)

    def drop(self, body: Body, merged_into: str | None = None) -> None:
        if body.object_id and self._state.record("object_body", body.object_id) == body.number:
            self._state.drop_record("object_body", body.object_id)
            self._state.drop_record(SECOND_LABEL, body.object_id)
            self._state.drop_object(body.object_id, merged_into)
        body.object_id = None

    def refresh_seen(self, numbers: Iterable[int]) -> None:
        """For bodies that were seen again and have not changed."""
        for body in map(self._work.bodies.get, sorted(numbers)):
            if body and body.object_id:
                self._state.put_object(replace(self._state.unedited[body.object_id], **_seen(body)))

    def hand_over(self, new_id: str, old: SceneObject, seen_ns: dict[str, list[int]]) -> SceneObject:
        """A thing that has turned up elsewhere gets back its id, its name and its past."""
        body, new = self._work.bodies.of_object(new_id), self._state.unedited[new_id]
        for deployment, span in seen_ns.items():
            for time_ns in span:
                body.note_seen(0, deployment, time_ns)
        self.drop(body, old.id)
        body.object_id = old.id
        named = old if old.source != "perceived" or old.confidence >= new.confidence else new
        self._put_object(old.id, body, Name(named.label, named.confidence))
        self._state.put_object(replace(self._state.unedited[old.id], source=old.source))
        assign_segments(self._state, body.segments, old.id)
        return self._state.unedited[old.id]

    def _put_object(self, object_id: str, body: Body, name: Name) -> None:
        before, box = self._state.unedited.get(object_id), self._work.in_map(body.shape.box)
        appearance, wider = self._namer.appearance(body), body.portrait and body.portrait.surroundings
        surroundings = appearance if wider is None else self._models.vocabulary.appearance([wider])
        thing = SceneObject(
            object_id,
            name.label,
            box,
            Prism(body.shape.footprint_xy + self._work.origin[:2], box.min[2], box.max[2]),
            "perceived",
            name.confidence,
            _same(before.appearance if before else None, appearance),
            _same(before.surroundings if before else None, surroundings),
            views=tuple(body.views),
            keyframes=tuple(body.keyframes),
            **_seen(body),
        )
        if before and before.source != "perceived":
            thing = replace(thing, label=before.label, confidence=before.confidence, source=before.source)
        if appearance:
            if kind := self._lessons.recognize(body, appearance, is_one=False):
                thing = replace(thing, label=kind.lesson.name, confidence=kind.confidence)
            one = self._lessons.recognize(body, appearance, is_one=True)
            thing = replace(thing, name=self._lessons.name_for(object_id, one))
        self._state.put_record("object_body", object_id, body.number)
        self._state.put_object(thing)
        if second := second_label(self._work, self.vocabulary, body, thing.label):
            self._state.put_record(SECOND_LABEL, object_id, second)
        else:
            self._state.drop_record(SECOND_LABEL, object_id)
        if not before or before.views[:1] != thing.views[:1]:
            self._state.put_crop(object_id, self.portraits.picture(thing.views[0]))


def _same(old: Appearance | None, new: Appearance | None) -> Appearance | None:
    """The earlier value if nothing has changed, so that its vector is not written again."""
    return old if old and new and np.array_equal(old.embedding, new.embedding) else new


def _seen(body: Body) -> dict[str, Any]:
    spans = sorted((first, last, name) for name, (first, last) in body.seen_ns.items())
    return {
        "first_seen_ns": spans[0][0],
        "last_seen_ns": max(last for _, last, _ in spans),
        "deployments": tuple(name for *_, name in spans),
    }
