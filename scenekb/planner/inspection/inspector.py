"""Runs one inspection: captions first, then masks for what was named, then one change to the map."""

import hashlib
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import Busy, Missing
from scenekb.geometry.arrays import Floats, Image
from scenekb.geometry.box import Box
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.store import Store
from scenekb.ingest.command import Command
from scenekb.ingest.commands.inspection import Caption, Find, RecordInspection
from scenekb.perception.crops import object_crop
from scenekb.perception.loading import DEFAULT_MASKER
from scenekb.perception.models import Models
from scenekb.perception.slow import models as slow
from scenekb.planner.inspection.checking import belief, names_in
from scenekb.planner.inspection.finding import finds_of, jpeg_of
from scenekb.planner.inspection.photos import TILES, WHOLE, Photo, Window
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
_SEARCHED_TILES = 3
_REMEMBERED = 64
_NICENESS = 15  # of its thread, so that mapping goes first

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
        self._memory: dict[object, Any] = {}

    def close(self) -> None:
        self._looker.shutdown(wait=False, cancel_futures=True)
        self._slow.close()

    def inspect(self, reader: MapReader, request: Inspect, by: str) -> Inspection:
        phrase = request.phrase and re.sub(r"^(?:an?|the|my) ", "", " ".join(request.phrase.lower().split()))
        scope = scope_at(reader, request.id) if request.id else scope_for(reader, self._of(reader), phrase or "")
        only_named = not phrase and [thing.id for thing in scope.things] == [request.id]
        key = self._key(reader, request.id, phrase, scope)
        earlier = reader.record("inspection", key)
        result = earlier or self._look(reader, scope, phrase, only_named, key, by)
        return _report(self._store.reader(reader.name), result, cached=bool(earlier))

    def _of(self, reader: MapReader) -> Models:
        return self._models.of_map(reader.model)

    def _key(self, reader: MapReader, target: str | None, phrase: str | None, scope: Scope) -> str:
        """What inspections add must not change it; a better view must."""
        origins = reader.records("provenance", [thing.id for thing in scope.things])
        mapped = [thing for thing in scope.things if origins.get(thing.id, {}).get("change") != "added"]
        views = [view for thing in mapped for view in thing.views] if target else scope.spread
        asked = target, phrase, views, self._captioner, self._maskers, reader.model
        return hashlib.sha256(repr(asked).encode()).hexdigest()[:32]

    def _look(
        self, reader: MapReader, scope: Scope, phrase: str | None, only_named: bool, key: str, by: str
    ) -> dict[str, Any]:
        photo = cache(lambda keyframe: Photo(reader.keyframe(keyframe)))
        unsure = [] if phrase else sorted(scope.things, key=lambda thing: thing.confidence)[:_CAPTIONS_PER_VICINITY]

        def look() -> tuple[list[Caption], list[Find]]:
            captions = [self._caption(reader, thing, photo(thing.views[0].keyframe)) for thing in unsure]
            return captions, [] if only_named else self._find(reader, scope, phrase, photo)

        captions, finds = self._in_turn(look)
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
        beliefs = [(belief(self._of(reader), name, looks)[0], name) for name in names_in(text) if looks]
        confidence, name = max(beliefs, default=(0, None))
        label = name if confidence >= _SURE_CAPTION else None
        return Caption(id=thing.id, text=text, label=label, confidence=confidence, keyframe=photo.keyframe.id)

    def _find(self, reader: MapReader, scope: Scope, phrase: str | None, photo: Callable[[int], Photo]) -> list[Find]:
        searched = [photo(keyframe) for keyframe in scope.searched]
        phrases = [phrase] if phrase else names_in(self._say(searched[0].upright, _WHAT_IS_THERE))
        windows = (
            [(each, WHOLE) for each in searched] if scope.bounds else self._likeliest(reader, searched, phrases[0])
        )
        proposals = [one for part in windows if phrases for one in self._proposals(reader, *part, phrases)]
        if bounds := scope.bounds:
            proposals = [one for one in proposals if bounds.overlaps(Box.around(one.points.mean(0, keepdims=True)))]
        photos = {each.keyframe.id: each for each in searched}
        for keyframe in scope.witnesses:
            with suppress(Missing):
                photos[keyframe] = photo(keyframe)
        finds = [find for wanted in phrases for find in finds_of(self._of(reader), wanted, proposals, photos)]
        return sorted(finds, key=lambda find: -find.confidence)

    def _proposals(self, reader: MapReader, photo: Photo, window: Window, phrases: list[str]) -> list[Proposal]:
        models = self._of(reader)
        if self._grounder:
            return grounded_proposals(photo, self._slow, models, self._grounder, phrases)
        return self._remembered(reader, photo, window, lambda: seeded_proposals(photo, window, models))

    def _likeliest(self, reader: MapReader, photos: list[Photo], phrase: str) -> list[tuple[Photo, Window]]:
        """The best tile of each of the best pictures. A small thing shows in a tile, and SAM sees it enlarged."""
        embed, best = self._of(reader).embedder.embed_images, []
        for photo in photos:
            tiles = [np.ascontiguousarray(tile.of(photo.upright)) for tile in TILES]
            vectors: list[Floats] = self._remembered(
                reader, photo, None, partial(list, (embed([tile])[0] for tile in tiles))
            )
            beliefs = belief(self._of(reader), phrase, vectors)
            best.append((beliefs.max(), photo, TILES[beliefs.argmax()]))
        return [(photo, tile) for _, photo, tile in sorted(best, key=lambda entry: -entry[0])[:_SEARCHED_TILES]]

    def _remembered(self, reader: MapReader, photo: Photo, window: Window | None, work: Callable[[], T]) -> T:
        """Work that serves every phrase."""
        key = reader.row.uid, reader.model, photo.keyframe.id, photo.keyframe.map_T_camera.tobytes(), window
        self._memory[key] = self._memory.pop(key, None) or work()
        if len(self._memory) > _REMEMBERED:
            del self._memory[next(iter(self._memory))]
        return self._memory[key]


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
