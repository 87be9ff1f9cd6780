"""Finds objects by their labels, which is all that an imported object has."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from scenekb.errors import Busy, Unavailable
from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.labels import Labels

_NEAREST_LABELS = 20
_LABELLED = """UNWIND $labels AS label
    MATCH (o:Object {map: $map, label: label}) USING INDEX SEEK o:Object(map, label) RETURN collect(o.id) AS ids"""

_indexed = lru_cache(16)(Labels)  # most revisions bring no new label


def labels_named(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    """The map's labels that the text names, each with a score from 0.5 up."""
    labels = reader.cached("labels", lambda: _indexed(tuple(reader.records("label"))))
    return labels.named_by(text, lambda phrase: label_cosines(reader, models, phrase))


def labelled_ids(reader: MapReader, labels: Collection[str]) -> list[str]:
    """Neo4j has an index of labels. While it cannot answer, PostgreSQL's record is read through instead."""
    with suppress(Unavailable, Busy):
        return reader.cypher(_LABELLED, labels=list(labels))[0]["ids"] if labels else []
    label_of = reader.followed("label of", lambda ids: {k: n["label"] for k, n in reader.nodes("Object", ids).items()})
    return [key for key, label in label_of.items() if label in labels]


def label_cosines(reader: MapReader, models: Models, phrase: str) -> dict[str, float]:
    """The labels nearest in meaning, through pgvector."""
    hits = reader.nearest("label", models.words.embed_texts([phrase])[0], models.words.name, _NEAREST_LABELS)
    return {hit.id: hit.similarity for hit in hits}
