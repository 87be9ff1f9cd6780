"""The Cypher that writes a map's rows, or those newer than a revision, into Neo4j."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, get_args

from scenekb.errors import InvalidInput
from scenekb.graphstore.postgres import Connection
from scenekb.scene.graph import POINTS, TIMES, EdgeType, NodeKind, public_id
from scenekb.scene.packing import unpack

# A delta up to this size appears in Neo4j at once. A larger one is cut up to fit Neo4j's heap, and readers wait for it.
ROWS_PER_TRANSACTION = 5000

_NODES = "SELECT kind, id, properties FROM nodes r WHERE map_id = %s"
_EDGES = """SELECT a.kind, r.type, b.kind, r.source, r.target, r.properties FROM edges r,
    LATERAL (SELECT kind FROM nodes WHERE map_id = r.map_id AND id = r.source AND properties IS NOT NULL LIMIT 1) a,
    LATERAL (SELECT kind FROM nodes WHERE map_id = r.map_id AND id = r.target AND properties IS NOT NULL LIMIT 1) b
    WHERE r.map_id = %s"""

Batch = tuple[str, list[Any]]
Verb = Literal["CREATE", "MERGE", "DELETE"]


def batches(connection: Connection, map_id: int, after_revision: int | None) -> Iterator[list[Batch]]:
    """With no revision: the whole map, for a Neo4j that has none of it.

    Nodes come before the edges between them. An edge of a removed node goes with that node.
    """
    whole = after_revision is None
    wanted, put = ("r.properties IS NOT NULL", "CREATE") if whole else (f"r.revision > {after_revision:d}", "MERGE")
    for query, width, statement in ((_NODES, 1, _node_statement), (_EDGES, 3, _edge_statement)):
        with connection.cursor("delta", binary=True) as cursor:
            cursor.execute(f"{query} AND {wanted}", [map_id])
            while chunk := cursor.fetchmany(ROWS_PER_TRANSACTION):
                groups: defaultdict[Any, list[Any]] = defaultdict(list)
                for *row, body in chunk:
                    ids = map(public_id, row[:width:2], row[width:])
                    groups[*row[:width], put if body else "DELETE"].append([*ids, body and unpack(body)])
                yield [(statement(*group), values) for group, values in groups.items()]


def _check_words(words: list[str], allowed: Any) -> None:
    """They are spliced into Cypher, and a restored file could hold anything."""
    if strange := set(words).difference(get_args(allowed)):
        raise InvalidInput(f"The map holds {strange.pop()[:40]!r}, which is no kind of node or edge. Delete the map.")


def _lookup(variable: str, kind: str, column: int) -> str:
    # Statistics lag behind a graph that is growing. Without the hint, they give a plan that scans it for every row.
    return f"MATCH ({variable}:{kind} {{map: $map, id: row[{column}]}}) USING INDEX SEEK {variable}:{kind}(map, id)"


def _node_statement(kind: str, verb: Verb) -> str:
    _check_words([kind], NodeKind)
    if verb == "DELETE":
        return f"UNWIND $rows AS row {_lookup('n', kind, 0)} DETACH DELETE n"
    key = " {map: $map, id: row[0]}" if verb == "MERGE" else ""
    typed = [f"{name}: point({{x: given.{name}[0], y: given.{name}[1], z: given.{name}[2]}})" for name in POINTS]
    typed += [f"{name}: datetime(given.{name})" for name in TIMES]
    return f"""UNWIND $rows AS row WITH row, row[1] AS given
        {verb} (n:{kind}{key}) SET n = given {{.*, map: $map, id: row[0], {", ".join(typed)}}}"""


def _edge_statement(source_kind: str, edge_type: str, target_kind: str, verb: Verb) -> str:
    _check_words([source_kind, target_kind], NodeKind)
    _check_words([edge_type], EdgeType)
    ends = f"UNWIND $rows AS row {_lookup('a', source_kind, 0)} {_lookup('b', target_kind, 1)} WITH row, a, b"
    edge = f"(a)-[e:{edge_type}]->(b)"
    return f"{ends} MATCH {edge} DELETE e" if verb == "DELETE" else f"{ends} {verb} {edge} SET e = row[2]"
