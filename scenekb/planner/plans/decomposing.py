"""Phase 1: from a task to goals, each with the labels that trigger it."""

import json
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from scenekb.errors import InvalidInput
from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.planner.llm import prompts
from scenekb.planner.llm.client import Budget, Llm
from scenekb.planner.llm.prompts import Action, Decomposition
from scenekb.planner.plans.candidates import reading_of
from scenekb.planner.plans.plan import Goal
from scenekb.queries.label_matching import label_cosines
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.naming import Namer

MAX_GOALS = 8
_MOST_LABELS = 500
_MOST_LABEL_CHARS = 60


def decompose(reader: MapReader, models: Models, task: str) -> tuple[list[Goal], list[str]]:
    """Also the parts of the task that name nothing to look for."""
    parts = list(parts_of(task))
    if len(parts) > MAX_GOALS:
        raise InvalidInput(f"The task has {len(parts)} goals, and a plan takes {MAX_GOALS}. Split it up.")
    namer = namer_of(reader, models)
    goals = [Goal(action=action, wanted=words, triggers=_triggers(namer, words)) for action, words in parts]
    return [goal for goal in goals if goal.triggers], [goal.wanted for goal in goals if not goal.triggers]


def decompose_by_llm(llm: Llm, reader: MapReader, models: Models, task: str) -> list[Goal]:
    labels = dict.fromkeys([*label_cosines(reader, models, task), *models.vocabulary.names])
    known = [label[:_MOST_LABEL_CHARS] for label in labels][:_MOST_LABELS]
    data = json.dumps({"known_labels": known, "task": task}, ensure_ascii=False)
    proposed = llm.fill(Decomposition, prompts.DECOMPOSE, data, Budget(calls=2))
    return [Goal(**goal.model_dump()) for goal in proposed.goals]


def parts_of(task: str) -> Iterator[tuple[Action, str]]:
    """What to do, and words for `ask` that find the thing to do it at."""
    return ((action, words) for action, words in _parts(task) if words.strip())


def _parts(task: str) -> Iterator[tuple[Action, str]]:
    rules = _wording()
    for clause in filter(None, re.split(rules["sequence"], " ".join(task.lower().split()))):
        clause = clause.strip(" .?!")
        if moved := _first(rules["moving"], clause):
            if not re.fullmatch(rules["pronoun"], moved["thing"]):
                yield from (("pick", thing) for thing in _things(moved["thing"]))
            yield "place", moved["place"]
        elif held := _first(rules["holding"], clause):
            yield from (("place", f"where to store {thing}") for thing in re.split(rules["list"], held["things"]))
        else:
            action: Action = "pick" if re.match(rules["fetching"], clause) else "go"
            yield from ((action, thing) for thing in _things(re.sub(rules["going"], "", clause)))


def _things(words: str) -> list[str]:
    return [words] if re.search(_wording()["keeps_and"], words) else re.split(_wording()["things"], words)


def _first(patterns: list[str], clause: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(pattern, clause) for pattern in patterns)), None)


def _triggers(namer: Namer, words: str) -> list[str]:
    if not (interpreted := reading_of(namer, words)):
        return []
    thing = interpreted[0].query.find
    if thing.use and not thing.description:
        return list(namer.serving(thing.use)) or [thing.use]
    return [thing.description or "object"]


@cache
def _wording() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("wording.toml").read_text("utf-8"))
