"""Compares a map in Neo4j with its record in PostgreSQL, node by node and edge by edge."""

from collections.abc import Iterator
from typing import Any, get_args

from neo4j.time import DateTime

from scenekb.graphstore.json_values import to_json
from scenekb.graphstore.reader import MapReader
from scenekb.scene.graph import Edge, EdgeType, HistoryKind, NodeKind, history_key

_HISTORY = get_args(HistoryKind)


def differences(recorded: MapReader, driver: Any) -> Iterator[str]:
    """`recorded` is a snapshot of the revision that Neo4j holds."""
    edges: list[tuple[Any, Any]] = []
    with driver.session(database="neo4j") as session:
        for kind in get_args(NodeKind):
            found = session.run(f"MATCH (n:{kind} {{map: $map}}) RETURN n.id, properties(n)", map=recorded.name)
            nodes = [(_key(kind, node_id), _as_recorded(properties)) for node_id, properties in found]
            yield from _compared(kind, recorded.nodes(kind), nodes)
            leaving = f"MATCH (a:{kind} {{map: $map}})-[e]->(b) RETURN a.id, type(e), labels(b)[0], b.id, properties(e)"
            for source, edge_type, target_kind, target, properties in session.run(leaving, map=recorded.name):
                edges.append((Edge(_key(kind, source), edge_type, _key(target_kind, target)), properties))
    yield from _compared("edge", recorded.edges(get_args(EdgeType)), edges)


def _key(kind: Any, node_id: str) -> str:
    return history_key(kind, node_id) if kind in _HISTORY else node_id


def _as_recorded(properties: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in properties.items() if name not in ("map", "id")}
    return {
        name: list(value) if isinstance(value, tuple) else to_json(value) if isinstance(value, DateTime) else value
        for name, value in own.items()
    }


def _compared(what: str, recorded: dict[Any, Any], projected: list[tuple[Any, Any]]) -> Iterator[str]:
    for key, properties in projected:
        if key not in recorded:
            yield f"{what} {key} is only in Neo4j"
        elif recorded.pop(key) != properties:
            yield f"{what} {key} has other properties in Neo4j"
    yield from (f"{what} {key} is missing from Neo4j" for key in recorded)
