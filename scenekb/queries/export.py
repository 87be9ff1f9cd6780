"""One revision of a map's graph, as JSON."""

import json
from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from scenekb.graphstore.reader import MapReader
from scenekb.scene.attributes import PROPERTY_PREFIX
from scenekb.scene.deployment import Deployment
from scenekb.scene.graph import RELATIONS, NodeKind, Properties

_LAYERS: dict[str, NodeKind] = {
    "objects": "Object",
    "rooms": "Room",
    "floors": "Floor",
    "places": "Place",
    "vicinities": "Vicinity",
    "zones": "Zone",
    "task_objects": "TaskObject",
    "regions": "Region",
}


class Export(BaseModel):
    """A node has its graph properties, and the ids that it `contains`, `connects` to or `overlaps`."""

    map: str
    revision: int
    deployments: list[Deployment]
    objects: list[dict[str, Any]]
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


def export(reader: MapReader) -> Export:
    with reader.snapshot() as reader:
        links: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        relations = []
        for source, edge_type, target in reader.edges([*RELATIONS, "CONTAINS", "CONNECTS", "OVERLAPS"]):
            if edge_type in RELATIONS:
                relations.append({"subject": source, "type": edge_type, "object": target})
            else:
                links[source][edge_type.lower()].append(target)
        layers: dict[str, Any] = {
            name: [node_json(key, node) | links.get(key, {}) for key, node in reader.nodes(kind).items()]
            for name, kind in _LAYERS.items()
        }
        return Export.model_construct(
            map=reader.name, revision=reader.revision, deployments=reader.deployments(), relations=relations, **layers
        )
