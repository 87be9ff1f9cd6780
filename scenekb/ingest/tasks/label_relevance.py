"""How relevant a thing that is known only by its label is to each task."""

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Floats
from scenekb.ingest.tasks.task_set import TaskSet, cosines
from scenekb.ingest.tasks.wording import stems
from scenekb.perception.models import Models
from scenekb.scene.objects import UNNAMED

# For all-MiniLM-L6-v2, a task and what it is about score 0.45 to 0.8, and other household things up to 0.44.
_RELEVANT_COSINE = 0.45
_COSINE_PER_LOGIT = 0.05
# A long sentence dilutes its cosine to each of the things that it names.
_NAMED_SCORE = 0.75


class LabelRelevance:
    def __init__(self, task_set: TaskSet, models: Models) -> None:
        self._task_set, self._models = task_set, models
        self._task_stems = [f" {stems(task)} " for task in task_set.tasks]
        self._known: dict[str, Floats] = {}

    def by_name(self, labels: list[str]) -> Floats:
        """Labels x tasks, for those that a task names."""
        named = {label: [f" {stems(label)} " in task for task in self._task_stems] for label in set(labels) - {UNNAMED}}
        rows = [named.get(label) or [False] * len(self._task_stems) for label in labels]
        return _NAMED_SCORE * np.array(rows).reshape(-1, len(self._task_stems))

    def scores(self, labels: list[str]) -> Floats:
        """Labels x tasks, on the scale of `margin_scores`."""
        if new := sorted(set(labels).difference(self._known)):
            similarities = cosines(self._models.words.embed_texts(new), self._task_set.word_vectors)
            scores = np.maximum(expit((similarities - _RELEVANT_COSINE) / _COSINE_PER_LOGIT), self.by_name(new))
            self._known.update(zip(new, scores, strict=True))
        return np.array([self._known[label] for label in labels]).reshape(-1, len(self._task_stems))
