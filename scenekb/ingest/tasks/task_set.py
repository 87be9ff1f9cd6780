"""A named list of tasks, and how relevant a thing is to each of them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scenekb.errors import InvalidInput, Missing, TooLarge
from scenekb.geometry.arrays import Floats
from scenekb.ingest.tasks.wording import phrases_of
from scenekb.perception.calibration import margin_scores
from scenekb.perception.models import Models
from scenekb.scene.objects import Appearance

RECORD = "task_set"
MAX_TASKS = 500
_MAX_TASK_CHARACTERS = 2000
_CHUNK = 4096


def no_such_set(name: str) -> Missing:
    return Missing(
        f"This map has no task set {name!r}. `scenekb tasks list` shows its sets, and `tasks set` makes one."
    )


def checked_tasks(texts: Sequence[str], models: Models) -> list[str]:
    """Without blanks and repeats: a repeat would split one task's relevance in two."""
    distinct: dict[str, str] = {}
    for task in filter(None, (" ".join(text.split()) for text in texts)):
        distinct.setdefault(task.casefold(), task)
    if not distinct:
        raise InvalidInput('A task set needs at least one task that is not blank, such as "fetch the red mug".')
    if len(distinct) > MAX_TASKS:
        raise TooLarge(f"{len(distinct)} tasks are more than the {MAX_TASKS} that a set takes. Split them into sets.")
    for task in distinct.values():
        if len(task) > _MAX_TASK_CHARACTERS or not (models.embedder.fits(task) and models.words.fits(task)):
            raise InvalidInput(f"The task {task[:60]!r}... is longer than the text encoder reads. Shorten or split it.")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in task):
            raise InvalidInput(f"The task {task!r} holds a control character. Remove it.")
    return list(distinct.values())


@dataclass(frozen=True, eq=False)
class TaskSet:
    name: str
    tasks: list[str]
    image_vectors: Floats  # of each task's phrases in turn, in the space of the map's appearances
    phrase_counts: list[int]
    word_vectors: Floats  # of each task, in the space of its labels

    @classmethod
    def embedded(cls, name: str, tasks: list[str], models: Models) -> "TaskSet":
        phrases = [phrases_of(task) for task in tasks]
        image_vectors = models.embedder.embed_texts([phrase for own in phrases for phrase in own])
        counts = [len(own) for own in phrases]
        return cls(name, tasks, image_vectors, counts, models.words.embed_texts(tasks))

    def record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def appearance_scores(self, appearances: Sequence[Appearance]) -> Floats:
        """n x tasks. A task scores as the best of its phrases."""
        firsts = np.cumsum([0, *self.phrase_counts[:-1]])
        scores = np.empty((len(appearances), len(self.tasks)))
        for start in range(0, len(appearances), _CHUNK):
            chunk = appearances[start : start + _CHUNK]
            similarities = cosines(np.array([appearance.embedding for appearance in chunk]), self.image_vectors)
            baselines = np.array([[appearance.baseline] for appearance in chunk])
            scores[start : start + _CHUNK] = np.maximum.reduceat(margin_scores(similarities - baselines), firsts, 1)
        return scores


def cosines(a: Floats, b: Floats) -> Floats:
    # A matrix product's last bits depend on its shape, and a row must score the same in every batch.
    return (a.astype(np.float64) @ b.astype(np.float64).T).round(6)
