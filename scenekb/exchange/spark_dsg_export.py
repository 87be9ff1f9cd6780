"""A map's JSON as a Spark-DSG 1.1.3 graph: objects under places, under rooms, under one building."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import shapely.geometry
from scipy.spatial import KDTree

from scenekb.exchange.colors import label_color
from scenekb.exchange.spark_dsg_import import BUILDINGS, INDEX_BITS, NO_LABEL, OBJECTS, PLACES, ROOMS

Node = dict[str, Any]
_UNTURNED = {"w": 1.0, "x": 0.0, "y": 0.0, "z": 0.0}
_LAYERS = {"objects": (OBJECTS, "O"), "places": (PLACES, "p"), "rooms": (ROOMS, "R")}
_BUILDING_ID = ord("B") << INDEX_BITS
# The library requires every field of a node's type.
_FIELDS: dict[int, dict[str, Any]] = {
    OBJECTS: {"type": "ObjectNodeAttributes", "mesh_connections": [], "registered": False, "world_R_object": _UNTURNED},
    PLACES: {"type": "PlaceNodeAttributes", "real_place": True, "frontier_scale": [0, 0, 0], "orientation": _UNTURNED}
    | dict.fromkeys(("active_frontier", "anti_frontier", "need_cleanup"), False)
    | dict.fromkeys(("num_basis_points", "num_frontier_voxels"), 0)
    | dict.fromkeys(("deformation_connections", "mesh_vertex_labels", "pcl_mesh_connections"), ())
    | {"voxblox_mesh_connections": ()},
    ROOMS: {"type": "RoomNodeAttributes", "semantic_class_probabilities": {}},
    BUILDINGS: {"type": "SemanticNodeAttributes"},
}


def to_spark_dsg(graph: dict[str, Any]) -> bytes:
    nodes: list[Node] = []
    ids: dict[str, int] = {}
    labelspaces: dict[str, list[tuple[int, str]]] = {}
    for name, (layer, letter) in _LAYERS.items():
        labels = sorted({node["label"] for node in graph[name]}) if layer != PLACES else []
        classes = {label: number for number, label in enumerate(labels)}
        labelspaces |= {f"_l{layer}p0": list(enumerate(labels))} if labels else {}
        for index, node in enumerate(graph[name]):
            ids[node["id"]] = ord(letter) << INDEX_BITS | index
            nodes.append(_node(ids[node["id"]], layer, node, classes.get(node.get("label", ""), NO_LABEL)))
    edges = [_edge(ids[a], ids[b], metadata) for a, b, metadata in _links(graph) if a in ids and b in ids]
    if graph["rooms"]:
        centre = np.mean([room["position"] for room in graph["rooms"]], axis=0).tolist()
        nodes.append(_node(_BUILDING_ID, BUILDINGS, {"id": graph["map"], "position": centre}, NO_LABEL))
        edges += [_edge(_BUILDING_ID, ids[room["id"]], {}) for room in graph["rooms"]]
    layers = {"OBJECTS": OBJECTS, "AGENTS": OBJECTS, "PLACES": PLACES, "ROOMS": ROOMS, "BUILDINGS": BUILDINGS}
    document = {
        "SPARK_DSG_header": {"project_name": "main", "version": {"major": 1, "minor": 1, "patch": 3}},
        "directed": False,
        "multigraph": False,
        "layer_keys": [{"layer": layer, "partition": 0} for layer in _FIELDS],
        "layer_names": {name: {"layer": layer, "partition": 0} for name, layer in layers.items()},
        "metadata": {"labelspaces": labelspaces},
        "nodes": nodes,
        "edges": edges,
    }
    return json.dumps(document).encode()


def _node(dsg_id: int, layer: int, node: Node, class_number: int) -> Node:
    label, seen = node.get("label", ""), node.get("last_seen")
    attributes = {
        "position": node["position"],
        "name": label,
        "semantic_label": class_number,
        "semantic_feature": {"cols": 0, "data": None, "rows": 0},
        "bounding_box": _box(node),
        "color": dict(zip("rgba", (*label_color(label), 255), strict=True)),
        "is_active": False,
        "is_predicted": False,
        "last_update_time_ns": max(0, round(datetime.fromisoformat(seen).timestamp() * 1e6)) * 1000 if seen else 0,
        "metadata": {"scenekb": {key: node[key] for key in ("id", "prism", "outline") if key in node}},
    }
    own = {"distance": node["clearance_m"]} if layer == PLACES else {}
    return {"id": dsg_id, "layer": layer, "partition": 0, "attributes": attributes | _FIELDS[layer] | own}


def _box(node: Node) -> dict[str, Any]:
    low = high = np.zeros(3)
    if "box" in node:
        low, high = np.array(node["box"]["min"]), np.array(node["box"]["max"])
    elif "outline" in node:
        low, high = np.c_[np.reshape(shapely.geometry.shape(node["outline"]).bounds, (2, 2)), [node["position"][2]] * 2]
    return {
        "type": "AABB" if "box" in node or "outline" in node else "INVALID",
        "dimensions": (high - low).tolist(),
        "world_P_center": ((high + low) / 2).tolist(),
        "world_R_center": _UNTURNED,
    }


def _edge(source: int, target: int, metadata: dict[str, Any]) -> dict[str, Any]:
    info = {"type": "EdgeAttributes", "weight": 1.0, "weighted": False, "metadata": metadata}
    return {"source": source, "target": target, "info": info}


def _links(graph: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Spark-DSG's edges have no direction or type, and a node has one parent."""
    room_of = {member: room["id"] for room in graph["rooms"] for member in room.get("contains", ())}
    yield from ((room_of[place["id"]], place["id"], {}) for place in graph["places"] if place["id"] in room_of)
    yield from ((parent, thing, {}) for parent, thing in _parents(graph, room_of))
    between: defaultdict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    for relation in graph["relations"]:
        a, b = sorted((relation["subject"], relation["object"]))
        between[a, b].append(relation)
    yield from ((a, b, {"relations": relations}) for (a, b), relations in between.items())
    neighbours = {
        tuple(sorted((n["id"], other))) for n in graph["places"] + graph["rooms"] for other in n.get("connects", ())
    }
    yield from ((a, b, {}) for a, b in sorted(neighbours))


def _parents(graph: dict[str, Any], room_of: dict[str, str]) -> Iterator[tuple[str, str]]:
    """An object hangs from the nearest place of its own room, so that Hydra's tools find that room above it."""
    objects, places = (_by_room(graph[name], room_of) for name in ("objects", "places"))
    for room, things in objects.items():
        if near := places[room] if room else graph["places"]:
            _, nearest = KDTree([place["position"] for place in near]).query([thing["position"] for thing in things])
            yield from ((near[index]["id"], thing["id"]) for index, thing in zip(nearest, things, strict=True))
        elif room:
            yield from ((room, thing["id"]) for thing in things)


def _by_room(nodes: list[Node], room_of: dict[str, str]) -> defaultdict[str | None, list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[room_of.get(node["id"])].append(node)
    return groups
