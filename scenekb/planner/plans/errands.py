"""From the words of a task to what is to be done, in order, and the words that say at which thing."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from scenekb.errors import InvalidInput
from scenekb.planner.llm.prompts import Action
from scenekb.planner.plans.plan import Goal
from scenekb.queries.words.forms import plain
from scenekb.queries.words.patterns import with_parts

MAX_GOALS = 12

_WAYS = {"into": "in", "inside": "in", "onto": "on", "on top of": "on", "to": "at"}
_LONGEST_CLAUSE_CHARS = 300  # the patterns backtrack
_MOST_SPLITS = 4


@dataclass
class Errands:
    """The map settles what grammar cannot, such as where "put the mug on the tray on the table" divides."""

    is_mapped: Callable[[str], bool]
    is_too_large: Callable[[str], bool]
    goals: list[Goal] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)

    def read(self, task: str) -> "Errands":
        clauses = [re.sub(_rule("opening"), "", plain(each)) for each in re.split(_rule("sequence"), plain(task))]
        clauses = [clause.strip(" ,") for clause in clauses if clause.strip(" ,")]
        if held := next(filter(None, (re.search(rule, plain(task)) for rule in _rule("holding"))), None):
            for thing in re.split(_rule("list"), held["things"]):
                self._add(Goal(action="go", wanted=f"where to store {thing}", purpose=f"put away the {thing}"))
            return self
        for number, clause in enumerate(clauses, 1):
            if (
                len(clause) > _LONGEST_CLAUSE_CHARS
                or _fit("not_an_errand", clause)
                or not self._take(clause, number == len(clauses))
            ):
                self.unused.append(clause)
        return self

    def _take(self, clause: str, is_last: bool) -> bool:
        if found := _fit("going", clause):
            self._each("go", re.sub(r"^(?=\w+stairs$)|^(?=the \w+ floor$)", _a_room, found["thing"]))
        elif found := _fit("checking", clause):
            self._each("go", found["thing"], purpose=clause)
        elif found := _fit("discarding", clause):
            return self._carry(found["thing"], Goal(action="place", wanted="a trash can", way="in"))
        elif found := _fit("storing", clause):
            things = (
                [self.goals[-1].wanted] if self._is_pronoun(found["thing"]) and self.goals else _things(found["thing"])
            )
            places = [Goal(action="place", wanted=f"where to store {thing}", way="in") for thing in things]
            return all(map(self._carry, _things(found["thing"]), places))
        elif found := _fit("carrying", clause):
            return self._carrying(found, is_last)
        elif (found := _fit("wanting", clause)) and not self.is_too_large(found["thing"]):
            return self._carry(found["thing"], _delivery())
        elif (found := _fit("tending", clause)) and (self.is_mapped(found["thing"]) or not self.is_mapped(clause)):
            verb, *particle = (found["verb"] + (found["particle"] or "")).split()
            self._each("go", found["thing"], purpose=" ".join([verb, "it", *particle]))
        elif re.fullmatch(rf"\w+ (?:{_rule('pronoun')})(?: \w+)?", clause) and self.goals:
            self.goals[-1].purpose = clause
        else:
            self._each("go", clause)
        return True

    def _carrying(self, found: re.Match[str], is_last: bool) -> bool:
        rest = re.sub(_rule("particle"), "", found["rest"].replace(" out of ", " from "))
        if (thing := re.sub(_rule("to_the_asker"), "", rest)) != rest or found["recipient"]:
            return self._carry(thing, _delivery())
        if rest.endswith(" there") and self.goals and self.goals[-1].action == "go":
            return self._carry(rest.removesuffix(" there"), Goal(action="place", wanted=self.goals.pop().wanted))
        splits = [*re.finditer(_rule("towards"), rest), *(re.finditer(_rule("placed"), rest) if found["puts"] else ())]
        if splits:
            at = max(splits[:_MOST_SPLITS], key=lambda at: self._support(rest[: at.start()], rest[at.end() :]))
            place = Goal(action="place", wanted=rest[at.end() :], way=_WAYS.get(at["way"], at["way"]))
            return self._carry(rest[: at.start()], place)
        if found["puts"]:
            return False
        return self._carry(rest, _delivery() if is_last and re.fullmatch(_rule("delivers"), found["verb"]) else None)

    def _support(self, thing: str, place: str) -> int:
        return (self._is_pronoun(thing) or self.is_mapped(thing)) + self.is_mapped(place)

    def _carry(self, thing: str, end: Goal | None) -> bool:
        """False if it is not known what "it" is."""
        if not self._is_pronoun(thing):
            self._each("pick", thing)
        elif not self.goals or self.goals[-1].action == "place":
            return False
        elif self.goals[-1].action == "deliver":
            self.goals.pop()
        elif not self._is_holding():
            self.goals[-1].action = "pick"  # "find the mug and bring it here"
        if end:
            self._add(end)
        return True

    def _is_holding(self) -> bool:
        return [goal.action for goal in self.goals if goal.action != "go"][-1:] == ["pick"]

    def _each(self, action: Action, words: str, purpose: str | None = None) -> None:
        for thing in _things(words):
            self._add(Goal(action=action, wanted=thing, count=_count(thing), purpose=purpose))

    def _add(self, goal: Goal) -> None:
        if len(self.goals) == MAX_GOALS:
            raise InvalidInput(f"The task has more than {MAX_GOALS} goals, which is a plan's limit. Split it up.")
        if goal.wanted.strip():
            self.goals.append(goal)

    @staticmethod
    def _is_pronoun(thing: str) -> bool:
        return bool(re.fullmatch(rf"(?:{_rule('pronoun')})(?: all| both)?", thing))


def _a_room(at: re.Match[str]) -> str:
    return "a room on " if at.string.endswith(" floor") else "a room "


def _delivery() -> Goal:
    return Goal(action="deliver", wanted="whoever asked", met=True)


def _count(thing: str) -> int | None:
    first = thing.partition(" ")[0]
    if re.match(_rule("all"), thing):
        return None
    if re.fullmatch(r"[1-9]\d?", first):
        return int(first)
    return _rule("numbers").index(first) + 2 if first in _rule("numbers") else 1


def _things(words: str) -> list[str]:
    return [words] if re.search(_rule("keeps_and"), words) or " or " in words else re.split(_rule("things"), words)


def _fit(name: str, clause: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, clause) for pattern in _rule(name))), None)


@cache
def _rule(name: str) -> Any:
    table = tomllib.loads(files(__package__).joinpath("wording.toml").read_text("utf-8"))
    entry, parts = table[name], table["parts"]
    return [with_parts(each, parts) for each in entry] if isinstance(entry, list) else with_parts(entry, parts)
