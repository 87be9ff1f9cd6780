"""Loads what a typed query is evaluated on, and follows the map as it changes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.graphstore.reader import MapReader
from scenekb.perception.calibration import LOGITS_PER_COSINE
from scenekb.perception.models import Models
from scenekb.queries.label_matching import label_cosines
from scenekb.queries.matching import match_among, match_objects
from scenekb.queries.objects import descriptions
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.scene import Room, Scene
from scenekb.queries.typed.table import ObjectTable
from scenekb.queries.uses import names_for

_REMEMBERED_PHRASES = 256
_FEW = 1000  # objects: so many are read again in milliseconds


def namer_of(reader: MapReader, models: Models) -> Namer:
    return reader.cached("namer", lambda: _namer(reader, models))


def _namer(reader: MapReader, models: Models) -> Namer:
    scene = _scene(reader)
    own = np.flatnonzero(~scene.imported)  # perceived or edited

    @lru_cache(_REMEMBERED_PHRASES)
    def seen(phrase: str) -> Mapping[str, float]:
        if not len(own):
            return {}
        if len(own) <= _FEW < len(scene.ids) - len(own):
            return match_among(reader, models, phrase, [scene.ids[row] for row in own])
        return match_objects(reader, models, phrase)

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
    """From PostgreSQL, so that questions are answered while Neo4j restarts or takes in a large change."""
    floors, nodes = reader.nodes("Floor"), reader.nodes("Room")
    levels = {key: level for level, key in enumerate(sorted(floors, key=lambda key: floors[key]["position"][2]))}
    level_of, neighbors = {}, defaultdict(list)
    for one, kind, other in reader.edges(["CONTAINS", "CONNECTS"], [*floors, *nodes], nodes) if nodes else ():
        if kind == "CONTAINS":
            level_of[other] = levels[one]
        else:
            neighbors[one].append(other)
            neighbors[other].append(one)
    rooms = [
        Room(key, room["label"], level_of.get(key), room.get("area_m2", 0), neighbors[key])
        for key, room in nodes.items()
    ]

    def room_of(ids: Collection[str] | None) -> dict[str, str]:
        homes, members = reader.edge_ends("CONTAINS", nodes, ids) if nodes else ((), ())
        return dict(zip(members, homes, strict=True))

    table = reader.patched(
        "object table",
        lambda: ObjectTable.of(reader.object_columns(), room_of(None), reader.edge_ends),
        lambda old, touched: old.patched(touched, reader.object_columns(touched), room_of(touched), reader.edge_ends),
    )
    return Scene(table, descriptions(reader), rooms, list(levels))
