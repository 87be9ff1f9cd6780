"""Finds objects by their labels, which is all that an imported object has."""

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.labels import indexed

_NEAREST_LABELS = 20


def labels_named(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    """The map's labels that the text names, each with a score from 0.5 up."""
    labels = reader.cached("labels", lambda: indexed(tuple(reader.records("label"))))
    return labels.named_by(text, lambda phrase: label_cosines(reader, models, phrase))


def label_cosines(reader: MapReader, models: Models, phrase: str) -> dict[str, float]:
    """The labels nearest in meaning, through pgvector."""
    hits = reader.nearest("label", models.words.embed_texts([phrase])[0], models.words.name, _NEAREST_LABELS)
    return {hit.id: hit.similarity for hit in hits}
