"""One task set's clusters over a changing graph of pieces, kept as nodes with lasting ids."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import ClassVar

import numpy as np

from scenekb.clustering.bottleneck import cluster
from scenekb.clustering.relevance import task_distributions
from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.tasks.task_set import TaskSet
from scenekb.perception.calibration import MATCH
from scenekb.scene.graph import NodeKind, Properties
from scenekb.scene.map_state import MapState

Scored = dict[str, Floats]  # by piece, its score for each task


class Grouping(ABC):
    """Pieces that are relevant to no task are left out of the graph, so they join nothing to anything."""

    kind: ClassVar[NodeKind]
    id_prefix: ClassVar[str]
    top_k: ClassVar[int]
    max_loss_bits: ClassVar[float]

    def __init__(self, state: MapState, task_set: TaskSet) -> None:
        self.state, self.task_set = state, task_set
        self.store_kind = store_kind(self.kind, task_set.name)

    @abstractmethod
    def _all_pieces(self) -> Iterable[str]: ...

    @abstractmethod
    def _scores(self, pieces: list[str]) -> Floats:
        """Pieces x tasks; zero for a piece that no longer exists."""

    @abstractmethod
    def _neighbours(self, piece: str, scores: Floats) -> Iterable[str]:
        """At least the pieces that `_links` could join this one to."""

    @abstractmethod
    def _links(self, pieces: list[str], scores: Floats) -> tuple[Ints, Ints, Floats]:
        """By row, the edges between these pieces, the pairs that are known to be distinct, and the tolls of those."""

    @abstractmethod
    def _write(self, node_id: str, members: list[str], properties: Properties) -> None: ...

    def _connect(self, node_ids: list[str]) -> None:  # noqa: B027
        """Called when these nodes have all been written."""

    @cached_property
    def members(self) -> dict[str, list[str]]:
        return self.state.records(self.store_kind)

    @cached_property
    def owners(self) -> dict[str, str]:
        return {piece: node_id for node_id, members in self.members.items() for piece in members}

    def rebuild(self, changed: Collection[str] | None = None) -> None:
        """Clusters the whole map. Without `changed`, every node is written again."""
        self._replace(set(self.members), self._relevant(self._all_pieces()), changed)

    def update(self, changed: Collection[str]) -> None:
        """Clusters again the components of the changed pieces, and of whatever shared a cluster with one.

        A cluster that held no changed piece and is not reached from these never merged with one that did, so
        what happened to those cannot have influenced it.
        """
        former = self._owners_of(changed)
        found: Scored = {}
        seen = frontier = {*changed, *(piece for node_id in former for piece in self.members[node_id])}
        while relevant := self._relevant(frontier):
            found |= relevant
            frontier = {other for piece, scores in relevant.items() for other in self._neighbours(piece, scores)} - seen
            seen |= frontier
        self._replace(former | self._owners_of(found), found, changed)

    def clear(self) -> None:
        self._replace(set(self.members), {}, None)

    def _owners_of(self, pieces: Iterable[str]) -> set[str]:
        return {self.owners[piece] for piece in pieces if piece in self.owners}

    def _relevant(self, pieces: Iterable[str]) -> Scored:
        listed = list(pieces)
        scores = self._scores(listed)
        return {listed[row]: scores[row] for row in np.flatnonzero(scores.max(1) >= MATCH)}

    def _cluster(self, scored: Scored) -> list[list[str]]:
        if not scored:
            return []
        pieces = sorted(scored)
        scores = np.array([scored[piece] for piece in pieces])
        edges, apart, tolls_bits = self._links(pieces, scores)
        roots = cluster(task_distributions(scores, MATCH, self.top_k), edges, self.max_loss_bits, apart, tolls_bits)
        groups = defaultdict(list)
        for piece, root in zip(pieces, roots.tolist(), strict=True):
            groups[root].append(piece)
        return list(groups.values())

    def _inherited_ids(self, groups: list[list[str]]) -> dict[int, str]:
        """A group takes an id if it has at least half of those of its members that are still in any group."""
        shared = Counter(
            (self.owners[piece], number)
            for number, group in enumerate(groups)
            for piece in group
            if piece in self.owners
        )
        remaining = Counter(node_id for node_id, _ in shared.elements())
        inherited: dict[int, str] = {}
        for (node_id, number), count in shared.most_common():
            if number not in inherited and 0 < remaining[node_id] <= 2 * count:
                inherited[number], remaining[node_id] = node_id, 0
        return inherited

    def _replace(self, former: set[str], scored: Scored, changed: Collection[str] | None) -> None:
        groups = self._cluster(scored)
        inherited = self._inherited_ids(groups)
        for piece in (piece for node_id in former for piece in self.members[node_id]):
            del self.owners[piece]
        before = {node_id: self.members.pop(node_id) for node_id in former}
        for node_id in sorted(former.difference(inherited.values())):
            self.state.graph.drop_node(node_id)
            self.state.drop_record(self.store_kind, node_id)
            self.state.put_vector(self.store_kind, node_id, None)
        written = []
        for number, group in enumerate(groups):
            node_id = inherited.get(number) or self.state.new_id(self.id_prefix)
            self.members[node_id] = group
            self.owners.update(dict.fromkeys(group, node_id))
            if changed is None or before.get(node_id) != group or any(piece in changed for piece in group):
                self.state.put_record(self.store_kind, node_id, group)
                self._write(node_id, group, self._properties([scored[piece] for piece in group]))
                written.append(node_id)
        self._connect(written)

    def _properties(self, scores: list[Floats]) -> Properties:
        total = np.sum(scores, 0)
        best = int(total.argmax())
        return {
            "task_set": self.task_set.name,
            "task": self.task_set.tasks[best],
            "relevance": round(float(total[best]) / len(scores), 4),
            "member_count": len(scores),
        }


def store_kind(kind: NodeKind, task_set: str) -> str:
    """The kind of the records and vectors of one task set's nodes."""
    return f"{kind}:{task_set}"


def row_pairs(pieces: list[str], pairs: Iterable[tuple[str, str]]) -> Ints:
    """The pairs whose two pieces are both listed, as rows of the list."""
    row = {piece: number for number, piece in enumerate(pieces)}
    return np.array([(row[a], row[b]) for a, b in pairs if a in row and b in row], np.int64).reshape(-1, 2)
