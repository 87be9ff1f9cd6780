"""A map's JSON as GraphML, for Gephi, yEd, Cytoscape and NetworkX."""

import io
import json
import re
from typing import Any

import networkx as nx

_KINDS = {
    "objects": "Object",
    "places": "Place",
    "vicinities": "Vicinity",
    "zones": "Zone",
    "rooms": "Room",
    "floors": "Floor",
    "task_objects": "TaskObject",
    "regions": "Region",
}
_LINKS = ("contains", "connects", "overlaps")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_graphml(graph: dict[str, Any]) -> bytes:
    network = nx.MultiDiGraph(map=graph["map"], revision=graph["revision"])
    edges = [(relation["subject"], relation["type"], relation["object"]) for relation in graph["relations"]]
    for name, kind in _KINDS.items():
        for node in graph.get(name, ()):
            properties = {
                key: _scalar(value) for key, value in node.items() if key not in ("id", *_LINKS) and value is not None
            }
            position = dict(zip("xyz", map(float, node.get("position", ())), strict=False))
            network.add_nodes_from([(_scalar(node["id"]), properties | position | {"kind": kind})])
            edges += [(node["id"], link.upper(), target) for link in _LINKS for target in node.get(link, ())]
    for number, (source, edge_type, target) in enumerate(edges):
        network.add_edge(_scalar(source), _scalar(target), key=f"e{number}", type=edge_type)
    nx.write_graphml_xml(network, buffer := io.BytesIO(), infer_numeric_types=True, named_key_ids=True)
    return buffer.getvalue()


def _scalar(value: object) -> object:
    """GraphML has no lists, and XML no way to write control characters."""
    if isinstance(value, str):
        return _NOT_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", value)
    return value if isinstance(value, bool | int | float) else json.dumps(value)
