"""What a route's target, as a person or a robot gives it, stands for."""

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import Look, look_for
from scenekb.perception.models import Models
from scenekb.queries.history.past import current_id
from scenekb.queries.matching import match_objects
from scenekb.queries.nouns import name_of
from scenekb.queries.things import thing_nodes

_AS_GOOD = 0.02
_MAX_CHOICES = 8


def destinations(reader: MapReader, models: Models, text: str) -> list[str]:
    """What the text names outright, or else what a closer look found for it, or else the objects that match it best."""
    if named := named_outright(reader, text):
        return named
    look = look_for(text, reader.record) or Look("", {}, [])
    present = thing_nodes(reader, look.hits)
    scores = {key: chance for key, chance in look.hits.items() if key in present} or {
        key: score for key, score in match_objects(reader, models, text).items() if key not in look.refuted
    }
    best = max(scores.values(), default=0)
    return [key for key, score in scores.items() if score >= best - _AS_GOOD][:_MAX_CHOICES]


def named_outright(reader: MapReader, text: str) -> list[str]:
    """An id, or else the rooms of that name."""
    key = current_id(reader, text)
    if thing_nodes(reader, [key]) or reader.nodes("Room", [key]):
        return [key]
    names = reader.cached("room names", lambda: {key: name_of(r["label"]) for key, r in reader.nodes("Room").items()})
    wanted = name_of(text)
    return [room for room, name in names.items() if wanted and name == wanted]
