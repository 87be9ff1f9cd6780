"""Loads a map's state, and commits its changes. Only the holder of the map's lock may commit."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any, NamedTuple

from pgvector import HalfVector

from scenekb.errors import Missing
from scenekb.graphstore.catalog import MapRow
from scenekb.graphstore.mirrors import LOGGED_REVISIONS
from scenekb.graphstore.postgres import Connection, rows
from scenekb.scene.graph import Edge, GraphDelta, MapDelta, Node
from scenekb.scene.map_state import MapState
from scenekb.scene.object_columns import object_cells
from scenekb.scene.packing import pack, unpack
from scenekb.scene.working_graph import WorkingGraph

_ROWS_PER_STATEMENT = 10_000
_ROWS_PER_BATCH = 2000
_BARE = pack({})

# For each table: its key after map_id, and its other columns, with their types.
_TABLES = {
    "records": ({"kind": "text", "key": "text"}, {"body": "bytea"}),
    "vectors": ({"kind": "text", "key": "text"}, {"model": "text", "baseline": "real", "embedding": "halfvec"}),
    "crops": ({"key": "text"}, {"jpeg": "bytea"}),
    "nodes": (
        {"id": "text", "kind": "text"},
        {"properties": "bytea", "revision": "bigint", "label": "text", "confidence": "float8", "outline": "bytea"},
    ),
    "edges": ({"source": "text", "type": "text", "target": "text"}, {"properties": "bytea", "revision": "bigint"}),
}


def try_lock(connection: Connection, map_row: MapRow) -> bool:
    """The lock ends with the connection, so a dead writer's map is free at once."""
    return bool(rows(connection, "SELECT pg_try_advisory_lock(%s::bigint)", map_row.id)[0][0])


class _StoredRecords(NamedTuple):
    connection: Connection
    map_id: int

    def keys(self, kind: str) -> list[str]:
        statement = "SELECT coalesce(array_agg(key ORDER BY key), '{}') FROM records WHERE map_id = %s AND kind = %s"
        return list(rows(self.connection, statement, self.map_id, kind)[0][0])

    def bodies(self, kind: str, keys: Collection[str]) -> Iterator[tuple[str, bytes]]:
        statement, rest = "SELECT key, body FROM records WHERE map_id = %s AND kind = %s AND key = ANY(%b)", iter(keys)
        while batch := list(islice(rest, _ROWS_PER_STATEMENT)):
            yield from rows(self.connection, statement, self.map_id, kind, batch)


def load(connection: Connection, map_row: MapRow) -> MapState:
    """The state goes on reading records through this connection."""
    live = "WHERE map_id = %s AND properties IS NOT NULL"
    nodes = rows(connection, f"SELECT id, kind, properties FROM nodes {live} ORDER BY id", map_row.id)
    edges = rows(connection, f"SELECT source, type, target, properties FROM edges {live} ORDER BY 1, 2, 3", map_row.id)
    graph = WorkingGraph(
        {node_id: Node(kind, unpack(body)) for node_id, kind, body in nodes},
        {Edge(source, edge_type, target): unpack(body) for source, edge_type, target, body in edges},
    )
    return MapState(map_row.model, graph, _StoredRecords(connection, map_row.id))


