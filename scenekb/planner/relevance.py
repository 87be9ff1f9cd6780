"""The few vicinities that have most to do with some words, whatever the size of the map."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from scenekb.geometry.box import Point
from scenekb.graphstore.reader import MapReader
from scenekb.ingest.space.naming import room_kinds
from scenekb.perception.models import Models
from scenekb.queries.label_matching import label_cosines

_RELATED_COSINE = 0.35
_SAME_ROOM = 0.5
_MOST_DESCRIPTION_CHARS = 300
_VICINITIES = """MATCH (o:Object {map: $map}) WHERE o.label IN keys($labels) OR o.id IN keys($ids)
    MATCH (v:Vicinity)-[:CONTAINS]->(o)
    WITH v, o, coalesce($ids[o.id], $labels[o.label]) AS score ORDER BY score DESC, o.id
    WITH v, max(score) + 0.01 * count(DISTINCT o.label) AS score, head(collect(o.label)) AS cue
    ORDER BY score DESC, v.id LIMIT $limit
    RETURN v.id AS id, v.center AS center, v.description AS description, cue,
        [v.position.x, v.position.y, v.position.z] AS position,
        head([(r:Room)-[:CONTAINS]->(v) | r.label]) AS room"""


class Vicinity(NamedTuple):
    id: str
    center: str  # an object's id
    description: str
    cue: str  # the label that made it relevant
    position: Point
    room: str | None


def relevant_vicinities(
    reader: MapReader, models: Models, phrases: Iterable[str], object_scores: Mapping[str, float], limit: int
) -> list[Vicinity]:
    """Those with the given objects, or with labels that are near the phrases in meaning or share their kind of room."""
    labels: dict[str, float] = {}
    for phrase in phrases:
        for label, score in [*label_cosines(reader, models, phrase).items(), *_room_mates(phrase)]:
            if score >= max(_RELATED_COSINE, labels.get(label, 0)):
                labels[label] = score
    rows = reader.cypher(_VICINITIES, labels=labels, ids=dict(object_scores), limit=limit)
    return [Vicinity(**row | {"description": row["description"][:_MOST_DESCRIPTION_CHARS]}) for row in rows]


def _room_mates(name: str) -> Iterable[tuple[str, float]]:
    for kind in room_kinds().values():
        weights = {thing: weight for weight, things in kind["things"].items() for thing in things}
        if name in weights:
            yield from ((thing, _SAME_ROOM + 0.02 * weight) for thing, weight in weights.items())
