"""Phase 2: which objects trigger a goal. And phase 3 with no LLM: whether label and looks bear each out."""

from dataclasses import dataclass

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.planner.plans.plan import Goal
from scenekb.queries.answers import Match
from scenekb.queries.matches import describe, whereabouts
from scenekb.queries.typed.language import Query, Thing
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.naming import Namer
from scenekb.queries.typed.outcome import Outcome, outcome_of
from scenekb.queries.words.interpretation import interpret
from scenekb.queries.words.readings import Reading

MOST_CANDIDATES = 8
_MATCH = 0.5
_SURE_LOOK = 0.85
_SURE_LABEL = 0.3  # perception's confidence


@dataclass(frozen=True)
class Candidate:
    match: Match
    reason: str
    confirmed: bool
    doubtful: bool  # a closer look might decide it


def candidates_for(reader: MapReader, models: Models, goal: Goal, by_llm: bool) -> tuple[list[Candidate], list[str]]:
    """Best first; and the words that were not understood. An LLM's triggers are taken as they are."""
    namer = namer_of(reader, models)
    interpreted = reading_of(namer, goal.wanted)
    scores, gaps, unused, use = {}, [], [], None
    if interpreted:
        reading, outcome = interpreted
        scores, unused, use = dict(outcome.scores), list(reading.unused), reading.query.find.use
        gaps = [f"not met: {w}" for w in outcome.unmet] + [f"could not check: {w}" for w in outcome.unchecked]
        if not gaps:  # the rest are near misses
            scores = {key: score for key, score in scores.items() if score >= _MATCH} if outcome.count else {}
    triggered = _triggered(namer, goal.triggers) if by_llm else {}
    scores = dict([*scores.items()][: MOST_CANDIDATES // 2 if by_llm else None])
    scores |= {key: score for key, score in triggered.items() if key not in scores}
    matches = describe(reader, dict([*scores.items()][:MOST_CANDIDATES]))
    nodes = reader.nodes("Object", [match.id for match in matches])
    found = [_judged(namer, goal, use, match, nodes[match.id], gaps) for match in matches if match.id in nodes]
    return found, unused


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


def _judged(namer: Namer, goal: Goal, use: str | None, match: Match, node: dict, gaps: list[str]) -> Candidate:
    trigger = next((name for name in goal.triggers if match.label in _labels_of(namer, name)), None)
    is_guess = node["source"] == "perceived"
    look = max(namer.seen(name).get(match.id, 0) for name in goal.triggers) if is_guess else 0
    where = f"The {match.label} {whereabouts(match)}"
    if gaps:
        return Candidate(match, f"{where}; {'; '.join(gaps)}.", confirmed=False, doubtful=False)
    if trigger and (node["confidence"] >= _SURE_LABEL or look >= _SURE_LOOK):
        serves = f"serves to {use}" if use else f"fits “{goal.wanted}”"
        return Candidate(match, f"{where} {serves}.", confirmed=True, doubtful=False)
    if look >= _SURE_LOOK or not (is_guess or use):
        return Candidate(match, f"{where} is a close match for “{goal.wanted}”.", confirmed=True, doubtful=False)
    return Candidate(match, f"{where} is only a weak match for “{goal.wanted}”.", confirmed=False, doubtful=is_guess)


def _labels_of(namer: Namer, trigger: str) -> dict[str, float]:
    return namer.scene.labels.named_by(trigger, namer.cosines)
