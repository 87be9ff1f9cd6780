"""Runs a typed query on a map."""

from collections.abc import Sequence
from dataclasses import replace

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer
from scenekb.queries.matches import describe
from scenekb.queries.typed import sentences
from scenekb.queries.typed.absence import gone_things, keepers_of
from scenekb.queries.typed.language import ABOUT_ONE, Query, Thing
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.measures import Shape, nearest_pair, shapes_of
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.outcome import Outcome, outcome_of
from scenekb.queries.typed.states import color_of
from scenekb.queries.typed.wording import thing_words

_MOST_ENDS = 10


def run_query(reader: MapReader, models: Models, query: Query) -> Answer:
    return answer_of(reader, models, query, outcome_of(namer_of(reader, models), query))


def answer_of(
    reader: MapReader, models: Models, query: Query, outcome: Outcome, not_understood: Sequence[str] = ()
) -> Answer:
    namer = namer_of(reader, models)
    if not_understood:  # those words may turn a yes into a no, or have been what was asked for
        outcome = replace(outcome, status="ambiguous", yes=None)
    matches = describe(reader, outcome.scores)
    is_count = query.answer == "count"
    answer = Answer(
        status="not_found" if outcome.status == "found" and not matches else outcome.status,
        matches=matches,
        count=outcome.count if is_count else None,
        count_at_most=outcome.at_most if is_count else None,
        yes=outcome.yes,
        text=sentences.verdict(query, outcome, matches),
        revision=reader.revision,
        query=query.model_dump(mode="json", exclude_defaults=True),
        unused=[*not_understood, *outcome.unchecked, *(outcome.unmet if matches and outcome.yes is None else ())],
    )
    if matches and query.answer in ABOUT_ONE - {"one"}:
        _measure(reader, namer, query, answer)
    reasons = sentences.reasons(query, outcome, answer.matches, not_understood)
    if not outcome.count and query.find.description and query.find.layer == "objects":
        answer.gone = gone_things(reader, namer, query.find.description)
        answer.near = [] if outcome.exists else describe(reader, keepers_of(namer, models, query.find.description))
        reasons += sentences.elsewhere(answer.gone, answer.near, namer.scene if answer.status == "not_found" else None)
    if query.answer == "source" and answer.near:
        answer.status, answer.matches, answer.near = "ambiguous", answer.near, []
    answer.text = " ".join([answer.text, *sentences.storey(namer.scene, answer.matches), *reasons]).strip()
    return answer


def _measure(reader: MapReader, namer: Namer, query: Query, answer: Answer) -> None:
    first = answer.matches[0]
    if query.to:
        return _measure_distance(reader, namer, query, query.to, answer)
    if query.answer == "color":
        color = color_of(namer, namer.scene.rows[first.id]) if first.id in namer.scene.rows else None
        answer.text, is_known = sentences.color(first, color), bool(color)
    else:
        shape = _shapes(reader, namer, [first.id]).get(first.id)
        size_m = shape.size_m(query.answer) if shape else None
        answer.value_m, is_known = None if size_m is None else round(size_m, 3), size_m is not None
        answer.area_m2 = round(shape.footprint.area, 2) if shape and not first.is_thing else None
        answer.text = sentences.size(first, shape, query.answer)
    if not is_known:
        answer.status = "ambiguous"
    return None


def _measure_distance(reader: MapReader, namer: Namer, query: Query, to: Thing, answer: Answer) -> None:
    """From the first match to the nearest of the things that fit the other end."""
    other = outcome_of(namer, query.model_copy(update={"find": to, "to": None, "answer": "one", "limit": _MOST_ENDS}))
    first = answer.matches[0]
    ends = [key for key in other.scores if key != first.id and (key in other.sure or not other.sure)]
    shapes = _shapes(reader, namer, [first.id, *ends])
    if not (pair := nearest_pair(shapes, [first.id], ends)):
        answer.status, answer.matches = "not_found" if other.status == "not_found" else "ambiguous", []
        answer.text = f"The map has no {'other ' * bool(other.scores)}{thing_words(to)}."
        return
    (end,) = describe(reader, {pair[1]: other.scores[pair[1]]})
    answer.matches, answer.value_m = [first, end], round(shapes[first.id].gap_m(shapes[end.id]), 3)
    reasons = sentences.reasons(query, other, [end], ()) if to != query.find else []
    answer.text = " ".join([sentences.distance(first, end, answer.value_m), *reasons])
    answer.unused += [*other.unchecked, *other.unmet]
    if other.status != "found":
        answer.status = "ambiguous"


def _shapes(reader: MapReader, namer: Namer, ids: list[str]) -> dict[str, Shape]:
    return shapes_of(reader, ids, float(namer.scene.boxes[:, 0, 2].min(initial=float("inf"))))
