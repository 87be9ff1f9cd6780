"""Runs a typed query on a map, and words the answer."""

from collections.abc import Sequence

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.queries.answers import Answer, Match
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.typed.language import Query
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.outcome import Outcome, outcome_of
from scenekb.queries.typed.wording import thing_words

_NAMED_IN_TEXT = 3


def run_query(reader: MapReader, models: Models, query: Query) -> Answer:
    return answer_of(reader, query, outcome_of(namer_of(reader, models), query))


def answer_of(reader: MapReader, query: Query, outcome: Outcome, not_understood: Sequence[str] = ()) -> Answer:
    matches = describe(reader, outcome.scores)
    notes = {"Not understood": not_understood, "Could not check": outcome.unchecked, "Not met": outcome.unmet}
    sentences = [_verdict(query, outcome, matches), *(f"{k}: {'; '.join(said)}." for k, said in notes.items() if said)]
    return Answer(
        status="not_found" if not matches else "ambiguous" if not_understood else outcome.status,
        matches=matches,
        count=outcome.count if query.answer == "count" else None,
        text=" ".join(sentences),
        revision=reader.revision,
        query=query.model_dump(mode="json", exclude_defaults=True),
        unused=[*not_understood, *outcome.unchecked, *(outcome.unmet if matches else ())],
    )


def _verdict(query: Query, outcome: Outcome, matches: list[Match]) -> str:
    wanted = thing_words(query.find)
    if not matches:
        return f"Found no {wanted}."
    named = "; ".join(f"the {match.label} ({match.id}) {whereabouts(match)}" for match in matches[:_NAMED_IN_TEXT])
    if outcome.unmet or not outcome.count:
        return f"Best guess for “{wanted}”: {named}."
    more = f"; and {outcome.count - _NAMED_IN_TEXT} more" * (outcome.count > _NAMED_IN_TEXT <= len(matches))
    return f"Found {outcome.count} for “{wanted}”: {named}{more}."
