"""An example of fetch-and-carry: the bridge says where to go, Nav2 drives, and an arm's services do the rest."""

import sys
import time
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from scenekb_msgs.srv import Manipulate, Report, Route

_STARTING_S = 60.0
_MOST_TRIES = 3


class Failed(Exception):
    pass


class Fetcher(Node):
    def __init__(self) -> None:
        super().__init__("scenekb_fetch")
        kinds = {"scenekb/route": Route, "scenekb/report": Report, "pick": Manipulate, "place": Manipulate}
        self._helpers = {name: self.create_client(kind, name) for name, kind in kinds.items()}
        self._nav2 = ActionClient(self, NavigateToPose, "navigate_to_pose")

    def fetch(self, thing: str, holder: str) -> str:
        if not (thing and holder):
            raise Failed("Give the parameters `fetch` and `to`.")
        for name, client in self._helpers.items():
            if not client.wait_for_service(_STARTING_S):
                raise Failed(f"Nothing serves {name}.")
        if not self._nav2.wait_for_server(_STARTING_S):
            raise Failed("Nothing serves navigate_to_pose. Is Nav2 active?")
        held = self._pick(thing, holder)
        self._report(kind=Report.Request.HOLDING, id=held)
        route = self._go(self._route(holder, held))
        if not self._call("place", id=held, point=route.point).success:
            raise Failed(f"The arm could not put {held} down, and still holds it.")
        self._report(kind=Report.Request.MOVED, id=held, position=route.point)
        return f"{held} is on {route.target_id}."

    def _pick(self, thing: str, holder: str) -> str:
        """What is reported missing is not found again, so the next try is for another."""
        for _ in range(_MOST_TRIES):
            route = self._route(thing)
            self._route(holder, route.target_id)  # so as not to pick up what cannot be put down
            picked = self._call("pick", id=self._go(route).target_id, point=route.point)
            if picked.success:
                return route.target_id
            if not picked.is_missing:
                break
            self._report(kind=Report.Request.MISSING, id=route.target_id)
        raise Failed(f"The arm could not pick up {thing!r}.")

    def _route(self, to: str, put: str = "") -> Route.Response:
        deadline = time.monotonic() + _STARTING_S
        # Just after launch, the bridge may not yet know where the robot is.
        while (route := self._call("scenekb/route", to=to, put=put)).status == "error" and time.monotonic() < deadline:
            time.sleep(1)
        if route.status != "found":
            raise Failed(f"{to!r} is {route.status.replace('_', ' ')}: {route.text}")
        if route.rides:
            raise Failed(f"The way to {to!r} takes the {route.rides[0]}, which Nav2 cannot.")
        return route

    def _go(self, route: Route.Response) -> Route.Response:
        for goal in route.goals:
            goal.header.stamp = self.get_clock().now().to_msg()
            handle = self._wait(self._nav2.send_goal_async(NavigateToPose.Goal(pose=goal)))
            try:
                status = self._wait(handle.get_result_async()).status if handle.accepted else GoalStatus.STATUS_ABORTED
            except KeyboardInterrupt:
                rclpy.spin_until_future_complete(self, handle.cancel_goal_async(), timeout_sec=2)
                raise
            if status == GoalStatus.STATUS_SUCCEEDED:
                return route
            if status == GoalStatus.STATUS_CANCELED:
                raise Failed("The drive was cancelled.")
        raise Failed(f"Nav2 reached none of the {len(route.goals)} poses at {route.target_id}.")

    def _report(self, **fields: Any) -> None:
        if not (answer := self._call("scenekb/report", **fields)).success:
            raise Failed(f"The map did not take a report: {answer.text}")

    def _call(self, service: str, **fields: Any) -> Any:
        client = self._helpers[service]
        return self._wait(client.call_async(client.srv_type.Request(**fields)))

    def _wait(self, future: Any) -> Any:
        while not future.done():
            rclpy.spin_until_future_complete(self, future, timeout_sec=0.2)  # so that Ctrl-C gets through
        return future.result()


def main() -> None:
    # rclpy would shut down at Ctrl-C before the drive could be cancelled.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Fetcher()
    try:
        node.get_logger().info(node.fetch(*(node.declare_parameter(name, "").value for name in ("fetch", "to"))))
    except Failed as failure:
        node.get_logger().error(str(failure))
        sys.exit(1)
    except KeyboardInterrupt:
        node.get_logger().warning("The errand was interrupted.")
