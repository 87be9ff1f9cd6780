"""What the API asks of the planner: plans, inspections, and answers from an LLM."""

import secrets
import threading
from collections.abc import Callable
from typing import Any

from scenekb.errors import Forbidden
from scenekb.graphstore.plans import Plans
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.store import Store
from scenekb.graphstore.tokens import Grant
from scenekb.ingest.command import Command
from scenekb.perception.models import Models
from scenekb.planner.inspection.inspector import Inspector
from scenekb.planner.llm.asking import ask_llm, needs_llm
from scenekb.planner.llm.client import Budget, llms_of
from scenekb.planner.llm.looking import looked_at
from scenekb.planner.plans.plan import Plan, PlanRequest, StoredPlan
from scenekb.planner.plans.rounds import Round
from scenekb.planner.plans.watcher import Watcher
from scenekb.planner.tools import Tools
from scenekb.queries.answers import Answer
from scenekb.settings import Settings

_MOST_CONVERSATIONS = 8  # each holds one of the API's threads for as long as the LLM takes


class Planner:
    """`run` makes a change to a map, and returns when it can be queried."""

    def __init__(
        self, settings: Settings, store: Store, models: Models, run: Callable[[str, Command], dict[str, Any]]
    ) -> None:
        self._store, self._models, self._plans = store, models, Plans(store.postgres)
        self._llm, self._vision = llms_of(settings)
        self._conversations = threading.Semaphore(_MOST_CONVERSATIONS)
        self._watcher = Watcher(self._plans, self._round)
        self.inspector = Inspector(store, models, run, self._vision, settings.grounder)

    def start(self) -> None:
        self._watcher.start()

    def stop(self) -> None:
        self._watcher.stop()
        self.inspector.close()

    def improve(self, map_name: str, grant: Grant, question: str, parsed: Answer) -> Answer:
        """The LLM's answer, if there is an LLM and the parser's answer leaves something open."""
        if not ((self._llm or self._vision) and needs_llm(parsed)):
            return parsed
        if not self._conversations.acquire(blocking=False):
            return parsed.model_copy(update={"text": f"{parsed.text} This answer is the parser's. The LLM is busy."})
        try:
            if self._vision and (seen := looked_at(self._vision, self._store.reader(map_name), parsed)):
                return seen
            return ask_llm(self._llm, self._tools(map_name, grant), question, parsed, Budget()) if self._llm else parsed
        finally:
            self._conversations.release()

    def create(self, map_name: str, grant: Grant, request: PlanRequest) -> Plan:
        if request.watch_s and grant.has_role("write") and not request.deployment:
            self._store.create_map(map_name, self._models.embedder_name)  # a plan may come before the first frame
        reader = self._store.reader(map_name)
        if request.deployment:
            reader.deployment(request.deployment)
        plan = Plan(id=secrets.token_hex(5), request=request, by=grant.name)
        stored = StoredPlan(plan=plan, grant=grant, revocable=grant in self._store.tokens.grants())
        self._plans.add(reader.row, plan.id, stored.model_dump_json(), request.watch_s)
        self._watcher.wake()
        return plan

    def plan(self, reader: MapReader, plan_id: str) -> Plan:
        return StoredPlan.model_validate_json(self._plans.body(reader.row, plan_id)).plan

    def plans(self, reader: MapReader, limit: int) -> list[Plan]:
        return [StoredPlan.model_validate_json(body).plan for body in self._plans.bodies(reader.row, limit)]

    def cancel(self, reader: MapReader, grant: Grant, plan: Plan) -> Plan:
        """A plan that has ended stays as it is."""
        if plan.by != grant.name and not grant.has_role("write"):
            raise Forbidden("Only the token that made a plan, or one with the write role, can cancel it.")
        self._plans.end(plan.id, _cancelled)
        return self.plan(reader, plan.id)

    def _tools(self, map_name: str, grant: Grant) -> Tools:
        return Tools(self._store, self._models, self.inspector, map_name, grant)

    def _round(self, map_name: str, stored: StoredPlan, report: Callable[[], None]) -> Round:
        # A token outlasts the deletion of another of its maps, which changes its grant.
        side_of = self._store.reader(map_name).row.side_of
        alike = (g for g in self._store.tokens.grants() if (g.name, g.role) == (stored.grant.name, stored.grant.role))
        if stored.revocable and not any(grant.covers(map_name, side_of) for grant in alike):
            raise Forbidden(f"The token {stored.grant.name!r}, which made the plan, has been revoked.")
        return Round(stored, self._tools(map_name, stored.grant), self._llm, report)


def _cancelled(body: str) -> str:
    stored = StoredPlan.model_validate_json(body)
    stored.plan.end("cancelled", "The plan was cancelled.")
    return stored.model_dump_json()
