"""Loads what a typed query is evaluated on, and follows the map as it changes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from scenekb.geometry.arrays import Floats
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import look_for
from scenekb.ingest.details.parts import PART
from scenekb.perception.calibration import LOGITS_PER_COSINE, MATCH
from scenekb.perception.models import Models
from scenekb.queries.appearance_matching import likenesses
from scenekb.queries.label_matching import label_cosines, second_labels
from scenekb.queries.matching import match_among, match_objects
from scenekb.queries.objects import descriptions
from scenekb.queries.typed.lookalikes import labels_alike
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.scene import PART_LABEL, Room, Scene
from scenekb.queries.typed.table import ObjectTable
from scenekb.queries.uses import names_for
from scenekb.scene.object_columns import ObjectColumns
from scenekb.scene.object_records import object_from

_REMEMBERED_PHRASES = 256
_FEW = 1000  # objects: so many are read again in milliseconds
_MOST_GUESSES = 100
_UNSURE = 0.7
_PLAIN = 0.015  # of cosine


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
            matched = match_among(reader, models, phrase, [scene.ids[row] for row in own])
        else:
            matched = match_objects(reader, models, phrase)
        return {**_guesses(reader, models, scene, phrase), **matched} if matched else matched

    return Namer(
        scene,
        cosines=lru_cache(_REMEMBERED_PHRASES)(partial(label_cosines, reader, models)),
        seen=seen,
        serving=lambda need: names_for(models.words, need),
        likeness=partial(_likeness, reader, models),
        looked=lambda phrase: look_for(phrase, reader.record) if len(own) else None,
        embed=models.words.embed_texts,
    )


def _guesses(reader: MapReader, models: Models, scene: Scene, phrase: str) -> dict[str, float]:
    """What is much like the phrase, under a doubtful name. `find` leaves it out, but conditions may point to it."""
    alike, margins = set(labels_alike(phrase, scene.labelled)), likenesses(reader, models, phrase, None, _MOST_GUESSES)
    return {
        key: MATCH
        for key, margin in margins.items()
        if (row := scene.rows.get(key)) is not None
        if (scene.label_of[row] in alike and margin >= 0) or (scene.confidences[row] < _UNSURE and margin >= _PLAIN)
    }


def _likeness(reader: MapReader, models: Models, ids: Sequence[str], texts: Sequence[str]) -> Floats:
    models = models.of_map(reader.model)
    logits, stored = np.zeros((len(ids), len(texts))), reader.vectors("object", ids)
    vectors = {key: vector.values for key, vector in stored.items() if vector.model == models.embedder_name}
    parts = map(object_from, reader.records(PART, rest).values()) if (rest := set(ids) - stored.keys()) else ()
    vectors |= {part.id: part.appearance.embedding for part in parts if part.appearance}
    if seen := [row for row, key in enumerate(ids) if key in vectors]:
        embeddings = np.array([vectors[ids[row]] for row in seen])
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
        lambda: ObjectTable.of(_columns(reader), room_of(None), reader.edge_ends),
        lambda old, touched: old.patched(touched, _columns(reader, touched), room_of(touched), reader.edge_ends),
    )
    also_labelled = defaultdict(list)
    for key, second in second_labels(reader).items():
        also_labelled[second.label].append(key)
    return Scene(table, descriptions(reader), rooms, list(levels), also_labelled)


def _columns(reader: MapReader, ids: Collection[str] | None = None) -> ObjectColumns:
    """Of the objects and the parts, in the order of their ids."""
    objects, parts = reader.object_columns(ids), reader.nodes("Part", ids)
    if not parts:
        return objects
    keys, labels = [*objects.ids, *parts], [*objects.labels, *[PART_LABEL] * len(parts)]
    boxes = np.concatenate([objects.boxes, [(part["box_min"], part["box_max"]) for part in parts.values()]])
    confidences = np.append(objects.confidences, [part["confidence"] for part in parts.values()])
    imported, order = np.append(objects.imported, [False] * len(parts)), sorted(range(len(keys)), key=keys.__getitem__)
    return ObjectColumns(
        [keys[at] for at in order], [labels[at] for at in order], boxes[order], confidences[order], imported[order]
    )
