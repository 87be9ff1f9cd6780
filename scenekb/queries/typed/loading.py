"""Loads what a typed query is evaluated on, once for each revision of a map."""

from collections.abc import Mapping
from functools import lru_cache, partial

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.label_matching import label_cosines
from scenekb.queries.matching import match_objects
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.scene import Room, Scene
from scenekb.queries.uses import names_for

_REMEMBERED_PHRASES = 256
# One row of lists: a row for each object takes several times as long to receive.
_OBJECTS = """MATCH (o:Object {map: $map})
    RETURN collect([o.id, o.label, o.source = 'imported', o.box_min, o.box_max]) AS rows"""
_HELD = "MATCH (a:Object {map: $map})-[r:ON|IN]->(b:Object) RETURN collect([a.id, type(r), b.id]) AS rows"
_ROOMS = """MATCH (r:Room {map: $map})
    RETURN r.id AS id, r.label AS label, head([(f:Floor)-[:CONTAINS]->(r) | f.id]) AS floor,
        [(r)-[:CONTAINS]->(o:Object) | o.id] AS objects ORDER BY id"""
_FLOORS = "MATCH (f:Floor {map: $map}) RETURN f.id AS id ORDER BY f.position.z"


def namer_of(reader: MapReader, models: Models) -> Namer:
    return reader.cached("namer", lambda: _namer(reader, models))


def _namer(reader: MapReader, models: Models) -> Namer:
    scene, remembered = _scene(reader), lru_cache(_REMEMBERED_PHRASES)

    def seen(phrase: str) -> Mapping[str, float]:
        return {} if scene.imported.all() else match_objects(reader, models, phrase)

    return Namer(
        scene,
        cosines=remembered(partial(label_cosines, reader, models)),
        seen=remembered(seen),
        serving=lambda need: names_for(models.words, need),
    )


def _scene(reader: MapReader) -> Scene:
    levels = {floor["id"]: level for level, floor in enumerate(reader.cypher(_FLOORS))}
    rooms = [Room(r["id"], r["label"], levels.get(r["floor"]), r["objects"]) for r in reader.cypher(_ROOMS)]
    return Scene(reader.cypher(_OBJECTS)[0]["rows"], reader.cypher(_HELD)[0]["rows"], rooms)
