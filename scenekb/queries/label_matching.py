"""Finds objects by their labels, which is all that an imported object has."""

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.labels import Labels

_NEAREST_LABELS = 20
_LABELS = "MATCH (o:Object {map: $map}) RETURN collect(DISTINCT o.label) AS labels"
_LABELLED = """MATCH (o:Object {map: $map}) WHERE o.label IN $labels
    RETURN collect([o.id, o.label, o.confidence]) AS objects"""


def match_labels(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    """Real matches only, best first. A label that perception is unsure of makes a weaker match."""
    labels = reader.cached("labels", lambda: Labels(reader.cypher(_LABELS)[0]["labels"]))
    named = labels.named_by(text, lambda phrase: label_cosines(reader, models, phrase))
    objects = reader.cypher(_LABELLED, labels=list(named))[0]["objects"] if named else []
    scores = {key: 0.5 + (named[label] - 0.5) * confidence for key, label, confidence in objects}
    return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0])))


def label_cosines(reader: MapReader, models: Models, phrase: str) -> dict[str, float]:
    """The labels nearest in meaning, through pgvector."""
    hits = reader.nearest("label", models.words.embed_texts([phrase])[0], models.words.name, _NEAREST_LABELS)
    return {hit.id: hit.similarity for hit in hits}