def commit(connection: Connection, map_id: int, delta: MapDelta, model: str) -> None:
    """Call inside a transaction. An empty delta makes no revision."""
    # This lock keeps the map from being deleted. Updating its row would also keep its queue shut, so that comes late.
    statement = "SELECT revision + %s FROM maps WHERE id = %s FOR KEY SHARE"
    if not (updated := rows(connection, statement, int(delta != MapDelta()), map_id)):
        raise Missing("The map has been deleted.")
    _write_graph(connection, map_id, delta.graph, updated[0][0])
    # Readers learn from a node's revision that its vectors have changed.
    if unstamped := list({key for _, key in delta.vectors} - delta.graph.nodes.keys()):
        stamp = "UPDATE nodes SET revision = %s WHERE map_id = %s AND id = ANY(%b) AND properties IS NOT NULL"
        rows(connection, stamp, updated[0][0], map_id, unstamped)
    vectors = {key: v and (v.model, float(v.baseline), HalfVector(v.values)) for key, v in delta.vectors.items()}
    _write(connection, map_id, "vectors", vectors)
    _log_vectors(connection, map_id, delta.vectors, updated[0][0])
    _write(connection, map_id, "records", {key: body and (body,) for key, body in delta.records.items()})
    _write(connection, map_id, "crops", {(key,): jpeg and (jpeg,) for key, jpeg in delta.crops.items()})
    rows(connection, "UPDATE maps SET revision = %s, model = %s WHERE id = %s", updated[0][0], model, map_id)
    for deployment in delta.removed_deployments:
        gone = "DELETE FROM keyframes WHERE map_id = %s AND deployment = %s RETURNING map_id, id"
        unqueue = "DELETE FROM queue USING gone WHERE queue.map_id = gone.map_id AND seq = gone.id"
        rows(connection, f"WITH gone AS ({gone}) {unqueue}", map_id, deployment)


def _log_vectors(connection: Connection, map_id: int, changed: Collection[tuple[str, str]], revision: int) -> None:
    by_kind = defaultdict(list)
    for kind, key in changed:
        by_kind[kind].append(key)
    for kind, keys in by_kind.items():
        rows(connection, "INSERT INTO vector_changes VALUES (%s, %s, %s, %b)", map_id, revision, kind, keys)
    if by_kind and revision > LOGGED_REVISIONS:
        stale = "DELETE FROM vector_changes WHERE map_id = %s AND revision <= %s"
        rows(connection, stale, map_id, revision - LOGGED_REVISIONS)


def _write_graph(connection: Connection, map_id: int, delta: GraphDelta, revision: int) -> None:
    removal = """UPDATE nodes SET properties = NULL, label = NULL, confidence = NULL, outline = NULL, revision = %s
        WHERE map_id = %s AND id = ANY(%b)"""
    if removed := [node_id for node_id, node in delta.nodes.items() if node is None]:
        rows(connection, removal, revision, map_id, removed)
    nodes = {
        (key, node.kind): (pack(node.properties), revision, *object_cells(*node))
        for key, node in delta.nodes.items()
        if node
    }
    edges = {
        edge: (pack(value) if value else None if value is None else _BARE, revision)
        for edge, value in delta.edges.items()
    }
    _write(connection, map_id, "nodes", nodes)
    _write(connection, map_id, "edges", edges)


def _write(connection: Connection, map_id: int, table: str, changes: Mapping[Any, Sequence[Any] | None]) -> None:
    """Puts the rows that have values and deletes those that have None."""
    keys, values = _TABLES[table]
    doomed = defaultdict(list)
    for key, value in changes.items():
        if value is None:
            doomed[key[:-1]].append(key[-1])
    *leading, last = keys
    conditions = "".join(f" AND {name} = %s" for name in leading) + f" AND {last} = ANY(%b)"
    for prefix, tails in doomed.items():
        rows(connection, f"DELETE FROM {table} WHERE map_id = %s{conditions}", map_id, *prefix, tails)

    columns = keys | values
    upsert = f"""INSERT INTO {table} (map_id, {", ".join(columns)})
        SELECT %s, * FROM unnest({", ".join(f"%b::{kind}[]" for kind in columns.values())})
        ON CONFLICT (map_id, {", ".join(keys)}) DO UPDATE SET {", ".join(f"{c} = excluded.{c}" for c in values)}"""
    puts = ((*key, *value) for key, value in changes.items() if value is not None)
    # In a pipeline, each batch is packed while PostgreSQL writes the one before.
    with connection.pipeline() if len(changes) > _ROWS_PER_BATCH else nullcontext():
        while batch := list(islice(puts, _ROWS_PER_BATCH)):
            connection.execute(upsert, [map_id, *map(list, zip(*batch, strict=True))])
