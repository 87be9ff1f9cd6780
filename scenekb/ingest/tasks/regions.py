"""Task regions: the places that matter to a task, clustered over the place graph."""

from collections.abc import Iterable

import numpy as np

from scenekb.clustering.bottleneck import NO_PAIRS
from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.tasks.grouping import Grouping, row_pairs
from scenekb.scene.graph import Edge, NodeKind, Properties
from scenekb.scene.objects import Appearance


class Regions(Grouping):
    kind = "Region"
    id_prefix = "region"
    # Views through doorways give neighbouring rooms the same two best tasks, so only the best one tells them apart.
    top_k = 1
    # Absorbs a stray place that prefers another task. Two areas of three places each would lose 6 bits.
    max_loss_bits = 5.5

    def _all_pieces(self) -> Iterable[str]:
        return (node_id for node_id, node in self.state.graph.nodes.items() if node.kind == "Place")

    def _scores(self, pieces: list[str]) -> Floats:
        records = {row: self.state.record("place_appearance", place) for row, place in enumerate(pieces)}
        rows = [row for row, record in records.items() if record and pieces[row] in self.state.graph.nodes]
        scores = np.zeros((len(pieces), len(self.task_set.tasks)))
        scores[rows] = self.task_set.appearance_scores([Appearance(*records[row]) for row in rows])
        return scores

    def _connected(self, node_id: str, kind: NodeKind) -> list[str]:
        return self.state.graph.targets(node_id, "CONNECTS", kind) + self.state.graph.sources(node_id, "CONNECTS", kind)

    def _neighbours(self, piece: str, scores: Floats) -> Iterable[str]:
        return self._connected(piece, "Place")

    def _links(self, pieces: list[str], scores: Floats) -> tuple[Ints, Ints, Floats]:
        graph = self.state.graph
        edges = row_pairs(pieces, ((a, b) for a in pieces for b in graph.targets(a, "CONNECTS", "Place")))
        return edges, NO_PAIRS, np.zeros(0)

    def _write(self, node_id: str, members: list[str], properties: Properties) -> None:
        graph = self.state.graph
        positions = np.array([graph.nodes[place].properties["position"] for place in members])
        # The mean of an L-shaped region may lie in a wall; a place is always free.
        central = positions[np.linalg.norm(positions - positions.mean(0), axis=1).argmin()]
        graph.put_node("Region", node_id, properties | {"position": central.tolist()})
        graph.set_targets(node_id, "CONTAINS", members)

    def _connect(self, node_ids: list[str]) -> None:
        for region in node_ids:
            places = (other for place in self.members[region] for other in self._connected(place, "Place"))
            adjacent = self._owners_of(places) - {region}
            for other in sorted(set(self._connected(region, "Region")) - adjacent):
                self.state.graph.drop_edge(_connection(region, other))
            for other in sorted(adjacent):
                self.state.graph.put_edge(_connection(region, other))


def _connection(a: str, b: str) -> Edge:
    return Edge(min(a, b), "CONNECTS", max(a, b))
