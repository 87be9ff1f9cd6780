"""The writer's copy of one map's graph. It notes what changes, so a layer states results and never diffs them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from scenekb.scene.graph import Edge, EdgeType, GraphDelta, Node, NodeKind, Properties


def _stated(properties: Properties) -> Properties:
    return {name: value for name, value in properties.items() if value is not None}


class WorkingGraph:
    def __init__(self, nodes: Mapping[str, Node] | None = None, edges: Mapping[Edge, Properties] | None = None) -> None:
        self.nodes: dict[str, Node] = dict(nodes or {})
        self.edges: dict[Edge, Properties] = dict(edges or {})
        # By type and then by node, the other ends.
        self._targets: defaultdict[EdgeType, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._sources: defaultdict[EdgeType, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for edge in self.edges:
            self._link(*edge)
        self._delta = GraphDelta()

    def _link(self, source: str, edge_type: EdgeType, target: str) -> None:
        self._targets[edge_type][source].add(target)
        self._sources[edge_type][target].add(source)

    def put_node(self, kind: NodeKind, node_id: str, properties: Properties) -> None:
        """Replaces all properties; one that is None is left out."""
        node = Node(kind, _stated(properties))
        if self.nodes.get(node_id) != node:
            self.nodes[node_id] = self._delta.nodes[node_id] = node

    def touch(self, node_ids: Iterable[str]) -> None:
        """Those that exist count as changed."""
        self._delta.nodes |= {node_id: self.nodes[node_id] for node_id in node_ids if node_id in self.nodes}

    def drop_node(self, node_id: str) -> None:
        """Drops its edges too."""
        if self.nodes.pop(node_id, None):
            for edge_type in list(self._targets):
                for target in self._targets[edge_type].pop(node_id, ()):
                    self.drop_edge(Edge(node_id, edge_type, target))
                for source in self._sources[edge_type].pop(node_id, ()):
                    self.drop_edge(Edge(source, edge_type, node_id))
            self._delta.nodes[node_id] = None

    def put_edge(self, edge: Edge, properties: Properties | None = None) -> None:
        if edge.source not in self.nodes or edge.target not in self.nodes:
            raise KeyError(f"{edge} needs both of its nodes")
        stated = _stated(properties) if properties else {}
        if self.edges.get(edge) != stated:
            self.edges[edge] = self._delta.edges[edge] = stated
            self._link(*edge)

    def drop_edge(self, edge: Edge) -> None:
        if self.edges.pop(edge, None) is not None:
            self._targets[edge.type].get(edge.source, set()).discard(edge.target)
            self._sources[edge.type].get(edge.target, set()).discard(edge.source)
            self._delta.edges[edge] = None

    def targets(self, source: str, edge_type: EdgeType, kind: NodeKind | None = None) -> list[str]:
        return self._of_kind(self._targets[edge_type].get(source), kind)

    def sources(self, target: str, edge_type: EdgeType, kind: NodeKind | None = None) -> list[str]:
        return self._of_kind(self._sources[edge_type].get(target), kind)

    def _of_kind(self, node_ids: set[str] | None, kind: NodeKind | None) -> list[str]:
        if not node_ids:
            return []
        return sorted([key for key in node_ids if self.nodes[key].kind == kind] if kind else node_ids)

    def set_targets(
        self, source: str, edge_type: EdgeType, targets: Iterable[str], kind: NodeKind | None = None
    ) -> None:
        """Makes `targets` the only ends of this node's edges of this type, among nodes of `kind`."""
        wanted = set(targets)
        for target in set(self.targets(source, edge_type, kind)) - wanted:
            self.drop_edge(Edge(source, edge_type, target))
        for target in sorted(wanted):
            self.put_edge(Edge(source, edge_type, target))

    @property
    def pending(self) -> GraphDelta:
        """What has changed since the last checkpoint. Not to be written to."""
        return self._delta

    def take_delta(self) -> GraphDelta:
        delta, self._delta = self._delta, GraphDelta()
        return delta
