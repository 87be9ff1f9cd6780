"""Things that match a description."""

import re
from collections.abc import Mapping
from itertools import islice

from scenekb.graphstore.reader import MapReader
from scenekb.perception.calibration import MATCH
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer, Match
from scenekb.queries.appearance_matching import margins_above
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.matching import best_first, match_objects, scored
from scenekb.queries.uses import names_for

_NEED = re.compile(r"\b(?:something|anything|somewhere|anywhere) (?:to|for) (.+)", re.IGNORECASE)
_MOST_NEAR = 3


def find(reader: MapReader, models: Models, text: str, limit: int) -> Answer:
    scores = _serving_a_need(reader, models, text, limit) or match_objects(reader, models, text, limit)
    if matches := _first(reader, scores, limit):
        said = f"The best match for {text!r} is the {matches[0].label} {whereabouts(matches[0])}."
        return Answer(status="found", matches=matches, text=said, revision=reader.revision)
    # What was too small or too flat to be an object may still show in the wider view of a neighbour.
    hinted = best_first(scored(margins_above(reader, models, text, "surroundings", 0)))
    near = _first(reader, hinted, min(limit, _MOST_NEAR))
    said = f"Nothing in the map matches {text!r}."
    if near:
        said += f" Something like it may be near the {near[0].label} {whereabouts(near[0])}."
    return Answer(status="not_found", near=near, text=said, revision=reader.revision)


def _serving_a_need(reader: MapReader, models: Models, text: str, limit: int) -> dict[str, float]:
    need = _NEED.search(text)
    scores: dict[str, float] = {}
    for name, fit in (names_for(models.words, need[1]) if need else {}).items():
        for key, score in match_objects(reader, models, name, limit).items():
            scores[key] = max(scores.get(key, 0), MATCH + (score - MATCH) * fit)
    return best_first(scores)


def _first(reader: MapReader, ranked: Mapping[str, float], limit: int) -> list[Match]:
    return describe(reader, dict(islice(ranked.items(), limit)))
