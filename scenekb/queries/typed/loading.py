"""Loads what a typed query is evaluated on, and follows the map as it changes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.graphstore.reader import MapReader
from scenekb.perception.calibration import LOGITS_PER_COSINE
from scenekb.perception.models import Models
from scenekb.queries.label_matching import label_cosines
from scenekb.queries.matching import match_objects
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.scene import Entry, Room, Scene
from scenekb.queries.uses import names_for
from scenekb.scene.attributes import PROPERTY_PREFIX
from scenekb.scene.graph import Properties

_REMEMBERED_PHRASES = 256


class _Placed(NamedTuple):
    entry: Entry
    held: Sequence[Any]
    room: str | None


def namer_of(reader: MapReader, models: Models) -> Namer:
    return reader.cached("namer", lambda: _namer(reader, models))


def _namer(reader: MapReader, models: Models) -> Namer:
    scene = _scene(reader)

    def seen(phrase: str) -> Mapping[str, float]:
        return {} if scene.imported.all() else match_objects(reader, models, phrase)

    return Namer(
        scene,
        cosines=lru_cache(_REMEMBERED_PHRASES)(partial(label_cosines, reader, models)),
        seen=seen,
        serving=lambda need: names_for(models.words, need),
        likeness=partial(_likeness, reader, models),
    )


def _likeness(reader: MapReader, models: Models, ids: Sequence[str], texts: Sequence[str]) -> Floats:
    models = models.of_map(reader.model)
    logits, vectors = np.zeros((len(ids), len(texts))), reader.vectors("object", ids)
    if seen := [row for row, key in enumerate(ids) if key in vectors and vectors[key].model == models.embedder_name]:
        embeddings = np.array([vectors[ids[row]].values for row in seen])
        logits[seen] = LOGITS_PER_COSINE * embeddings @ models.embedder.embed_texts(texts).T
    return logits


def _scene(reader: MapReader) -> Scene:
    placed = reader.followed("scene", partial(_placed, reader))
    housed = defaultdict(list)
    for key, each in placed.items():
        housed[each.room].append(key)
    floors, nodes = reader.nodes("Floor"), reader.nodes("Room")
    levels = {key: level for level, key in enumerate(sorted(floors, key=lambda key: floors[key]["position"][2]))}
    level_of = {edge.target: levels[edge.source] for edge in reader.edges(["CONTAINS"], floors, nodes)}
    neighbors = defaultdict(list)
    for one, _, other in reader.edges(["CONNECTS"], nodes, nodes):
        neighbors[one].append(other)
        neighbors[other].append(one)
    rooms = [
        Room(key, room["label"], level_of.get(key), housed[key], room.get("area_m2", 0), neighbors[key])
        for key, room in nodes.items()
    ]
    held = (edge for each in placed.values() for edge in each.held)
    return Scene([each.entry for each in placed.values()], held, rooms, list(levels))


def _placed(reader: MapReader, ids: Collection[str] | None) -> dict[str, _Placed]:
    """From PostgreSQL, so that questions are answered while Neo4j restarts or takes in a large change."""
    held = defaultdict(list)
    for edge in reader.edges(["ON", "IN"], sources=ids):
        held[edge.source].append(edge)
    room_of = {edge.target: edge.source for edge in reader.edges(["CONTAINS"], reader.nodes("Room"), ids)}
    nodes = reader.nodes("Object", ids)
    return {key: _Placed(_entry(key, node), held.get(key, ()), room_of.get(key)) for key, node in nodes.items()}


def _entry(key: str, node: Properties) -> Entry:
    stated = [(name.removeprefix(PROPERTY_PREFIX), node[name]) for name in node if name.startswith(PROPERTY_PREFIX)]
    box = node["box_min"], node["box_max"]
    return Entry(key, node["label"], node["source"] == "imported", *box, node["confidence"], node.get("name"), stated)
