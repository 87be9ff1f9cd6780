"""One pass of BiMoSG's Algorithm 1 over a map as it is now."""

import json
from collections.abc import Callable
from dataclasses import replace

from scenekb.errors import Busy, InvalidInput, Missing, Unavailable
from scenekb.planner.inspection.inspector import Inspect, Inspection
from scenekb.planner.llm import prompts
from scenekb.planner.llm.client import Budget, Llm
from scenekb.planner.llm.prompts import Verdict, Verdicts
from scenekb.planner.plans.candidates import Candidate, candidates_for
from scenekb.planner.plans.conclusion import conclude
from scenekb.planner.plans.decomposing import decompose, decompose_by_llm
from scenekb.planner.plans.plan import EventKind, Goal, StoredPlan
from scenekb.planner.tools import Tools
from scenekb.queries.ask import can_be_looked_for
from scenekb.queries.typed.loading import namer_of
from scenekb.queries.typed.looks import visible_phrase
from scenekb.queries.typed.wording import quoted

_MOST_CAPTIONS = 6  # for a whole plan, as are the next two
_MOST_SEARCHES = 4
_MOST_VERDICTS = 200
_LONGEST_PHRASE = 100
_SHOWN_TO_LLM = {"id", "label", "box", "on", "inside", "room"}


class Round:
    """`report` stores the plan, so that its followers see each event as it happens. It raises if the plan has ended."""

    def __init__(self, stored: StoredPlan, tools: Tools, llm: Llm | None, report: Callable[[], None]) -> None:
        self._stored, self._plan, self._tools, self._llm, self._report = stored, stored.plan, tools, llm, report
        self._reader = tools.reader()

    def run(self, is_last: bool) -> None:
        plan, revision = self._plan, self._reader.revision
        if not plan.goals:
            self._decompose()
        judged = [self._pursue(number, goal) for number, goal in enumerate(plan.goals)]
        ending = conclude(plan, judged, self._reader, self._tools.models, may_guess=is_last)
        plan.revision = revision
        if is_last or ending == "refused" or all(goal.met for goal in plan.goals):
            plan.end(ending, plan.text)
        else:
            plan.tell("waiting", f"Watching the map for {quoted(goal.wanted for goal in plan.goals if not goal.met)}.")

    def _tell(self, kind: EventKind, text: str) -> None:
        if self._plan.tell(kind, text):
            self._report()

    def _decompose(self) -> None:
        plan, models = self._plan, self._tools.models
        if self._llm:
            try:
                plan.goals = decompose_by_llm(self._llm, self._reader, models, plan.request.text)
                self._stored.by_llm = True
            except Unavailable as error:
                self._tell("note", f"{error} Going on without the LLM.")
        if not plan.goals:
            plan.goals, plan.unused = decompose(self._reader, models, plan.request)
        for goal in (goal for goal in plan.goals if goal.triggers):
            self._tell("decomposed", f"For “{goal.wanted}”, the triggers are: {', '.join(goal.triggers)}.")

    def _pursue(self, number: int, goal: Goal) -> list[Candidate]:
        """Slow mode takes seconds, so it runs only while nothing is confirmed."""
        if goal.action == "deliver":
            return []
        candidates = self._judge(number, goal)
        while not any(each.confirmed for each in candidates) and self._look_closer(goal, candidates):
            candidates = self._judge(number, goal)
        goal.met = sum(each.confirmed for each in candidates) >= (goal.count or 1)
        for each in candidates:
            if each.confirmed or not goal.met:
                self._plan.tell("confirmed" if each.confirmed else "rejected", f"{each.match.id}: {each.reason}")
        return candidates

    def _judge(self, number: int, goal: Goal) -> list[Candidate]:
        candidates, unused = candidates_for(self._reader, self._tools.models, goal, self._stored.by_llm)
        for each in candidates:
            self._plan.tell("triggered", f"The {each.match.label} ({each.match.id}) may serve “{goal.wanted}”.")
        if self._llm and self._stored.by_llm:
            try:
                return self._judge_by_llm(self._llm, number, goal, candidates)
            except Unavailable as error:
                self._tell("note", f"{error} Confirming without the LLM.")
                candidates, unused = candidates_for(self._reader, self._tools.models, goal, by_llm=False)
        self._plan.unused += [words for words in unused if words not in self._plan.unused]
        return candidates

    def _judge_by_llm(self, llm: Llm, number: int, goal: Goal, candidates: list[Candidate]) -> list[Candidate]:
        verdicts, captions = self._stored.verdicts, self._stored.captions
        shown = {
            each.match.id: each.match.model_dump(include=_SHOWN_TO_LLM, exclude_none=True)
            | {"caption": captions.get(each.match.id)}
            for each in candidates
        }
        # A box shifts with every view; the rest is what a verdict rests on.
        keys = {key: json.dumps([number, facts | {"box": None}]) for key, facts in shown.items()}
        if new := {key: facts for key, facts in shown.items() if keys[key] not in verdicts}:
            if len(verdicts) >= _MOST_VERDICTS:
                raise Unavailable(f"The LLM has judged {_MOST_VERDICTS} objects, which is a plan's limit.")
            data = {"task": self._plan.request.text, "goal": goal.wanted, "candidates": list(new.values())}
            reply = llm.fill(Verdicts, prompts.CONFIRM, json.dumps(data, ensure_ascii=False), Budget(calls=2))
            given = {verdict.id: verdict for verdict in reply.verdicts}
            for key in new:
                verdicts[keys[key]] = given.get(key) or Verdict(id=key, reason="The LLM left it out.", relevant=False)
        judged = [(each, verdicts[keys[each.match.id]]) for each in candidates]
        return [
            replace(each, confirmed=verdict.relevant, plausible=False, reason=verdict.reason)
            for each, verdict in judged
        ]

    def _look_closer(self, goal: Goal, candidates: list[Candidate]) -> bool:
        """Searches the stored pictures for the thing, or else captions a doubtful candidate. False if neither."""
        stored = self._stored
        if not (self._plan.request.inspect and self._reader.record_keys("study")):
            return False
        phrases, namer = goal.triggers, namer_of(self._reader, self._tools.models)
        if not stored.by_llm:
            phrases = [one for one in map(visible_phrase, phrases[:1]) if can_be_looked_for(namer, one)]
        if (new := [one for one in phrases if one not in stored.searched]) and len(stored.searched) < _MOST_SEARCHES:
            stored.searched.append(new[0])
            if seen := self._inspect(Inspect(phrase=new[0][:_LONGEST_PHRASE])):
                self._tell("inspected", f"Searched the stored pictures for “{new[0]}”. {seen.text}")
            return bool(seen)
        doubted = [each.match.id for each in candidates if each.doubtful and each.match.id not in stored.captions]
        if doubted and len(stored.captions) < _MOST_CAPTIONS:
            if seen := self._inspect(Inspect(id=doubted[0])):
                stored.captions[doubted[0]] = seen.captions[0].text
                self._tell("inspected", f"{doubted[0]} is captioned “{seen.captions[0].text}”. {seen.text}")
            return bool(seen)
        return False

    def _inspect(self, request: Inspect) -> Inspection | None:
        try:
            if why_not := self._tools.why_no_inspection:
                raise Unavailable(why_not)
            self._tell("note", f"Taking a closer look {f'at {request.id}' if request.id else f'for {request.phrase}'}.")
            seen = self._tools.inspector.inspect(self._reader, request, self._stored.grant.name)
        except (Unavailable, Busy, Missing, InvalidInput) as error:
            self._tell("note", f"No closer look was taken. {error}")
            return None
        self._reader = self._tools.reader()
        return seen
