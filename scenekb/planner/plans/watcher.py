"""Gives each plan a round whenever its map has changed. All that a plan knows is stored, so any service can go on."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from scenekb.errors import Busy, ScenekbError, Unavailable
from scenekb.graphstore.plans import Due, Plans
from scenekb.planner.plans.plan import StoredPlan
from scenekb.planner.plans.rounds import Round

log = logging.getLogger(__name__)

_POLL_S = 0.25
_MOST_AT_ONCE = 8
_LONGEST_REST_S = 5.0


class _Ended(Exception):
    """The plan was cancelled, or its map deleted, during a round."""


class Watcher:
    def __init__(self, plans: Plans, round_of: Callable[[str, StoredPlan, Callable[[], None]], Round]) -> None:
        self._plans, self._round_of = plans, round_of
        self._stopping, self._woken = threading.Event(), threading.Event()
        self._busy: set[str] = set()
        self._rested_at: dict[str, float] = {}
        self._thread = threading.Thread(target=self._dispatch, name="plans", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(timeout=10)

    def wake(self) -> None:
        self._woken.set()

    def _dispatch(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            with suppress(ScenekbError):  # the worker logs that a database is down
                rested_at = {key: self._rested_at.get(key, 0) for key in self._plans.due() if key not in self._busy}
                ready = sorted(
                    (key for key in rested_at if rested_at[key] <= time.monotonic()), key=rested_at.__getitem__
                )
                for plan_id in ready[: _MOST_AT_ONCE - len(self._busy)]:
                    self._busy.add(plan_id)
                    threading.Thread(target=self._take_turn, args=(plan_id,), daemon=True).start()
            self._woken.wait(_POLL_S)

    def _take_turn(self, plan_id: str) -> None:
        started = time.monotonic()
        with suppress(_Ended, ScenekbError), self._plans.claimed(plan_id) as due:
            if due:
                self._advance(due)
        now = time.monotonic()
        # Resting for as long as the round took leaves a map that changes all the time to its ingest.
        resting = {key: at for key, at in self._rested_at.items() if at > now - _LONGEST_REST_S}
        self._rested_at = resting | {plan_id: now + min(now - started, _LONGEST_REST_S)}
        self._busy.discard(plan_id)

    def _advance(self, due: Due) -> None:
        stored = StoredPlan.model_validate_json(due.body)
        plan = stored.plan

        def save(revision: int = -1) -> None:
            # What fails while the service stops is no fault of the plan's.
            if self._stopping.is_set():
                raise _Ended
            if not self._plans.save(plan.id, stored.model_dump_json(), plan.status == "watching", revision):
                raise _Ended

        try:
            self._round_of(due.map_name, stored, save).run(is_last=due.expired)
        except _Ended:
            raise
        except ScenekbError as error:
            if isinstance(error, Unavailable | Busy) and not due.expired:
                plan.tell("note", f"{error} The plan will try again.")
                save()
                self._stopping.wait(1)
                return
            plan.end("failed", str(error))
        except Exception:
            log.exception("Plan %s failed", plan.id)
            plan.end("failed", "The planner failed. The service's log has the traceback; please report it.")
        save(plan.revision)
