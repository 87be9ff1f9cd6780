"""Runs one inspection: captions first, then masks for what was named, then one change to the map."""

import hashlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import Busy, InvalidInput
from scenekb.geometry.arrays import Floats, Image
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.store import Store
from scenekb.ingest.command import Command
from scenekb.ingest.commands.inspection import Caption, RecordInspection, RecordLook, RecordLooks
from scenekb.ingest.details.inspected import LEFT
from scenekb.ingest.details.looks import look_for, plain_phrase
from scenekb.perception.crops import jpeg_of, object_crop
from scenekb.perception.loading import DEFAULT_MASKER
from scenekb.perception.models import Models
from scenekb.perception.slow import models as slow
from scenekb.planner.inspection.checking import Wanted, names_in
from scenekb.planner.inspection.photos import Photo
from scenekb.planner.inspection.scope import things_at
from scenekb.planner.inspection.search import Search
from scenekb.planner.inspection.spots import MOST_VIEWS, Sketch
from scenekb.planner.llm.client import Llm
from scenekb.queries.answers import Match
from scenekb.queries.matches import describe
from scenekb.queries.typed.language import Phrase
from scenekb.scene.fields import Id
from scenekb.scene.object_records import iso_time
from scenekb.scene.objects import SceneObject

SPOTS = 4  # for each phrase of a query or a task set

_CAPTIONS_PER_VICINITY = 3
_SURE_CAPTION = 0.5
_MOST_WAITING = 8
_SLOW_SPOTS = 8
_AROUND_M = 0.5
_REMEMBERED = 2 * MOST_VIEWS
_NICENESS = 5  # of its thread: mapping goes first, but a caller is waiting

