"""Chooses the reading of a sentence that the map bears out."""

from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.outcome import Outcome, outcome_of
from scenekb.queries.words.readings import Reading, readings_of

_FLAT_BIAS = 1.1  # a condition is a little likelier to be about the thing wanted than about a landmark


def interpret(namer: Namer, text: str) -> tuple[Reading, Outcome] | None:
    """None if the text cannot be put as a typed query."""
    readings = readings_of(text, namer)
    return max(((reading, outcome_of(namer, reading.query)) for reading in readings), key=_support, default=None)


def _support(tried: tuple[Reading, Outcome]) -> tuple[bool, float]:
    reading, outcome = tried
    return outcome.status != "not_found", outcome.weight * _FLAT_BIAS ** len(reading.query.find.where)
