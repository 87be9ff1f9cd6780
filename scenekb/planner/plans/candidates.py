"""Phase 2: which objects trigger a goal. And phase 3 with no LLM: whether label and looks bear each out."""

from dataclasses import dataclass

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.tasks.wording import stems
from scenekb.perception.models import Models
from scenekb.planner.plans.groups import groups_for
from scenekb.planner.plans.plan import Goal
from scenekb.queries.answers import Match
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.typed.language import Query, Thing
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.outcome import Outcome, outcome_of
from scenekb.queries.typed.sentences import doubts_of
from scenekb.queries.words.interpretation import interpret
from scenekb.queries.words.readings import Reading

MOST_CANDIDATES = 8
MOST_OF_EACH = 50
_SURE_GROUP = 0.4


@dataclass(frozen=True)
class Candidate:
    match: Match
    reason: str
    confirmed: bool
    doubtful: bool = False  # a closer look might decide it
    plausible: bool = False  # nothing speaks against it, so it will do as a guess


def candidates_for(reader: MapReader, models: Models, goal: Goal, by_llm: bool) -> tuple[list[Candidate], list[str]]:
    """Best first; and the words that were not understood. An LLM's triggers are taken as they are."""
    namer, most = namer_of(reader, models), MOST_CANDIDATES if goal.count == 1 else MOST_OF_EACH
    outcome, unused, use = Outcome("not_found"), [], None
    if interpreted := reading_of(namer, goal.wanted):
        reading, outcome = interpreted
        unused, use = list(reading.unused), reading.query.find.use
        if goal.count != 1:
            outcome = outcome_of(namer, reading.query.model_copy(update={"answer": "all", "limit": most}))
            unused += [f"more than {most} of “{goal.wanted}”"] * ((goal.count or outcome.count) > most)
    triggered = _triggered(namer, goal.triggers) if by_llm else {}
    scores = dict([*outcome.scores.items()][: most // 2 if by_llm else most])
    scores |= {key: score for key, score in triggered.items() if key not in scores}
    matches = describe(reader, dict([*scores.items()][:most]))
    groups = groups_for(reader, goal)
    grouped = {key for group in groups for key in group.objects or ()}
    objects = [_judged(namer, goal, use, match, outcome) for match in matches if match.id not in grouped]
    thing = interpreted and interpreted[0].query.find
    others = [_judged_group(goal, match, is_placed=bool(thing and (thing.where or thing.room))) for match in groups]
    found = sorted(others + objects, key=lambda each: not each.confirmed)[:most]
    return found, [] if others and found[0] is others[0] and others[0].confirmed else unused


def _judged_group(goal: Goal, match: Match, is_placed: bool) -> Candidate:
    """The graph has no relations for it. What the words say of its place counts only if they name what it lies on."""
    where = f"The {match.label} {whereabouts(match)}"
    places = (f" {stems(place.label)} " for place in (match.on, match.room) if place)
    is_there = not is_placed or any(place in f" {stems(goal.wanted)} " for place in places)
    if is_there and match.score >= _SURE_GROUP:
        return Candidate(match, f"{where} fits “{goal.wanted}”.", confirmed=True)
    return Candidate(match, f"{where} is only a guess for “{goal.wanted}”.", confirmed=False, plausible=True)


def reading_of(namer: Namer, words: str) -> tuple[Reading, Outcome] | None:
    """As `ask` reads them; but where no island is in the kitchen, "kitchen island" is tried as one name."""
    interpreted = interpret(namer, words)
    if not interpreted or interpreted[1].scores:
        return interpreted
    query = interpreted[0].query
    if (name := f"{query.find.room} {query.find.description}") not in words.lower():
        return interpreted
    query = query.model_copy(update={"find": query.find.model_copy(update={"room": None, "description": name})})
    return Reading(query, interpreted[0].unused), outcome_of(namer, query)


def _triggered(namer: Namer, triggers: list[str]) -> dict[str, float]:
    """The best of each trigger in turn, so that a common one does not crowd out the others."""
    ranked = []
    for trigger in triggers:
        scores = outcome_of(namer, Query(find=Thing(description=trigger), limit=MOST_CANDIDATES)).scores
        ranked += list(enumerate(scores.items()))
    return dict(item for _, item in sorted(ranked, key=lambda entry: entry[0]))


def _judged(namer: Namer, goal: Goal, use: str | None, match: Match, outcome: Outcome) -> Candidate:
    where, is_possible = f"The {match.label} {whereabouts(match)}", outcome.at_most > 0
    if outcome.unchecked or outcome.doubts or (outcome.unmet and match.id not in outcome.sure):
        return Candidate(match, " ".join([f"{where} is a guess.", *doubts_of(outcome)]), False, plausible=is_possible)
    if match.id in outcome.sure:
        return Candidate(match, f"{where} {f'serves to {use}' if use else f'fits “{goal.wanted}”'}.", confirmed=True)
    is_perceived = match.kind == "object" and not namer.scene.imported[namer.scene.rows[match.id]]
    return Candidate(match, f"{where} is only a weak match for “{goal.wanted}”.", False, is_perceived, is_possible)
