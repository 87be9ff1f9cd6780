"""One pass that copies a map, or its rows that are newer than a revision, into Neo4j."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import neo4j
from neo4j.exceptions import TransientError

from scenekb.graphstore import delta_statements as statements
from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.postgres import Connection, rows
from scenekb.scene.graph import Properties, public_id
from scenekb.scene.packing import unpack

# A delta up to this size appears in Neo4j at once. A larger one is cut up to fit Neo4j's heap, and readers wait for it.
ROWS_PER_TRANSACTION = 5000
_NODES_PER_PIECE = 1000
_WRITERS = 2
_NODES = "SELECT kind, id, properties FROM nodes"
_EDGES = "SELECT source, type, target, properties FROM edges"

# No properties remove.
NodeRow = tuple[str, str, Properties | None]  # after its kind and its key
EdgeRow = tuple[tuple[str, str, str], Properties | None]
T = TypeVar("T")


class Step(NamedTuple):
    statement: str
    rows: list[Any]
    creates: tuple[str, ...] = ()  # the keys of the nodes whose numbers it returns


class DeltaTransfer:
    """Nodes come before the edges between them. An edge of a removed node goes with that node."""

    def __init__(self, connection: Connection, driver: neo4j.Driver, map_row: MapRow, after_revision: int | None):
        """With no revision: the whole map, for a Neo4j that has none of it. `connection` is in a snapshot."""
        self._connection, self._driver, self._map = connection, driver, map_row
        self._is_whole = after_revision is None
        self._wanted = "properties IS NOT NULL" if after_revision is None else f"revision > {after_revision:d}"
        self._created: dict[str, int] = {}  # Neo4j's numbers for the nodes of this pass, which can have no edges yet

    def run(self, last: Step) -> None:
        """`last` commits with all of a small delta, or after all of a large one."""
        first = f"WHERE map_id = %s AND {self._wanted} LIMIT {ROWS_PER_TRANSACTION + 1}"
        nodes, edges = (rows(self._connection, f"{table} {first}", self._map.id) for table in (_NODES, _EDGES))
        if len(nodes) + len(edges) <= ROWS_PER_TRANSACTION:
            steps = self._node_steps(map(_node_row, nodes), may_create=False)
            return self.commit([*steps, *self._edge_steps(list(map(_edge_row, edges))), last])
        self.write_nodes(map(_node_row, self._stored(_NODES)))
        self.write_edges(map(_edge_row, self._stored(_EDGES)))
        return self.commit([last])

    def write_nodes(self, nodes: Iterator[NodeRow]) -> None:
        self._commit_all(self._node_steps(piece, may_create=True) for piece in _pieces(nodes, _NODES_PER_PIECE))

    def write_edges(self, edges: Iterator[EdgeRow]) -> None:
        self._commit_all(map(self._edge_steps, _pieces(edges, ROWS_PER_TRANSACTION)))

    def _stored(self, table: str) -> Iterator[Any]:
        with self._connection.cursor("delta", binary=True) as cursor:
            cursor.execute(f"{table} WHERE map_id = %s AND {self._wanted}", [self._map.id])
            yield from chain.from_iterable(iter(lambda: cursor.fetchmany(ROWS_PER_TRANSACTION), []))

    def _commit_all(self, transactions: Iterator[list[Step]]) -> None:
        """Each is prepared while Neo4j works on those before. No two have the same row, so their order is free."""
        with ThreadPoolExecutor(_WRITERS) as pool:
            under_way: deque[Future[None]] = deque()
            for steps in transactions:
                under_way.append(pool.submit(self._commit_in_the_end, steps))
                if len(under_way) > _WRITERS + 1:
                    under_way.popleft().result()
            for future in under_way:
                future.result()

    def _commit_in_the_end(self, steps: list[Step]) -> None:
        """Of two that lock each other out, Neo4j rolls one back and lets the other through."""
        while True:
            try:
                return self.commit(steps)
            except TransientError as error:
                if not (error.code or "").endswith("DeadlockDetected"):
                    raise

    def commit(self, steps: list[Step]) -> None:
        with self._driver.session(database="neo4j") as session, session.begin_transaction() as transaction:
            for step in steps:
                result = transaction.run(step.statement, map=self._map.name, rows=step.rows)
                if step.creates:
                    self._created.update(zip(step.creates, result.value()[0], strict=True))

    def _node_steps(self, found: Iterable[NodeRow], may_create: bool) -> list[Step]:
        """Creating is quicker than merging, but its statements vary, and planning one takes longer than a few rows."""
        put: defaultdict[str, dict[str, Properties]] = defaultdict(dict)
        removed = defaultdict(list)
        for kind, key, properties in found:
            if properties is not None:
                put[kind][key] = properties
            else:
                removed[kind].append([public_id(kind, key)])
        steps = [Step(statements.delete_nodes(kind), ids) for kind, ids in removed.items()]
        for kind, nodes in put.items():
            old = self._existing(kind, list(nodes)) if may_create else list(nodes)
            if merged := [[public_id(kind, key), nodes.pop(key)] for key in old]:
                steps.append(Step(statements.merge_nodes(kind), merged))
            if nodes:
                steps.append(_creation(kind, nodes))
        return steps

    def _existing(self, kind: str, keys: list[str]) -> list[str]:
        if self._is_whole:
            return []
        key_of = {public_id(kind, key): key for key in keys}
        with self._driver.session(database="neo4j") as session:
            result = session.run(statements.existing_nodes(kind), map=self._map.name, rows=[[one] for one in key_of])
            return [key_of[one] for one in result.value()[0]]

    def _edge_steps(self, found: list[EdgeRow]) -> list[Step]:
        created, kinds = self._created, dict[str, str]()
        if others := [key for key in {end for edge, _ in found for end in edge[::2]} if key not in created]:
            statement = (
                "SELECT id, kind FROM nodes WHERE map_id = %s AND id = ANY(%b) AND (properties IS NULL) IS FALSE"
            )
            kinds = dict(rows(self._connection, statement, self._map.id, others))
        groups: defaultdict[Any, list[Any]] = defaultdict(list)
        for (source, edge_type, target), properties in found:
            a_kind, b_kind = kinds.get(source), kinds.get(target)
            a = public_id(a_kind, source) if a_kind else created.get(source)
            b = public_id(b_kind, target) if b_kind else created.get(target)
            is_new = not (a_kind and b_kind)
            if a is None or b is None or (is_new and properties is None):
                continue
            if is_new and not properties:
                groups[a_kind, edge_type, b_kind, "CREATE", True].append([a, b])
            else:
                verb = "CREATE" if is_new else "DELETE" if properties is None else "MERGE"
                groups[a_kind, edge_type, b_kind, verb, False].append([a, b, properties])
        return [Step(statements.change_edges(*group), values) for group, values in groups.items()]


def _node_row(stored: Any) -> NodeRow:
    return stored[0], stored[1], stored[2] and unpack(stored[2])


def _edge_row(stored: Any) -> EdgeRow:
    return stored[:3], stored[3] and unpack(stored[3])


def _pieces(items: Iterator[T], size: int) -> Iterator[list[T]]:
    return iter(lambda: list(islice(items, size)), [])


def _creation(kind: str, nodes: dict[str, Properties]) -> Step:
    names = set(chain.from_iterable(nodes.values())) - {"map", "id"}
    plain = sorted(filter(statements.is_plain, names))
    values = [[public_id(kind, key), *map(node.get, plain)] for key, node in nodes.items()]
    if others := names.difference(plain):
        for row, node in zip(values, nodes.values(), strict=True):
            row.append({name: value for name, value in node.items() if name in others})
    return Step(statements.create_nodes(kind, plain, bool(others)), values, tuple(nodes))
