"""From judged candidates to a plan's steps, its words and how it would end."""

from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.planner.plans.candidates import Candidate, reading_of
from scenekb.planner.plans.loads import is_too_large
from scenekb.planner.plans.plan import Ending, Goal, Judged, Plan, Suggestion
from scenekb.planner.plans.steps import Robot
from scenekb.queries.answers import Match
from scenekb.queries.matches import describe
from scenekb.queries.typed.absence import keepers_of
from scenekb.queries.typed.language import Query, Thing
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.outcome import outcome_of
from scenekb.queries.typed.sentences import unknown_words

_NOT_UNDERSTOOD = "Could not tell what the task needs. Name a thing (“find the mug”) or a need (“something to sit on”)."
_TO_DO = {"go": "go to", "pick": "pick up", "place": "put it at"}


def conclude(plan: Plan, judged: list[list[Candidate]], reader: MapReader, models: Models, may_guess: bool) -> Ending:
    if not plan.goals:
        plan.text = _NOT_UNDERSTOOD
        return "ambiguous"
    robot, refusals = Robot.of(reader, plan), _without_burdens(plan, judged)
    unmet = [(goal, candidates) for goal, candidates in zip(plan.goals, judged, strict=True) if not goal.met]
    guesses = may_guess and bool(unmet) and all(goal.count in (1, None) and _guesses(found) for goal, found in unmet)
    chosen = [[each for each in found if each.confirmed] or (_guesses(found) if guesses else []) for found in judged]
    left = [
        [] if goal.met else [each for each in found if each not in kept]
        for goal, found, kept in zip(plan.goals, judged, chosen, strict=True)
    ]
    options = _judged(chosen)
    plan.steps = robot.steps(plan.goals, options)
    plan.matches, plan.unconfirmed = _once_each(robot, options), _once_each(robot, _judged(left))
    missing = [] if guesses else [goal for goal, _ in unmet if goal.wanted not in refusals]
    plan.look = _where_to_look(robot, models, missing, plan.unconfirmed)
    if _puts_on_itself(plan):
        plan.steps, plan.text = [], "A thing cannot be put on itself."
        return "refused"
    said = [*(step.text for step in plan.steps), *refusals.values(), *map(_missing, missing)]
    said += [_guesses(found)[0].reason for _, found in unmet if guesses]
    blocked = _blocked(plan, reader)
    said += blocked
    plan.text = " ".join([*said, unknown_words(plan.unused)] if plan.unused else said)
    if refusals and not plan.steps:
        return "refused"
    if missing or refusals or blocked:
        return "partial" if plan.matches else "not_found"
    return "ambiguous" if guesses or plan.unused else "found"


def _without_burdens(plan: Plan, judged: list[list[Candidate]]) -> dict[str, str]:
    """Takes out what cannot be picked up. Says why for each goal that is left with nothing as good, by its words."""
    refusals = {}
    for goal, found in zip(plan.goals, judged, strict=True):
        if goal.action != "pick" or not found:
            continue
        best = [each for each in found if each.confirmed] or found[:1]
        light = [each for each in found if not is_too_large(each.match, plan.request.largest_load_m)]
        if not any(each in light for each in best) and (best[0].confirmed or best[0].plausible):
            refusals[goal.wanted] = f"The {best[0].match.label} ({best[0].match.id}) is too large to carry."
            light = []
        found[:], goal.met = light, sum(each.confirmed for each in light) >= (goal.count or 1)
    return refusals


def _puts_on_itself(plan: Plan) -> bool:
    """Then a `place` whose thing was picked up has no step."""
    actions = [step.action for step in plan.steps]
    return (
        all(goal.met for goal in plan.goals)
        and "place" not in actions
        and any(goal.action == "place" for goal in plan.goals)
    )


def _blocked(plan: Plan, reader: MapReader) -> list[str]:
    """With no start, or on a map of objects alone, the lack of a route shows nothing."""
    failed = [(step, step.route) for step in plan.steps if step.route and step.route.status != "found"]
    if not (failed and plan.request.start and reader.nodes("Floor")):
        return []
    return [
        f"The step to {step.action} has no route for the {step.target.label}. {route.text}" for step, route in failed
    ]


def _guesses(found: list[Candidate]) -> list[Candidate]:
    return [each for each in found[:1] if each.plausible]


def _judged(by_goal: list[list[Candidate]]) -> list[list[Judged]]:
    return [
        [Judged(**dict(each.match), reason=each.reason, goals=[number]) for each in found]
        for number, found in enumerate(by_goal)
    ]


def _missing(goal: Goal) -> str:
    what = "that" if goal.count in (1, None) else "so many"
    return f"The step to {_TO_DO[goal.action]} “{goal.wanted}” is missing: the map does not confirm {what}."


def _where_to_look(robot: Robot, models: Models, missing: list[Goal], unconfirmed: list[Judged]) -> list[Suggestion]:
    if not missing:
        return []
    named = [place for goal in missing for place in _places_named(robot.reader, models, goal)]
    triggers, cues = [trigger for goal in missing for trigger in goal.triggers], {m.id: m.score for m in unconfirmed}
    return robot.named_places(named) + robot.suggestions(models, triggers, cues)


def _places_named(reader: MapReader, models: Models, goal: Goal) -> list[Match]:
    """Where the task said that the thing is, and then where such things are kept."""
    namer = namer_of(reader, models)
    if not (interpreted := reading_of(namer, goal.wanted)):
        return []
    thing = interpreted[0].query.find
    places = [
        other for one in thing.where if not one.negated and one.kind not in ("far", "farthest") for other in one.to
    ]
    places += [Thing(layer="rooms", description=thing.room)] if thing.room else []
    scores = {key: score for place in places for key, score in outcome_of(namer, Query(find=place)).scores.items()}
    return describe(reader, scores | (keepers_of(namer, models, thing.description) if thing.description else {}))


def _once_each(robot: Robot, by_goal: list[list[Judged]]) -> list[Judged]:
    """With goal poses in the robot's own frame."""
    merged: dict[str, Judged] = {}
    for match in (match for matches in by_goal for match in matches):
        if first := merged.get(match.id):
            first.goals = first.goals + match.goals
            first.reason += f" {match.reason}" * (match.reason not in first.reason)
        else:
            merged[match.id] = match.model_copy(update={"goal": robot.own(robot.pose_at(match))})
    return list(merged.values())
