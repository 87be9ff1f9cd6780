"""A Spark-DSG graph, as Hydra, Clio and Khronos save it in JSON, into objects and places."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import shapely
import yaml
from pydantic import BaseModel, Field, ValidationError
from scipy.spatial.transform import Rotation

from scenekb.errors import InvalidInput, validation_message
from scenekb.geometry.box import Box
from scenekb.scene.fields import Metres, PointM

OBJECTS, PLACES, ROOMS, BUILDINGS = 2, 3, 4, 5
_SURFACE_PLACES = -1  # their layer and partition differ between versions, so they are known by their type
_SURFACE_TYPES = ("Place2d", "Trav")
_SURFACE_RADIUS_M = (0.3, 1.4)
NO_LABEL = 2**32 - 1
INDEX_BITS = 56  # an id is a letter above an index
_SYMBOL = re.compile(r"(\w\(\d+\)|[A-Za-z]?\d+)?")  # the name that Hydra gives a node which has none
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_Id = Annotated[int, Field(ge=0, lt=2**64)]


class _Quaternion(BaseModel):
    w: Metres = 1
    x: Metres = 0
    y: Metres = 0
    z: Metres = 0


class _Box(BaseModel):
    type: str | None = None
    dimensions: PointM | None = None
    min: PointM = (0, 0, 0)  # with max, in place of dimensions before version 1.0.3
    max: PointM = (0, 0, 0)
    world_P_center: PointM = (0, 0, 0)
    world_R_center: _Quaternion = _Quaternion()


class _Attributes(BaseModel):
    type: str = ""
    position: tuple[Metres | None, Metres | None, Metres | None]  # NaN is saved as null
    name: str = ""
    semantic_label: int = NO_LABEL
    bounding_box: _Box = _Box()
    distance: Metres | None = None
    real_place: bool = True
    boundary: list[PointM] | dict[str, Any] | None = None  # a polygon, for a place on a mesh
    metadata: dict[str, Any] | None = None


class _Node(BaseModel):
    id: _Id
    layer: int
    partition: int = 0
    attributes: _Attributes

    @property
    def symbol(self) -> str:
        letter, index = divmod(self.id, 1 << INDEX_BITS)
        return f"{chr(letter)}{index}" if chr(letter).isalpha() else str(self.id)


class _Edge(BaseModel):
    source: _Id
    target: _Id


class _Metadata(BaseModel):
    labelspaces: dict[str, list[tuple[int, str]]] = {}


class _Graph(BaseModel):
    nodes: list[_Node]
    edges: list[_Edge] = []
    metadata: _Metadata | None = None

    def class_names(self, layer: int, name: str) -> dict[int, str]:
        spaces = self.metadata.labelspaces if self.metadata else {}
        return dict(spaces.get(f"_l{layer}p0") or spaces.get(name, []))


class _LabelName(BaseModel):
    label: int
    name: str


class _LabelSpace(BaseModel):
    label_names: list[_LabelName]


@dataclass(frozen=True)
class Converted:
    objects: list[dict[str, Any]]  # as `import` takes them
    places: dict[str, Any]  # the body of POST /maps/{map}/places
    notes: list[str]


def read_label_space(text: str) -> dict[int, str]:
    """The names of class numbers, from one of Hydra's label space files."""
    try:
        return {entry.label: entry.name for entry in _LabelSpace.model_validate(yaml.safe_load(text)).label_names}
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InvalidInput("A label space is YAML with `label_names: [{label: 5, name: chair}, ...]`.") from None


def from_spark_dsg(document: object, class_names: Mapping[int, str] | None = None) -> Converted:
    try:
        graph = _Graph.model_validate(document)
    except ValidationError as error:
        raise InvalidInput(f"This is not a whole Spark-DSG graph. {validation_message(error.errors())}") from None
    kinds = [_kind(node) for node in graph.nodes]
    objects, spheres, surfaces, rooms = (
        [node for node, k in zip(graph.nodes, kinds, strict=True) if k == kind]
        for kind in (OBJECTS, PLACES, _SURFACE_PLACES, ROOMS)
    )
    room_of = _room_of(graph, rooms)
    # Where a graph has both kinds, they cover the same ground, and its rooms are made of one of them.
    places = max(spheres, surfaces, key=lambda nodes: (len({room_of.get(n.id) for n in nodes} - {None}), bool(nodes)))
    rooms_with_ground = {room_of.get(node.id) for node in places}
    taken = {node.id for node in [*objects, *places, *(room for room in rooms if room.symbol in rooms_with_ground)]}
    if not objects and not places:
        raise InvalidInput("This Spark-DSG graph has neither objects nor places, so there is nothing to import.")
    names = graph.class_names(OBJECTS, "OBJECTS") | dict(class_names or {})
    notes = []
    if unnamed := sum(not _name(node, names) for node in objects):
        notes.append(
            f'{unnamed} objects have no name in the file, and are labelled by their class number, as in "class 5". '
            "To name them, import again with --labels and the label space YAML that Hydra ran with."
        )
    if others := Counter(node.attributes.type for node in graph.nodes if node.id not in taken):
        notes.append("Left out: " + ", ".join(f"{count} {kind}" for kind, count in others.most_common()) + ".")
    return Converted([_object(node, names) for node in objects], _places(graph, places, rooms), notes)


