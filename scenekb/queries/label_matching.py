"""Finds objects by their labels, which is all that an imported object has."""

from collections.abc import Mapping
from functools import partial

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import plain_phrase
from scenekb.ingest.objects.second_labels import SECOND_LABEL, SecondLabel
from scenekb.perception.models import Models
from scenekb.queries.labels import Labels, indexed
from scenekb.queries.nouns import name_of

_NEAREST_LABELS = 20


def labels_named(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    """The map's labels that the text names, each with a score from 0.5 up."""
    labels = reader.cached("labels", partial(_labels, reader))
    as_given = labels.spelled(name_of(text)) or labels.spelled((text,))
    return labels.named_by(text if as_given else plain_phrase(text), partial(label_cosines, reader, models))


def _labels(reader: MapReader) -> Labels:
    seconds = {one.label for one in second_labels(reader).values()}
    return indexed(tuple(sorted(seconds.union(reader.record_keys("label")))))


def second_labels(reader: MapReader) -> Mapping[str, SecondLabel]:
    """By object. A label that a person gave is the only one."""

    def load() -> dict[str, SecondLabel]:
        records = reader.records(SECOND_LABEL)
        nodes = reader.nodes("Object", records) if records else {}
        return {key: SecondLabel(*records[key]) for key, node in nodes.items() if node["source"] == "perceived"}

    return reader.cached("second labels", load)


def label_cosines(reader: MapReader, models: Models, phrase: str) -> dict[str, float]:
    """The labels nearest in meaning, through pgvector."""
    hits = reader.nearest("label", models.words.embed_texts([phrase])[0], models.words.name, _NEAREST_LABELS)
    return {hit.id: hit.similarity for hit in hits}
