"""The scene graph as values: nodes, edges, and the changes that make one revision."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from scenekb.geometry.arrays import Floats

NodeKind = Literal["Object", "Vicinity", "Zone", "Place", "Room", "Floor", "TaskObject", "Region"]
EdgeType = Literal["ON", "IN", "ABOVE", "UNDER", "BESIDE", "CONTAINS", "CONNECTS", "OVERLAPS"]
RELATIONS: tuple[EdgeType, ...] = ("ON", "IN", "ABOVE", "UNDER", "BESIDE")

# What Neo4j can hold: scalars and flat lists of one type. `position`, [x, y, z], becomes a 3D point there.
Properties = dict[str, Any]


class Node(NamedTuple):
    kind: NodeKind
    properties: Properties


class Edge(NamedTuple):
    source: str
    type: EdgeType
    target: str


class Vector(NamedTuple):
    model: str
    values: Floats
    baseline: float = 0.0


@dataclass
class GraphDelta:
    """Absolute values, so applying a delta twice changes nothing. None removes."""

    nodes: dict[str, Node | None] = field(default_factory=dict)
    edges: dict[Edge, Properties | None] = field(default_factory=dict)


@dataclass
class MapDelta:
    """All that one transaction writes. Records and vectors are keyed by (kind, id). None removes."""

    graph: GraphDelta = field(default_factory=GraphDelta)
    records: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    vectors: dict[tuple[str, str], Vector | None] = field(default_factory=dict)
    crops: dict[str, bytes | None] = field(default_factory=dict)
    removed_deployments: list[str] = field(default_factory=list)  # whose keyframes go too
