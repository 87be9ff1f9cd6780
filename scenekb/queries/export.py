"""One revision of a map's graph, as JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from scenekb.graphstore.reader import MapReader
from scenekb.scene.attributes import PROPERTY_PREFIX
from scenekb.scene.deployment import Deployment
from scenekb.scene.graph import RELATIONS, EdgeType, NodeKind, Properties

_LAYERS: dict[str, NodeKind] = {
    "objects": "Object",
    "parts": "Part",
    "rooms": "Room",
    "floors": "Floor",
    "places": "Place",
    "vicinities": "Vicinity",
    "zones": "Zone",
    "task_objects": "TaskObject",
    "regions": "Region",
}
_LINKS: tuple[EdgeType, ...] = ("CONTAINS", "CONNECTS", "OVERLAPS")


class Export(BaseModel):
    """A node has its graph properties, and the ids that it `contains`, `connects` to or `overlaps`."""

    map: str
    revision: int
    deployments: list[Deployment]
    objects: list[dict[str, Any]]
    parts: list[dict[str, Any]]
    relations: list[dict[str, str]]
    rooms: list[dict[str, Any]]
    floors: list[dict[str, Any]]
    places: list[dict[str, Any]]
    vicinities: list[dict[str, Any]]
    zones: list[dict[str, Any]]
    task_objects: list[dict[str, Any]]
    regions: list[dict[str, Any]]


def node_json(node_id: str, properties: Properties) -> dict[str, Any]:
    """Gives back the structure that Neo4j's flat properties cannot hold."""
    node = {"id": node_id, **properties}
    if "box_min" in node:
        node["box"] = {"min": node.pop("box_min"), "max": node.pop("box_max")}
    if flat_xy := node.pop("footprint_xy", None):
        footprint_xy = list(zip(flat_xy[::2], flat_xy[1::2], strict=True))
        node["prism"] = {
            "footprint_xy": footprint_xy,
            "bottom_z": node["box"]["min"][2],
            "top_z": node["box"]["max"][2],
        }
    if prefixed := [name for name in node if name.startswith(PROPERTY_PREFIX)]:
        node["attributes"] = {name.removeprefix(PROPERTY_PREFIX): node.pop(name) for name in prefixed}
    if "outline" in node:
        node["outline"] = json.loads(node["outline"])
    return node


def export_parts(reader: MapReader) -> Iterator[dict[str, Any]]:
    """An `Export` in pieces. The first has all but the graph, and each of the rest has more of one list, in order."""
    with reader.snapshot() as reader:
        yield {"map": reader.name, "revision": reader.revision, "deployments": reader.deployments()}
        for name, kind in _LAYERS.items():
            yield {name: []}
            for nodes in reader.node_batches(kind):
                links: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
                for source, edge_type, target in reader.edges(_LINKS, nodes) if kind != "Object" else ():
                    links[source][edge_type.lower()].append(target)
                yield {name: [node_json(key, node) | links.get(key, {}) for key, node in nodes.items()]}
        yield {"relations": []}
        for edges in reader.edge_batches(RELATIONS):
            yield {"relations": [{"subject": a, "type": relation, "object": b} for a, relation, b in edges]}


def as_document(parts: Iterator[dict[str, Any]]) -> Iterator[bytes]:
    """One JSON object. A list begins with an empty part."""
    yield to_json(next(parts))[:-1]
    closing, comma = b"", b""
    for part in parts:
        [(name, items)] = part.items()
        if items:
            yield comma + to_json(items)[1:-1]
        else:
            yield closing + b"," + to_json(name) + b":["
        closing, comma = b"]", b"," * bool(items)
    yield b"]}\n"


def as_lines(parts: Iterator[dict[str, Any]]) -> Iterator[bytes]:
    return (to_json(part) + b"\n" for part in parts)
