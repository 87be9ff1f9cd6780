"""Routes, plans, and what a robot reports."""

import json
from collections.abc import Iterator, Sequence

from scenekb.client import answers
from scenekb.client.calls.base import Calls, Numbers, floats, given
from scenekb.client.connection import segment
from scenekb.errors import Unavailable


class ActingCalls(Calls):
    def route(
        self,
        to: str,
        start: Numbers,
        *,
        robot_radius_m: float | None = None,
        reach_m: float | None = None,
        put: str | None = None,
        stairs: bool = False,
        deployment: str | None = None,
        look: bool = True,
    ) -> answers.Route:
        robot = given(robot_radius_m=robot_radius_m, reach_m=reach_m, deployment=deployment)
        return self.post(
            "route", {"to": to, "start": floats(start), "put": put, "stairs": stairs, "look": look, **robot}
        )

    def start_plan(
        self,
        text: str,
        *,
        start: Numbers | None = None,
        asker: Numbers | None = None,
        watch_s: float = 0,
        inspect: bool = True,
        deployment: str | None = None,
        robot_radius_m: float | None = None,
        reach_m: float | None = None,
        largest_load_m: float | None = None,
    ) -> answers.Plan:
        """Returns at once; `follow_plan` and `wait_for_plan` give the result."""
        where = given(start=floats(start), asker=floats(asker), deployment=deployment)
        robot = given(robot_radius_m=robot_radius_m, reach_m=reach_m, largest_load_m=largest_load_m)
        return self.post("plans", {"text": text, "watch_s": watch_s, "inspect": inspect, **where, **robot})

    def follow_plan(self, plan_id: str, after: int = 0) -> Iterator[answers.Event]:
        """Each event after the one of that number, as it happens, until the plan ends."""
        path, kind = f"{self.path}/plans/{segment(plan_id)}/events", ""
        with self.client.streaming(path, headers={"Last-Event-ID": str(after)}) as response:
            for field, _, value in (line.partition(": ") for line in response.iter_lines()):
                kind = value if field == "event" else kind
                if kind == "plan":
                    return
                if field == "data":
                    yield json.loads(value)
        raise Unavailable(f"The service stopped while plan {plan_id} was under way. Follow it again.")

    def wait_for_plan(self, plan_id: str) -> answers.Plan:
        list(self.follow_plan(plan_id))
        return self.plan(plan_id)

    def plan(self, plan_id: str) -> answers.Plan:
        return self.get(f"plans/{segment(plan_id)}")

    def plans(self, limit: int | None = None) -> list[answers.Plan]:
        return self.get("plans", limit=limit)

    def cancel_plan(self, plan_id: str) -> answers.Plan:
        return self.post(f"plans/{segment(plan_id)}/cancel")

    def points(self, spread: int | None = None, *, deployment: str | None = None) -> Iterator[bytes]:
        """Pages of points, each three little-endian doubles and three bytes of RGB."""
        after = "0"
        while True:
            params = given(after=after, spread=spread, deployment=deployment)
            page = self.client.send("GET", f"{self.path}/points", params=params)
            if page.headers["Last-Keyframe"] == after:
                return
            after = page.headers["Last-Keyframe"]
            yield page.content

    def report_moved(
        self, object_id: str, position: Numbers, *, deployment: str | None = None, time_ns: int | None = None
    ) -> answers.Edit:
        """`position` is of the middle of its underside."""
        return self._edit("moved", object_id, position=floats(position), deployment=deployment, time_ns=time_ns)

    def report_holding(self, object_id: str, by: str, *, time_ns: int | None = None) -> answers.Edit:
        return self._edit("holding", object_id, by=by, time_ns=time_ns)

    def report_missing(self, object_id: str, *, time_ns: int | None = None) -> answers.Edit:
        return self._edit("missing", object_id, time_ns=time_ns)

    def report_driven(
        self, track: Sequence[Numbers], radius_m: float, height_m: float, *, deployment: str | None = None
    ) -> answers.Revision:
        body = {"track": list(map(floats, track)), "radius_m": radius_m, "height_m": height_m}
        return self.post("driven", body | {"deployment": deployment})
