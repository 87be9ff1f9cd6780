"""Chooses the reading of a sentence that the map bears out."""

import re
from dataclasses import replace

from pydantic import ValidationError

from scenekb.queries.typed.language import Query, Thing, Wanted
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.outcome import Outcome, outcome_of
from scenekb.queries.words.forms import Form, form_of
from scenekb.queries.words.intents import intended_form
from scenekb.queries.words.readings import Reading, readings_of

_FLAT_BIAS = 1.1  # a condition is a little likelier to be about the thing wanted than about a landmark
_ASKS_A_FACT = re.compile(r"what(?:'s| is| are) (?:the|my|our|your|an?) ")


def interpret(namer: Namer, text: str) -> tuple[Reading, Outcome] | None:
    """None if the text cannot be put as a typed query."""
    form = form_of(text)
    plainly = _in_form(namer, form)
    if (plainly and _is_whole(*plainly)) or not (intended := intended_form(namer, text)):
        return plainly
    if not (meant := _in_form(namer, intended[0])) or meant[0].unused:
        return plainly
    reading = replace(meant[0], unused=(*meant[0].unused, *intended[1]))
    return (reading, meant[1]) if not form.answer or _is_whole(reading, meant[1]) else plainly


def _is_whole(reading: Reading, outcome: Outcome) -> bool:
    return outcome.exists and not (reading.unused or outcome.unchecked or outcome.absent)


def _in_form(namer: Namer, form: Form) -> tuple[Reading, Outcome] | None:
    if not (best := _best(namer, form.thing, form.answer)):
        return None
    reading, outcome = best
    if not form.answer:
        # "What is the wifi password?" is not a search for one.
        is_off_topic = not outcome.exists and not reading.query.find.where and _ASKS_A_FACT.match(form.thing)
        return None if is_off_topic else best
    to: Thing | None = None
    if form.to:
        if not (end := _best(namer, form.to, form.answer)):
            return None
        to, reading = end[0].query.find, replace(reading, unused=reading.unused + end[0].unused)
    try:
        query = Query.model_validate(dict(reading.query) | {"answer": form.answer, "to": to})
    except ValidationError:  # past a limit of the typed query
        return None
    return replace(reading, query=query), outcome_of(namer, query)


def _best(namer: Namer, text: str, wanted: Wanted | None) -> tuple[Reading, Outcome] | None:
    readings = readings_of(text, namer, wanted)
    return max(((reading, outcome_of(namer, reading.query)) for reading in readings), key=_support, default=None)


def _support(tried: tuple[Reading, Outcome]) -> tuple[bool, float]:
    reading, outcome = tried
    return bool(outcome.scores), outcome.weight * _FLAT_BIAS ** len(reading.query.find.where)
