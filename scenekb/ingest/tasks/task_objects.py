"""Task objects: touching pieces, clustered at the granularity that a task set needs."""

from collections.abc import Iterable

import numpy as np

from scenekb.clustering.overlaps import overlapping_pairs
from scenekb.geometry.arrays import Floats, Ints
from scenekb.geometry.box import Box
from scenekb.ingest.tasks.grouping import Grouping, row_pairs
from scenekb.ingest.tasks.label_relevance import LabelRelevance
from scenekb.ingest.tasks.pieces import Pieces
from scenekb.ingest.tasks.task_set import TaskSet
from scenekb.ingest.tasks.wording import stems
from scenekb.perception.models import Models
from scenekb.scene.graph import Properties
from scenekb.scene.map_state import MapState
from scenekb.scene.object_records import box_properties
from scenekb.scene.objects import Appearance

_TOUCH_M = 0.02
_PLAIN = 0.85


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

    def _all_pieces(self) -> Iterable[str]:
        return self._pieces

    def _scores(self, pieces: list[str]) -> Floats:
        present = {row: piece for row, key in enumerate(pieces) if (piece := self._pieces.get(key))}
        seen = {row: piece.appearance for row, piece in present.items() if piece.appearance}
        named = {row: piece.whole.label for row, piece in present.items() if piece.whole and not piece.appearance}
        scores = np.zeros((len(pieces), len(self.task_set.tasks)))
        scores[list(seen)] = self.task_set.appearance_scores(list(seen.values()))
        # A chair's leg matters if the chair does. A part that matters alone must be plain, as small ones are noisy.
        wholes = {row: piece.of_object for row, piece in present.items() if piece.of_object}
        own = scores[list(wholes)]
        scores[list(wholes)] = np.maximum(self.task_set.appearance_scores(list(wholes.values())), own * (own > _PLAIN))
        scores[list(named)] = self._labels.scores(list(named.values()))
        return scores

    def _neighbours(self, piece: str, scores: Floats) -> Iterable[str]:
        found, grouped = self._pieces[piece], bool(self.task_set.names_a_group[scores.argmax()])
        if found.whole and not grouped:
            return ()
        return self._pieces.overlapping(found.box.grown(_TOUCH_M + 1e-6), whole=found.whole is not None)

    def _links(self, pieces: list[str], scores: Floats) -> tuple[Ints, Ints]:
        """Things that are known to be distinct stay so, unless the task of both asks for a group."""
        found = [self._pieces[key] for key in pieces]
        grouped = self.task_set.names_a_group[scores.argmax(1)]
        whole = np.array([piece.whole is not None for piece in found])
        joinable = np.flatnonzero(grouped | ~whole)
        boxes = np.array([found[row].box.min + found[row].box.max for row in joinable.tolist()]).reshape(-1, 2, 3)
        edges = joinable[overlapping_pairs(boxes + np.array([[-0.5], [0.5]]) * _TOUCH_M)]
        apart = row_pairs(pieces, ((a, b) for a, piece in zip(pieces, found, strict=True) for b in piece.apart_from))
        # Whole objects form a group only with their like: the books, and not the bookcase that they stand in.
        kinds = np.unique([stems(piece.whole.label) if piece.whole else "" for piece in found], return_inverse=True)[1]
        return edges[kinds[edges[:, 0]] == kinds[edges[:, 1]]], apart[~grouped[apart].all(1)]

    def _write(self, node_id: str, members: list[str], properties: Properties) -> None:
        found = [self._pieces[key] for key in members]
        box = Box.around(np.array([corner for piece in found for corner in piece.box]))
        graph = self.state.graph
        graph.put_node("TaskObject", node_id, properties | box_properties(box))
        graph.set_targets(node_id, "OVERLAPS", {piece.object_id for piece in found})
        seen = [piece.appearance for piece in found if piece.appearance]
        self.state.put_appearance(self.store_kind, node_id, _mean(seen) if seen else None)


def _mean(appearances: list[Appearance]) -> Appearance:
    """The baseline is scaled along with the embedding, so a phrase that matches every member matches the whole."""
    total = np.sum([appearance.embedding for appearance in appearances], 0)
    length = float(np.linalg.norm(total))
    return Appearance(total / length, sum(appearance.baseline for appearance in appearances) / length)