def _kind(node: _Node) -> int | None:
    """Agents share the objects' layer, and frontiers share that of the places."""
    said = node.attributes
    if said.type.startswith(_SURFACE_TYPES) and None not in said.position:
        return _SURFACE_PLACES
    is_object = node.layer == OBJECTS and not said.type.startswith("Agent") and not node.partition
    is_place = node.layer == PLACES and said.real_place and (said.distance or 0) > 0
    return node.layer if (is_object or is_place or node.layer == ROOMS) and None not in said.position else None


def _name(node: _Node, class_names: Mapping[int, str]) -> str | None:
    own = node.attributes.name.strip()
    return class_names.get(node.attributes.semantic_label) if _SYMBOL.fullmatch(own) else own


def _object(node: _Node, class_names: Mapping[int, str]) -> dict[str, Any]:
    said, corners = node.attributes, _corners(node)
    label = _name(node, class_names) or (
        "object" if said.semantic_label == NO_LABEL else f"class {said.semantic_label}"
    )
    box = Box.around(corners)
    thing: dict[str, Any] = {"id": node.symbol, "label": label, "box": box._asdict()}
    if (hull := shapely.multipoints(corners[:, :2]).convex_hull).area:
        footprint_xy = shapely.get_coordinates(hull)[:-1].tolist()
        thing["prism"] = {"footprint_xy": footprint_xy, "bottom_z": box.min[2], "top_z": box.max[2]}
    ours = (said.metadata or {}).get("scenekb")
    return thing | ({key: ours[key] for key in ("id", "prism") if key in ours} if isinstance(ours, dict) else {})


def _corners(node: _Node) -> np.ndarray:
    box = node.attributes.bounding_box
    if box.type in (None, "INVALID"):
        return np.array([node.attributes.position], float)
    turn = box.world_R_center
    if np.linalg.norm(xyzw := [turn.x, turn.y, turn.z, turn.w]) < 0.5:
        raise InvalidInput(f"The box of {node.symbol} has a rotation that is not a unit quaternion.")
    size = box.dimensions or np.subtract(box.max, box.min)
    return Rotation.from_quat(xyzw).apply(_CORNERS * size) + box.world_P_center


def _room_of(graph: _Graph, rooms: list[_Node]) -> dict[int, str]:
    symbols = {node.id: node.symbol for node in rooms}
    pairs = ((edge.source, edge.target) for edge in graph.edges)
    return {a: symbols[b] for pair in pairs for a, b in (pair, pair[::-1]) if b in symbols}


def _places(graph: _Graph, places: list[_Node], rooms: list[_Node]) -> dict[str, Any]:
    index, room_of = {node.id: number for number, node in enumerate(places)}, _room_of(graph, rooms)
    edges = [(index[e.source], index[e.target]) for e in graph.edges if e.source in index and e.target in index]
    spheres: list[tuple[Any, Any]] = [(node.attributes.position, node.attributes.distance) for node in places]
    if places and _kind(places[0]) == _SURFACE_PLACES:
        spheres = _resting_spheres([node.attributes for node in places], edges)
    names = graph.class_names(ROOMS, "ROOMS")
    return {
        "places": [
            {"position": position, "clearance_m": radius_m, "room": room_of.get(node.id)}
            for node, (position, radius_m) in zip(places, spheres, strict=True)
        ],
        "edges": edges,
        "room_labels": {node.symbol: name for node in rooms if (name := _name(node, names))},
    }


def _resting_spheres(places: list[_Attributes], edges: list[tuple[int, int]]) -> list[tuple[list[float], float]]:
    """A place on the ground reaches to its boundary, or without one a little over halfway to its nearest neighbour."""
    centers_m = np.array([place.position for place in places], float)
    a, b = np.reshape(edges, (-1, 2)).astype(int).T
    spacing_m = np.full(len(places), np.inf)
    np.minimum.at(spacing_m, np.r_[a, b], np.tile(np.linalg.norm(centers_m[a] - centers_m[b], axis=1), 2))
    radii_m = np.nan_to_num(0.6 * spacing_m, posinf=0)
    for row, place in enumerate(places):
        if place.distance:
            radii_m[row] = place.distance
        elif isinstance(place.boundary, list) and len(place.boundary) > 2:
            hull = shapely.multipoints(np.array(place.boundary)[:, :2]).convex_hull
            radii_m[row] = shapely.distance(hull.boundary, shapely.Point(centers_m[row, :2])) if hull.area else 0
    radii_m = radii_m.clip(*_SURFACE_RADIUS_M)
    centers_m[:, 2] += radii_m
    return list(zip(centers_m.tolist(), radii_m.tolist(), strict=True))
