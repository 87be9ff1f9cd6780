"""Phase 1: from a task to goals, each with the labels that trigger it."""

import json
from functools import cache

from scenekb.graphstore.reader import MapReader
from scenekb.ingest.tasks.wording import subject_of
from scenekb.perception.models import Models
from scenekb.planner.llm import prompts
from scenekb.planner.llm.client import Budget, Llm
from scenekb.planner.llm.prompts import Decomposition
from scenekb.planner.plans.candidates import reading_of
from scenekb.planner.plans.errands import Errands
from scenekb.planner.plans.groups import groups_for
from scenekb.planner.plans.loads import is_too_large
from scenekb.planner.plans.plan import Goal, PlanRequest
from scenekb.queries.label_matching import label_cosines
from scenekb.queries.matches import describe
from scenekb.queries.nouns import is_plural
from scenekb.queries.typed.absence import names_no_thing
from scenekb.queries.typed.language import Thing
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.naming import ANYTHING, Namer

_MOST_LABELS = 500
_MOST_LABEL_CHARS = 60


def decompose(reader: MapReader, models: Models, request: PlanRequest) -> tuple[list[Goal], list[str]]:
    """Also the parts of the task that were not understood."""
    namer = namer_of(reader, models)

    @cache
    def found(words: str) -> dict[str, float]:
        interpreted = reading_of(namer, words)
        return interpreted[1].scores if interpreted and interpreted[1].at_most else {}

    def are_too_large(words: str) -> bool:
        matches = describe(reader, found(words))
        return bool(matches) and is_too_large(matches[0], request.largest_load_m)

    errands = Errands(lambda words: bool(found(words)), are_too_large).read(request.text)
    for goal in errands.goals:
        if goal.action != "deliver" and (interpreted := reading_of(namer, goal.wanted)):
            thing, best = interpreted[0].query.find, next(iter(interpreted[1].scores), None)
            is_unknown_need = thing.use and not (best or namer.serving(thing.use))
            if request.watch_s or not (is_unknown_need or names_no_thing(namer, models, thing, interpreted[1])):
                goal.triggers = _triggers(namer, thing)
            is_each = goal.count == 1 and goal.action != "place" and _are_several(namer, goal.wanted, thing, best)
            if is_each and not _is_one_group(reader, goal):
                goal.count = None
    understood = [goal for goal in errands.goals if goal.triggers or goal.action == "deliver"]
    unused = [goal.wanted for goal in errands.goals if goal not in understood]
    return _only_what_is_held(understood, go_instead=False), errands.unused + unused


def decompose_by_llm(llm: Llm, reader: MapReader, models: Models, task: str) -> list[Goal]:
    labels = dict.fromkeys([*label_cosines(reader, models, task), *models.vocabulary.names])
    known = [label[:_MOST_LABEL_CHARS] for label in labels][:_MOST_LABELS]
    data = json.dumps({"known_labels": known, "task": task}, ensure_ascii=False)
    proposed = llm.fill(Decomposition, prompts.DECOMPOSE, data, Budget(calls=2))
    goals = [Goal(**goal.model_dump(), met=goal.action == "deliver") for goal in proposed.goals]
    for goal in goals:
        goal.triggers = [] if goal.met else goal.triggers or [goal.wanted]
    return _only_what_is_held(goals, go_instead=True)


def _only_what_is_held(goals: list[Goal], go_instead: bool) -> list[Goal]:
    """With empty hands, a robot delivers nothing, and can only go to where a thing would be placed."""
    kept, is_holding = [], False
    for goal in goals:
        if is_holding or goal.action in ("go", "pick"):
            kept.append(goal)
        elif goal.action == "place" and go_instead:
            kept.append(goal.model_copy(update={"action": "go"}))
        is_holding = goal.action == "pick" or (is_holding and goal.action == "go")
    return kept


def _triggers(namer: Namer, thing: Thing) -> list[str]:
    if thing.use and not thing.description:
        return list(namer.serving(thing.use)) or [thing.use]
    return [thing.description or ANYTHING, *thing.alternatives]


def _is_one_group(reader: MapReader, goal: Goal) -> bool:
    """ "The pile of books" is one thing, if a task set has made it so. "The books" are each of them."""
    return not is_plural(subject_of(goal.wanted)[1]) and bool(groups_for(reader, goal))


def _are_several(namer: Namer, wanted: str, thing: Thing, best: str | None) -> bool:
    """ "The plants" are each of them, but "the scissors" are one thing with such a label."""
    label = namer.scene.label_of[namer.scene.rows[best]] if best and best in namer.scene.rows else ""
    return is_plural(thing.description or "") and not is_plural(label) and wanted.startswith(("the ", "my ", "our "))
