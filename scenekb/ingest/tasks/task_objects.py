"""Task objects: touching pieces, clustered at the granularity that a task set needs."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, compress

import numpy as np

from scenekb.clustering.overlaps import overlapping_pairs
from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.box import Box
from scenekb.ingest.details.looks import look_for, plain_phrase
from scenekb.ingest.tasks.grouping import Grouping, row_pairs
from scenekb.ingest.tasks.label_relevance import LabelRelevance
from scenekb.ingest.tasks.pieces import Pieces
from scenekb.ingest.tasks.quantity import SEVERAL, plurality
from scenekb.ingest.tasks.task_set import TaskSet
from scenekb.ingest.tasks.wording import stems, subject_of
from scenekb.perception.calibration import MATCH
from scenekb.perception.models import Models
from scenekb.scene.graph import Properties
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import box_properties
from scenekb.scene.objects import Appearance, SceneChanges

_TOUCH_M = 0.02
_TOGETHER_M = 0.12  # things that a task asks for as one need not touch
_UNCHECKED, _PLAIN, _PLAINEST = 0.7, 0.85, 0.95
_TOLL_BITS = 1.0


class TaskObjects(Grouping):
    kind = "TaskObject"
    id_prefix = "taskobject"
    top_k = 2
    # Two pieces with the same two best outcomes lose under 0.1 bits; with different ones, over 0.15.
    max_loss_bits = 0.12

    def __init__(self, state: MapState, task_set: TaskSet, pieces: Pieces, models: Models) -> None:
        super().__init__(state, task_set)
        self._pieces = pieces
        self._labels = LabelRelevance(task_set, models)
        worded, subjects = zip(*map(subject_of, task_set.tasks), strict=True)
        self.subjects, self._plurality = list(map(plain_phrase, subjects)), plurality(models.words, list(worded))

    def is_concerned_by(self, changes: SceneChanges) -> bool:
        """Whether a closer look for one of its tasks has been taken, or what one found has changed."""
        return not changes.looks.isdisjoint(self.subjects) or bool(
            changes.parts and changes.parts & self._verdicts().keys()
        )

    def _all_pieces(self) -> Iterable[str]:
        labels = sorted({node["label"] for _, node in self.state.object_nodes() if node["source"] == "imported"})
        is_relevant = self._labels.scores(labels).max(1) >= MATCH
        return self._pieces.keys(set(compress(labels, is_relevant)), self._verdicts())

    def _scores(self, pieces: list[str]) -> Floats:
        present = {row: piece for row, key in enumerate(pieces) if (piece := self._pieces.get(key))}
        seen = {row: piece.appearance for row, piece in present.items() if piece.appearance and not piece.part_id}
        named = {row: piece.whole.label for row, piece in present.items() if piece.whole and not piece.appearance}
        scores = np.zeros((len(pieces), len(self.task_set.tasks)))
        scores[list(seen)] = self.task_set.appearance_scores(list(seen.values()))
        # A chair's leg matters if the chair does. A segment that matters alone must be plain, as small ones are noisy.
        wholes = {row: p.of_object.appearance for row, p in present.items() if p.of_object and p.of_object.appearance}
        own = scores[list(wholes)]
        scores[list(wholes)] = np.maximum(self.task_set.appearance_scores(list(wholes.values())), own * (own > _PLAIN))
        things = {row: thing for row in seen if (thing := present[row].of_object or present[row].whole)}
        sure = {row: thing.label for row, thing in things.items() if thing.confidence >= MATCH}
        verdicts = self._verdicts()
        # Beside what a closer look has found, a mere likeness counts only if it is plain and no label denies it.
        answered = sorted({task for own in verdicts.values() for task, score in own.items() if score})
        scores[:, answered] = np.where(scores[:, answered] > _PLAINEST, _UNCHECKED, 0)
        scores[np.ix_(list(sure), answered)] = 0
        scores[list(sure)] = np.maximum(scores[list(sure)], self._labels.by_name(list(sure.values())))
        scores[list(named)] = self._labels.scores(list(named.values()))
        for row, piece in present.items() if verdicts else ():
            for task, score in verdicts.get(piece.part_id or piece.object_id or "", {}).items():
                scores[row, task] = score
        return scores

    def _verdicts(self) -> dict[str, dict[int, float]]:
        """By object or part, and by task: what closer looks made of it. Where a part is meant, its object is not."""
        verdicts = defaultdict[str, dict[int, float]](dict)
        for task, subject in enumerate(self.subjects):
            if look := look_for(subject, self.state.record):
                is_one = self._plurality[task] < SEVERAL
                for key in (*look.refuted, *(filter(None, map(self._pieces.whole_of, look.hits)) if is_one else ())):
                    verdicts[key][task] = 0
                # The look's order stands: it also weighs whether each is just the part that is meant.
                falling = accumulate(look.hits.values(), lambda before, own: min(own, 0.95 * before))
                for key, confidence in zip(look.hits, falling, strict=True):
                    # A thing that one task needs by itself does not vanish into another's heap.
                    verdicts[key][task] = _PLAIN + (1 - _PLAIN) * (confidence + is_one) / 2
        return verdicts

    def _neighbours(self, piece: str, scores: Floats) -> Iterable[str]:
        found, is_several = self._pieces[piece], self._plurality[scores.argmax()] >= SEVERAL
        if (found.whole or found.part_id) and not is_several:
            return ()
        reach_m = _TOGETHER_M if self._plurality.max() >= SEVERAL else _TOUCH_M
        return self._pieces.overlapping(found.box.grown(reach_m + 1e-6), whole=found.whole is not None)

    def _links(self, pieces: list[str], scores: Floats) -> tuple[Ints, Ints, Floats]:
        """Joining two things costs the more, the surer the grouping was of each, unless both tasks ask for several."""
        found, pluralities = [self._pieces[key] for key in pieces], self._plurality[scores.argmax(1)]
        is_several = pluralities >= SEVERAL
        joinable = np.flatnonzero(is_several | np.array([not (piece.whole or piece.part_id) for piece in found]))
        boxes = np.array([found[row].box.min + found[row].box.max for row in joinable.tolist()]).reshape(-1, 2, 3)
        reaches_m = np.where(is_several[joinable], _TOGETHER_M, _TOUCH_M)[:, None, None]
        edges = joinable[overlapping_pairs(boxes + np.array([[-0.5], [0.5]]) * reaches_m)]
        apart = row_pairs(pieces, ((a, b) for a, piece in zip(pieces, found, strict=True) for b in piece.apart_from))
        wholeness = np.array([piece.wholeness for piece in found])
        tolls_bits = _TOLL_BITS * wholeness[apart].min(1) * (1 - pluralities[apart].min(1) / SEVERAL).clip(0)
        # Whole objects form a group only with their like: the books, and not the bookcase that they stand in.
        kinds = np.unique([stems(piece.whole.label) if piece.whole else "" for piece in found], return_inverse=True)[1]
        return edges[kinds[edges[:, 0]] == kinds[edges[:, 1]]], apart, tolls_bits

    def _write(self, node_id: str, members: list[str], properties: Properties) -> None:
        found = [self._pieces[key] for key in members]
        box = Box.around(np.array([corner for piece in found for corner in piece.box]))
        graph, label = self.state.graph, self.subjects[self.task_set.tasks.index(properties["task"])]
        graph.put_node("TaskObject", node_id, properties | box_properties(box) | {"label": label})
        overlapped = {key for piece in found for key in (piece.object_id, piece.part_id) if key}
        graph.set_targets(node_id, "OVERLAPS", overlapped)
        looks = (piece.of_object.appearance if piece.of_object else piece.appearance for piece in found)
        seen = [appearance for appearance in looks if appearance]
        self.state.put_appearance(self.store_kind, node_id, _mean(seen) if seen else None)


def _mean(appearances: list[Appearance]) -> Appearance:
    """The baseline is scaled along with the embedding, so a phrase that matches every member matches the whole."""
    total = np.sum([appearance.embedding for appearance in appearances], 0)
    length = float(np.linalg.norm(total))
    return Appearance(total / length, sum(appearance.baseline for appearance in appearances) / length)
