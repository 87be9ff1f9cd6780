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

_REMEMBERED_PHRASES = 256
_ALL = "MATCH (o:Object {map: $map})"
_LISTED = "UNWIND $ids AS id MATCH (o:Object {map: $map, id: id}) USING INDEX SEEK o:Object(map, id) WITH o"
# One row of lists: a row for each object takes several times as long to receive.
_OBJECTS = f"""RETURN collect([o.id, o.label, o.source = 'imported', o.box_min, o.box_max, o.confidence, o.name,
    [key IN keys(o) WHERE key STARTS WITH '{PROPERTY_PREFIX}' | [substring(key, {len(PROPERTY_PREFIX)}), o[key]]]
    ]) AS rows"""
_HELD = "MATCH (o)-[r:ON|IN]->(b:Object) RETURN collect([o.id, type(r), b.id]) AS rows"
_HOUSED = "MATCH (r:Room)-[:CONTAINS]->(o) RETURN collect([o.id, r.id]) AS rows"
_ROOMS = """MATCH (r:Room {map: $map})
    RETURN r.id AS id, r.label AS label, head([(f:Floor)-[:CONTAINS]->(r) | f.id]) AS floor, r.area_m2 AS area_m2,
        [(r)-[:CONNECTS]-(other:Room) | other.id] AS neighbors ORDER BY id"""
_FLOORS = "MATCH (f:Floor {map: $map}) RETURN f.id AS id ORDER BY f.position.z"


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
    levels = {floor["id"]: level for level, floor in enumerate(reader.cypher(_FLOORS))}
    rooms = [
        Room(r["id"], r["label"], levels.get(r["floor"]), housed[r["id"]], r["area_m2"] or 0, r["neighbors"])
        for r in reader.cypher(_ROOMS)
    ]
    held = (edge for each in placed.values() for edge in each.held)
    return Scene([each.entry for each in placed.values()], held, rooms, list(levels))


def _placed(reader: MapReader, ids: Collection[str] | None) -> dict[str, _Placed]:
    def rows(ending: str) -> list[Any]:
        return reader.cypher(f"{_ALL if ids is None else _LISTED} {ending}", ids=list(ids or ()))[0]["rows"]

    held, room_of = defaultdict(list), dict(rows(_HOUSED))
    for edge in sorted(rows(_HELD)):
        held[edge[0]].append(edge)
    return {row[0]: _Placed(Entry(*row), held.get(row[0], ()), room_of.get(row[0])) for row in rows(_OBJECTS)}
