"""Things that match a description."""

from itertools import islice

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.matching import match_objects


def find(reader: MapReader, models: Models, text: str, limit: int) -> Answer:
    matches = describe(reader, dict(islice(match_objects(reader, models, text).items(), limit)))
    if not matches:
        return Answer(status="not_found", text=f"Nothing in the map matches {text!r}.", revision=reader.revision)
    said = f"The best match for {text!r} is the {matches[0].label} {whereabouts(matches[0])}."
    return Answer(status="found", matches=matches, text=said, revision=reader.revision)
