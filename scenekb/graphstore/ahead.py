"""A writer's graph on its way into Neo4j, before PostgreSQL has it."""

from concurrent.futures import CancelledError, Future

from scenekb.graphstore.delta_transfer import DeltaTransfer
from scenekb.scene.graph import Edge, Node, Properties
from scenekb.scene.working_graph import WorkingGraph


class Ahead:
    """The writer's thread tells how far it has got, and another one writes."""

    def __init__(self, graph: WorkingGraph) -> None:
        self._graph, self._early = graph, dict(graph.nodes)
        self._final: Future[tuple[dict[str, Node], dict[Edge, Properties]]] = Future()
        self._revision: Future[int] = Future()

    @property
    def has_ended(self) -> bool:
        return self._revision.done()

    def derived(self) -> None:
        """The graph is now what is to be committed."""
        self._final.set_result((dict(self._graph.nodes), dict(self._graph.edges)))

    def committed(self, revision: int) -> None:
        self._revision.set_result(revision)

    def end(self) -> None:
        self._final.cancel()
        self._revision.cancel()

    def write(self, transfer: DeltaTransfer) -> int | None:
        """Returns the revision that Neo4j then holds; None if it was never committed."""
        early = self._early
        transfer.write_nodes((kind, key, properties) for key, (kind, properties) in early.items())
        try:
            nodes, edges = self._final.result()
            transfer.write_nodes((node.kind, key, None) for key, node in early.items() if nodes.get(key) is not node)
            transfer.write_nodes(
                (node.kind, key, node.properties) for key, node in nodes.items() if early.get(key) is not node
            )
            transfer.write_edges(iter(edges.items()))
            return self._revision.result()
        except CancelledError:
            return None
