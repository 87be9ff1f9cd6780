"""Runs one inspection: captions first, then masks for what was named, then one change to the map."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import Busy, Missing, Unavailable
from scenekb.geometry.arrays import Image
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.store import Store
from scenekb.ingest.command import Command
from scenekb.ingest.commands.inspection import Caption, Find, RecordInspection
from scenekb.perception.crops import object_crop
from scenekb.perception.models import Models
from scenekb.perception.slow import models as slow
from scenekb.planner.inspection.checking import belief, names_in
from scenekb.planner.inspection.finding import finds_of, jpeg_of
from scenekb.planner.inspection.photos import Photo
from scenekb.planner.inspection.proposals import Proposal, grounded_proposals, seeded_proposals
from scenekb.planner.inspection.scope import Scope, scope_at, scope_for
from scenekb.planner.llm.client import Llm
from scenekb.queries.answers import Match
from scenekb.queries.matches import describe
from scenekb.queries.typed.language import Phrase
from scenekb.scene.fields import Id
from scenekb.scene.object_records import iso_time
from scenekb.scene.objects import SceneObject

_CAPTIONS_PER_VICINITY = 3
_SURE_CAPTION = 0.5
_MOST_WAITING = 8
_REMEMBERED_KEYFRAMES = 16


class Question(NamedTuple):
    text: str
    opening: str  # of the reply


_WHAT_IS_IT = Question("What is the object in the middle of this picture? Give only its name.", "The image shows a")
_WHAT_IS_THERE = Question("Name the objects in this picture, separated by commas.", "The objects are a")


class Inspect(BaseModel):
    """Takes a slow second look at stored pictures, and adds what it finds to the map."""

    model_config = ConfigDict(extra="forbid")

    id: Id | None = Field(default=None, description="The object or vicinity to look at")
    phrase: Phrase | None = Field(default=None, description="The name of a thing to look for: there, or anywhere")

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if not (self.id or self.phrase):
            raise ValueError("give an id, a phrase or both")
        return self


class Inspection(BaseModel):
    text: str
    captions: list[Caption]
    added: list[Match]
    relabelled: list[Match]
    known: list[Match] = Field(description="What was found, and was in the map already")
    cached: bool
    revision: int


class Inspector:
    def __init__(
        self,
        store: Store,
        models: Models,
        run: Callable[[str, Command], dict[str, Any]],
        vision: Llm | None,
        grounder: str | None,
    ) -> None:
        self._store, self._models, self._run, self._vision, self._grounder = store, models, run, vision, grounder
        self._slow = slow.SlowModels(models.device)
        self._captioner = vision.model if vision else slow.CAPTIONER
        self._maskers = [*filter(None, [grounder]), slow.MASKER]
        self._turn, self._queue = threading.Lock(), threading.Semaphore(_MOST_WAITING)
        self._proposed: dict[tuple[str, int, bytes], list[Proposal]] = {}

    @property
    def why_no_captions(self) -> str | None:
        return None if self._vision or slow.is_installed() else slow.NOT_INSTALLED

    def close(self) -> None:
        self._slow.close()

    def inspect(self, reader: MapReader, request: Inspect, by: str) -> Inspection:
        phrase = request.phrase and " ".join(request.phrase.lower().split())
        scope = scope_at(reader, request.id) if request.id else scope_for(reader, self._models, phrase or "")
        only_named = not phrase and [thing.id for thing in scope.things] == [request.id]
        if not (slow.is_installed() or (only_named and self._vision)):
            raise Unavailable(slow.NOT_INSTALLED)
        key = self._key(request.id, phrase, scope)
        earlier = reader.record("inspection", key)
        result = earlier or self._look(reader, scope, phrase, only_named, key, by)
        return _report(self._store.reader(reader.name), result, cached=bool(earlier))

    def _key(self, target: str | None, phrase: str | None, scope: Scope) -> str:
        """What inspections add must not change it; a better view must."""
        views = [view for thing in scope.things for view in thing.views] if target else scope.searched
        asked = target, phrase, views, self._captioner, self._maskers, self._models.embedder_name
        return hashlib.sha256(repr(asked).encode()).hexdigest()[:32]

    def _look(
        self, reader: MapReader, scope: Scope, phrase: str | None, only_named: bool, key: str, by: str
    ) -> dict[str, Any]:
        photo = cache(lambda keyframe: Photo(reader.keyframe(keyframe)))
        unsure = [] if phrase else sorted(scope.things, key=lambda thing: thing.confidence)[:_CAPTIONS_PER_VICINITY]
        with self._taking_turns():
            captions = [self._caption(thing, photo(thing.views[0].keyframe)) for thing in unsure]
            finds = [] if only_named else self._find(reader, scope, phrase, photo)
        command = RecordInspection(
            key=key,
            captions=captions,
            finds=finds,
            captioner=self._captioner,
            maskers=self._maskers,
            time=iso_time(time.time_ns()) or "",
            by=by,
        )
        return self._run(reader.name, command)

    @contextmanager
    def _taking_turns(self) -> Iterator[None]:
        if not self._queue.acquire(blocking=False):
            raise Busy(f"{_MOST_WAITING} inspections are waiting. Try again in a minute.")
        try:
            with self._turn:
                yield
        finally:
            self._queue.release()

    def _say(self, image: Image, question: Question) -> str:
        if self._vision:
            return self._vision.caption(jpeg_of(image, 1024), question.text)[:500]
        return self._slow.caption(image, *question)

    def _caption(self, thing: SceneObject, photo: Photo) -> Caption:
        text = self._say(object_crop(photo.color, thing.views[0][1:], photo.roll_deg), _WHAT_IS_IT)
        name = next(iter(names_in(text)), None)
        confidence = belief(self._models, name, [thing.appearance.embedding])[0] if name and thing.appearance else 0
        label = name if confidence >= _SURE_CAPTION else None
        return Caption(id=thing.id, text=text, label=label, confidence=confidence, keyframe=photo.keyframe.id)

    def _find(self, reader: MapReader, scope: Scope, phrase: str | None, photo: Callable[[int], Photo]) -> list[Find]:
        searched = [photo(keyframe) for keyframe in scope.searched]
        phrases = [phrase] if phrase else names_in(self._say(searched[0].upright, _WHAT_IS_THERE))
        proposals = [one for each in searched if phrases for one in self._proposals(reader, each, phrases)]
        if bounds := scope.bounds:
            proposals = [one for one in proposals if bounds.overlaps(Box.around(one.points.mean(0, keepdims=True)))]
        photos = {each.keyframe.id: each for each in searched}
        for keyframe in scope.witnesses:
            with suppress(Missing):
                photos[keyframe] = photo(keyframe)
        finds = [find for wanted in phrases for find in finds_of(self._models, wanted, proposals, photos)]
        return sorted(finds, key=lambda find: -find.confidence)

    def _proposals(self, reader: MapReader, photo: Photo, phrases: list[str]) -> list[Proposal]:
        if self._grounder:
            return grounded_proposals(photo, self._slow, self._models.embedder, self._grounder, phrases)
        key = reader.row.uid, photo.keyframe.id, photo.keyframe.map_T_camera.tobytes()
        self._proposed[key] = self._proposed.pop(key, None) or seeded_proposals(
            photo, self._slow, self._models.embedder
        )
        if len(self._proposed) > _REMEMBERED_KEYFRAMES:
            del self._proposed[next(iter(self._proposed))]
        return self._proposed[key]


def _report(reader: MapReader, result: dict[str, Any], cached: bool) -> Inspection:
    captions = [Caption(**caption) for caption in result["captions"]]
    lists = {}
    for kind in ("added", "relabelled", "known"):
        nodes = reader.nodes("Object", result[kind])
        lists[kind] = describe(reader, {key: nodes[key]["confidence"] for key in result[kind] if key in nodes})
    words = {"added": "Added", "relabelled": "Relabelled", "known": "Already in the map"}
    said = [f"{words[k]}: {', '.join(f'{m.label} ({m.id})' for m in found)}." for k, found in lists.items() if found]
    text = " ".join(said) or "A closer look changed nothing."
    return Inspection(text=text, captions=captions, cached=cached, revision=reader.revision, **lists)