T = TypeVar("T")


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
        self._maskers = [*filter(None, [grounder]), DEFAULT_MASKER]
        self._looker = ThreadPoolExecutor(1, "inspection", initializer=os.nice, initargs=(_NICENESS,))
        self._queue = threading.Semaphore(_MOST_WAITING)
        self._memory: dict[object, Sketch | None] = {}

    def close(self) -> None:
        self._looker.shutdown(wait=False, cancel_futures=True)
        self._slow.close()

    def inspect(self, reader: MapReader, request: Inspect, by: str) -> Inspection:
        phrase, things = (
            request.phrase and plain_phrase(request.phrase),
            things_at(reader, request.id) if request.id else [],
        )
        if not (things or reader.record_keys("study")):
            raise InvalidInput(
                f"Map {reader.name!r} has no studied pictures to look at. Ingest a recording, or run `maps rederive`."
            )
        key = self._key(reader, request.id, phrase, things)
        earlier = reader.record("inspection", key)
        result = earlier or self._look(reader, things, phrase, [thing.id for thing in things] == [request.id], key, by)
        return _report(self._store.reader(reader.name), result, cached=bool(earlier))

    def look_closer(self, reader: MapReader, phrases: list[str], budget_s: float = 1) -> MapReader:
        """For a query or a task set, unless mapping or other looks have the cores. Returns the map as it is then.

        No phrase is begun once the budget is spent.
        """
        if not (budget_s and reader.record_keys("study")) or reader.backlog():
            return reader
        search, deadline = self._search(reader), time.monotonic() + budget_s
        due = [phrase for phrase in dict.fromkeys(map(plain_phrase, phrases)) if search.is_due(phrase, SPOTS)]

        def look() -> list[RecordLook]:
            looks = (search.look(phrase, SPOTS) for phrase in due if time.monotonic() < deadline)
            return [one for one in looks if one.is_news or look_for(one.phrase, reader.record)]

        with suppress(Busy):
            if due and (looks := self._in_turn(look)):
                self._run(reader.name, RecordLooks(looks=looks))
                return self._store.reader(reader.name)
        return reader

    def _of(self, reader: MapReader) -> Models:
        return self._models.of_map(reader.model)

    def _search(self, reader: MapReader, grounder: str | None = None) -> Search:
        def ground(image: Image, phrase: str) -> Floats:
            return self._slow.ground(grounder or "", image, [phrase])

        return Search(reader, self._of(reader), self._remembered, ground if grounder else None)

    def _key(self, reader: MapReader, target: str | None, phrase: str | None, things: list[SceneObject]) -> str:
        """What inspections add must not change it; a better view must."""
        origins = reader.records("provenance", [thing.id for thing in things])
        mapped = [thing for thing in things if origins.get(thing.id, {}).get("change") != "added"]
        views = [view for thing in mapped for view in thing.views] if target else reader.record_keys("study")
        asked = target, phrase, views, reader.record_keys(LEFT), self._captioner, self._maskers, reader.model
        return hashlib.sha256(repr(asked).encode()).hexdigest()[:32]

    def _look(
        self, reader: MapReader, things: list[SceneObject], phrase: str | None, is_one: bool, key: str, by: str
    ) -> dict[str, Any]:
        search = self._search(reader, self._grounder)
        unsure = [] if phrase else sorted(things, key=lambda thing: thing.confidence)[:_CAPTIONS_PER_VICINITY]
        bounds = Box.around(np.concatenate([thing.box for thing in things])).grown(_AROUND_M) if things else None

        def look() -> tuple[list[Caption], list[RecordLook]]:
            captions = [self._caption(reader, thing, search.photo(thing.views[0].keyframe)) for thing in unsure]
            if phrase or is_one:
                return captions, [search.look(phrase, _SLOW_SPOTS, bounds)] if phrase else []
            names = names_in(self._say(search.photo(things[0].views[0].keyframe).upright, _WHAT_IS_THERE))
            return captions, [search.look(name, SPOTS, bounds) for name in names]

        captions, looks = self._in_turn(look)
        command = RecordInspection(
            key=key,
            captions=captions,
            looks=looks,
            captioner=self._captioner,
            maskers=self._maskers,
            time=iso_time(time.time_ns()) or "",
            by=by,
        )
        return self._run(reader.name, command)

    def _in_turn(self, work: Callable[[], T]) -> T:
        if not self._queue.acquire(blocking=False):
            raise Busy(f"{_MOST_WAITING} inspections are waiting. Try again in a minute.")
        try:
            return self._looker.submit(work).result()
        finally:
            self._queue.release()

    def _say(self, image: Image, question: Question) -> str:
        if self._vision:
            return self._vision.caption(jpeg_of(image, 1024), question.text)[:500]
        return self._slow.caption(image, *question)

    def _caption(self, reader: MapReader, thing: SceneObject, photo: Photo) -> Caption:
        text = self._say(object_crop(photo.color, thing.views[0][1:], photo.roll_deg), _WHAT_IS_IT)
        looks = [thing.appearance.embedding] if thing.appearance else []
        beliefs = [(Wanted(self._of(reader), name).belief(looks)[0], name) for name in names_in(text) if looks]
        confidence, name = max(beliefs, default=(0, None))
        label = name if confidence >= _SURE_CAPTION else None
        return Caption(id=thing.id, text=text, label=label, confidence=confidence, keyframe=photo.keyframe.id)

    def _remembered(self, key: object, work: Callable[[], Sketch | None]) -> Sketch | None:
        """Work that serves every phrase."""
        self._memory[key] = self._memory.pop(key, None) or work()
        if len(self._memory) > _REMEMBERED:
            del self._memory[next(iter(self._memory))]
        return self._memory[key]


def _report(reader: MapReader, result: dict[str, Any], cached: bool) -> Inspection:
    captions = [Caption(**caption) for caption in result["captions"]]
    lists = {}
    for kind in ("added", "relabelled", "known"):
        nodes = reader.nodes("Object", result[kind]) | reader.nodes("Part", result[kind])
        lists[kind] = describe(reader, {key: nodes[key]["confidence"] for key in result[kind] if key in nodes})
    words = {"added": "Added", "relabelled": "Relabelled", "known": "Already in the map"}
    said = [f"{words[k]}: {', '.join(f'{m.label} ({m.id})' for m in found)}." for k, found in lists.items() if found]
    text = " ".join(said) or "A closer look changed nothing."
    return Inspection(text=text, captions=captions, cached=cached, revision=reader.revision, **lists)
