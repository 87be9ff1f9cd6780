"""The Cypher that writes a map's nodes and edges into Neo4j. Each statement takes `$map` and `$rows`."""

import re
from collections.abc import Sequence
from typing import Any, Literal, get_args

from scenekb.errors import InvalidInput
from scenekb.scene.attributes import PROPERTY_PREFIX
from scenekb.scene.graph import POINTS, TIMES, EdgeType, NodeKind

Verb = Literal["CREATE", "MERGE", "DELETE"]

_PLAIN_NAME = re.compile(rf"(?!{PROPERTY_PREFIX})[a-z][a-zA-Z0-9_]*")


def is_plain(name: str) -> bool:
    """Whether a property's name may stand in a statement. An attribute's is a user's text."""
    return bool(_PLAIN_NAME.fullmatch(name))


def _check_words(words: list[str], allowed: Any) -> None:
    """They are spliced into Cypher, and a restored file could hold anything."""
    if strange := set(words).difference(get_args(allowed)):
        raise InvalidInput(f"The map holds {strange.pop()[:40]!r}, which is no kind of node or edge. Delete the map.")


def _lookup(variable: str, kind: str | None, column: int) -> str:
    """With no kind, the row holds Neo4j's own number for the node, which is several times quicker."""
    if kind is None:
        return f"MATCH ({variable}) WHERE id({variable}) = row[{column}]"
    _check_words([kind], NodeKind)
    # Statistics lag behind a graph that is growing. Without the hint, they give a plan that scans it for every row.
    return f"MATCH ({variable}:{kind} {{map: $map, id: row[{column}]}}) USING INDEX SEEK {variable}:{kind}(map, id)"


def _typed(name: str, value: str) -> str:
    if name in POINTS:
        return f"point({{x: {value}[0], y: {value}[1], z: {value}[2]}})"
    return f"datetime({value})" if name in TIMES else value


def existing_nodes(kind: str) -> str:
    return f"UNWIND $rows AS row {_lookup('n', kind, 0)} RETURN collect(row[0])"


def create_nodes(kind: str, names: Sequence[str], with_more: bool) -> str:
    """A row is the id, a value for each of the plain `names`, and then a map of more. Returns the nodes' numbers."""
    _check_words([kind], NodeKind)
    values = "".join(f", `{name}`: {_typed(name, f'row[{column}]')}" for column, name in enumerate(names, 1))
    more = f"SET n += row[{len(names) + 1}]" * with_more
    return f"UNWIND $rows AS row CREATE (n:{kind} {{map: $map, id: row[0]{values}}}) {more} RETURN collect(id(n))"


def merge_nodes(kind: str) -> str:
    """A row is the id and the properties."""
    _check_words([kind], NodeKind)
    typed = "".join(f", {name}: {_typed(name, f'given.{name}')}" for name in (*POINTS, *TIMES))
    return f"""UNWIND $rows AS row WITH row, row[1] AS given
        MERGE (n:{kind} {{map: $map, id: row[0]}}) SET n = given {{.*, map: $map, id: row[0]{typed}}}"""


def delete_nodes(kind: str) -> str:
    return f"UNWIND $rows AS row {_lookup('n', kind, 0)} DETACH DELETE n"


def change_edges(source_kind: str | None, edge_type: str, target_kind: str | None, verb: Verb, is_bare: bool) -> str:
    """A row is the two ends and, unless it is a bare new edge, the properties."""
    _check_words([edge_type], EdgeType)
    ends = f"UNWIND $rows AS row {_lookup('a', source_kind, 0)} {_lookup('b', target_kind, 1)} WITH row, a, b"
    edge = f"(a)-[e:{edge_type}]->(b)"
    return (
        f"{ends} MATCH {edge} DELETE e"
        if verb == "DELETE"
        else f"{ends} {verb} {edge}" + " SET e = row[2]" * (not is_bare)
    )
