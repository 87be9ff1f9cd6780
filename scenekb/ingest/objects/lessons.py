"""What users have taught: examples of a kind of thing, or of one thing, which name whatever resembles them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats, Image
from scenekb.ingest.objects.bodies import Body
from scenekb.perception.models import Models
from scenekb.perception.resemblance import SAME_KIND, SAME_THING, crops_of, kinds_of, resemblance
from scenekb.scene.map_state import MapState
from scenekb.scene.objects import Appearance
from scenekb.sources.images import decode_color

LESSON = "lesson"  # the kind of its record, by its name in lower case

_SAME_KIND_COSINE = 0.6  # under this, no crop is embedded
_SAME_SIZE = 1.6
_SHOWN = 2.0  # the resemblance of an object that was itself an example


class Lesson(NamedTuple):
    name: str
    is_one: bool
    pictures: list[bytes]  # JPEGs, kept for the next embedder
    objects: list[str]
    lengths_m: list[float]  # of those objects
    model: str
    embeddings: Floats  # of the pictures


class Recognition(NamedTuple):
    lesson: Lesson
    likeness: float

    @property
    def confidence(self) -> float:
        return float(np.interp(self.likeness, (SAME_KIND, SAME_THING, _SHOWN), (0.6, 0.9, 1)))


def embedded(lesson: Lesson, models: Models) -> Lesson:
    embeddings = models.embedder.embed_images([decode_color(picture) for picture in lesson.pictures])
    return lesson._replace(model=models.embedder_name, embeddings=embeddings)


class Lessons:
    def __init__(self, state: MapState, models: Models, picture: Callable[[int], tuple[Image, float]]) -> None:
        self._state, self._models, self._picture = state, models, picture

    def recognize(self, body: Body, appearance: Appearance, is_one: bool) -> Recognition | None:
        lessons = [lesson for lesson in self._all if lesson.is_one == is_one]
        if shown := [lesson for lesson in lessons if body.object_id in lesson.objects]:
            return Recognition(shown[-1], _SHOWN)
        found, crops, length_m = [], None, max(body.shape.box.size)
        for lesson in lessons:
            cosines = kinds_of(self._models, lesson.embeddings) @ kinds_of(self._models, appearance.embedding)
            is_sized = not lesson.lengths_m or any(
                1 / _SAME_SIZE < length_m / own < _SAME_SIZE for own in lesson.lengths_m
            )
            if is_sized and cosines.max() >= _SAME_KIND_COSINE and body.finished_with is not None:
                crops = (
                    self._models.embedder.embed_images(crops_of(body.views, self._picture)) if crops is None else crops
                )
                found.append(Recognition(lesson, resemblance(lesson.embeddings, crops, cosines)))
        best = max(found, key=lambda one: one.likeness, default=None)
        return best if best and best.likeness >= (SAME_THING if is_one else SAME_KIND) else None

    def name_for(self, object_id: str, recognition: Recognition | None) -> str | None:
        """Only the object that resembles it most has a single thing's name."""
        if not recognition:
            return None
        state, name = self._state, recognition.lesson.name
        holder_id, likeness = state.record("lesson_holder", name.casefold(), (None, 0))
        if holder_id != object_id and (holder := state.unedited.get(holder_id)) and holder.name == name:
            if likeness >= recognition.likeness:
                return None
            state.put_object(replace(holder, name=None))
        state.put_record("lesson_holder", name.casefold(), (object_id, recognition.likeness))
        return name

    @cached_property
    def _all(self) -> list[Lesson]:
        lessons = {key: Lesson(*record) for key, record in self._state.records(LESSON).items()}
        for key, lesson in lessons.items():
            if lesson.model != self._models.embedder_name:
                lessons[key] = embedded(lesson, self._models)
                self._state.put_record(LESSON, key, lessons[key])
        return list(lessons.values())
