"""The scene graph as values: nodes, edges, and the changes that make one revision."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from scenekb.geometry.arrays import Floats

# In the graph for Cypher alone: exports, counts and the feed leave them out.
HistoryKind = Literal["Event", "FormerObject", "Deployment"]
HistoryType = Literal["OF", "AT", "FROM", "DURING"]
NodeKind = Literal["Object", "Part", "Vicinity", "Zone", "Place", "Room", "Floor", "TaskObject", "Region", HistoryKind]
EdgeType = Literal[
    "ON", "IN", "ABOVE", "UNDER", "BESIDE", "CONTAINS", "CONNECTS", "OVERLAPS", "PART_OF", "NEAR", HistoryType
]
RELATIONS: tuple[EdgeType, ...] = ("ON", "IN", "ABOVE", "UNDER", "BESIDE")

# What Neo4j can hold: scalars and flat lists of one type.
Properties = dict[str, Any]
POINTS = ("position", "box_min", "box_max", "from_position")  # [x, y, z] here, and 3D points there
TIMES = ("first_seen", "last_seen", "reported", "time", "first_frame", "last_frame")  # ISO text, and datetimes


def history_key(kind: HistoryKind, node_id: str) -> str:
    """Sets such a node apart, since a deployment may be called as an object is, and an object that left may return."""
    return f"{kind}\x1f{node_id}"


def public_id(kind: str, key: str) -> str:
    """A node's id in Neo4j."""
    return key.removeprefix(f"{kind}\x1f")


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
