"""Finds objects by their labels, which is all that an imported object has."""

from functools import partial

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import plain_phrase
from scenekb.perception.models import Models
from scenekb.queries.labels import indexed
from scenekb.queries.nouns import name_of

_NEAREST_LABELS = 20


def labels_named(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    """The map's labels that the text names, each with a score from 0.5 up."""
    labels = reader.cached("labels", lambda: indexed(tuple(reader.records("label"))))
    as_given = labels.spelled(name_of(text)) or labels.spelled((text,))
    return labels.named_by(text if as_given else plain_phrase(text), partial(label_cosines, reader, models))


def label_cosines(reader: MapReader, models: Models, phrase: str) -> dict[str, float]:
    """The labels nearest in meaning, through pgvector."""
    hits = reader.nearest("label", models.words.embed_texts([phrase])[0], models.words.name, _NEAREST_LABELS)
    return {hit.id: hit.similarity for hit in hits}
