"""Which objects a description really matches, by their looks or their labels."""

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.appearance_matching import match_appearances
from scenekb.queries.label_matching import match_labels


def match_objects(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    """Best first."""
    scores = match_labels(reader, models, text) | match_appearances(reader, models, text)
    return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0])))
