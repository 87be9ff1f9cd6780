"""What a route's target, as a person or a robot gives it, stands for."""

from itertools import islice

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.details.looks import plain_phrase
from scenekb.perception.calibration import MATCH
from scenekb.perception.models import Models
from scenekb.queries.find import thing_scores
from scenekb.queries.history.past import current_id
from scenekb.queries.matching import best_first
from scenekb.queries.nouns import name_of
from scenekb.queries.things import thing_nodes

_AS_GOOD = 0.02
_MAX_CHOICES = 8


def destinations(reader: MapReader, models: Models, text: str) -> list[str]:
    """What the text names outright, or else the things that match it best."""
    if named := named_outright(reader, text):
        return named
    scores = thing_scores(reader, models, text, None)
    nodes = thing_nodes(reader, list(islice(scores, 2 * _MAX_CHOICES)))
    # A robot acts on a goal, so a part that `find` would call ambiguous gives none.
    scores = {key: scores[key] for key, node in nodes.items() if "part_of" not in node or node["confidence"] >= MATCH}
    best = max(scores.values(), default=0)
    return [key for key, score in best_first(scores).items() if score >= best - _AS_GOOD][:_MAX_CHOICES]


def named_outright(reader: MapReader, text: str) -> list[str]:
    """An id, or else the rooms of that name."""
    key = current_id(reader, text)
    if thing_nodes(reader, [key]) or reader.nodes("Room", [key]):
        return [key]
    names = reader.cached("room names", lambda: {key: name_of(r["label"]) for key, r in reader.nodes("Room").items()})
    wanted = name_of(plain_phrase(text))
    return [room for room, name in names.items() if wanted and name == wanted]
