"""What one map's graph holds, for whoever is about to query it."""

from collections import Counter, defaultdict
from typing import get_args

from pydantic import BaseModel, Field

from scenekb.graphstore.reader import MapReader
from scenekb.scene.graph import POINTS, TIMES, EdgeType, NodeKind, Properties

_SCALARS = {bool: "BOOLEAN", int: "INTEGER", float: "FLOAT", str: "STRING", list: "LIST"}
_SPECIAL = dict.fromkeys(POINTS, "POINT") | dict.fromkeys(TIMES, "ZONED DATETIME")


class NodeSchema(BaseModel):
    label: str
    count: int
    properties: dict[str, str] = Field(description="Those that any of them has, each with its Cypher type")


class EdgeSchema(BaseModel):
    source: str
    type: str
    target: str
    count: int
    properties: dict[str, str]


class Schema(BaseModel):
    nodes: list[NodeSchema] = Field(description="Every kind, even one that the map has none of")
    edges: list[EdgeSchema] = Field(description="Those that the map has")
    revision: int


def schema_of(reader: MapReader) -> Schema:
    return reader.cached("schema", lambda: _survey(reader))


def _survey(reader: MapReader) -> Schema:
    with reader.snapshot() as reader:
        nodes, kind_of = [], dict[str, str]()
        for kind in get_args(NodeKind):
            found = reader.nodes(kind)
            kind_of |= dict.fromkeys(found, kind)
            types = _types([{"map": "", "id": ""}, *found.values()])
            nodes.append(NodeSchema(label=kind, count=len(found), properties=types))
        counts, examples = Counter[tuple[str, EdgeType, str]](), defaultdict(list)
        for (source, edge_type, target), properties in reader.edges(get_args(EdgeType)).items():
            counts[pattern := (kind_of[source], edge_type, kind_of[target])] += 1
            if properties:
                examples[pattern].append(properties)
    edges = [
        EdgeSchema(
            source=source, type=name, target=target, count=count, properties=_types(examples[source, name, target])
        )
        for (source, name, target), count in sorted(counts.items())
    ]
    return Schema(nodes=nodes, edges=edges, revision=reader.revision)


def _types(examples: list[Properties]) -> dict[str, str]:
    types: defaultdict[str, set[str]] = defaultdict(set)
    for names, kinds in {(tuple(each), tuple(map(type, each.values()))) for each in examples}:
        for name, kind in zip(names, kinds, strict=True):
            types[name].add(_SPECIAL.get(name) or _SCALARS[kind])
    return {name: " | ".join(sorted(types[name])) for name in sorted(types)}
