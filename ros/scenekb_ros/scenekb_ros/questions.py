"""find, ask, route and report as services, and plan as an action. Poses are in the robot's own map frame."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.time import Time
from scenekb_msgs.action import Plan
from scenekb_msgs.msg import Match, Step
from scenekb_msgs.srv import Query, Report, Route
from tf2_ros import TransformException

from scenekb.client import answers
from scenekb.errors import InvalidInput, ScenekbError
from scenekb.geometry.arrays import Pose
from scenekb.geometry.poses import transform
from scenekb_ros.conversions import box_messages, goal_message, point_message
from scenekb_ros.robot import Robot

_POLL_S = 0.2


class Questions:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._scene, node, group = robot, robot.scene, robot.node, ReentrantCallbackGroup()
        self._own = {"deployment": robot.deployment, "robot_radius_m": robot.radius_m}
        self._reach_m, self._stairs = robot.parameter("reach_m", 0.0) or None, robot.parameter("stairs", False)
        services: dict[str, tuple[Any, Callable[[Any], Any]]] = {
            "find": (Query, partial(self._query, self._scene.find)),
            "ask": (Query, partial(self._query, partial(self._scene.ask, reach_m=self._reach_m))),
            "route": (Route, self._route),
            "report": (Report, self._report),
        }
        for name, (kind, answer) in services.items():
            node.create_service(kind, f"~/{name}", partial(_answered, answer), callback_group=group)
        self._plans = ActionServer(
            node,
            Plan,
            "~/plan",
            self._planned,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=group,
        )

    def _query(self, ask: Callable[..., Any], request: Query.Request) -> Query.Response:
        world_T_map, answer = self._robot.world_T_map(), ask(request.text, **self._own)
        matches = [self._match(match, world_T_map) for match in answer["matches"]]
        count = -1 if answer["count"] is None else answer["count"]
        return Query.Response(status=answer["status"], text=answer["text"], matches=matches, count=count)

    def _match(self, match: answers.Match, world_T_map: Pose) -> Match:
        (pose, size), holder = box_messages(match["box"], world_T_map), match["on"] or match["inside"]
        return Match(
            id=match["id"],
            label=match["label"],
            score=float(match["score"]),
            box_pose=PoseStamped(header=self._robot.header(), pose=pose),
            box_size=size,
            holder_id=holder["id"] if holder else "",
            room=match["room"]["label"] if match["room"] else "",
            **self._goal(match["goal"]),
        )

    def _goal(self, goal: answers.GoalPose | None) -> dict[str, Any]:
        return {"has_goal": True, "goal": goal_message(goal, self._robot.header())} if goal else {}

    def _route(self, request: Route.Request) -> Route.Response:
        robot, world_T_map = self._robot, self._robot.world_T_map()
        able = {"reach_m": self._reach_m, "stairs": self._stairs, **self._own}
        route, header = self._scene.route(request.to, robot.position(), put=request.put or None, **able), robot.header()
        waypoints = np.reshape(route["waypoints"], (-1, 3))
        yaws = [np.arctan2(dy, dx) for dx, dy, _ in np.diff(waypoints, axis=0)]
        legs = [{"position": position, "yaw_rad": yaw} for position, yaw in zip(waypoints, yaws, strict=False)]
        response = Route.Response(
            status=route["status"],
            text=route["text"],
            target_id=route["target"]["id"] if route["target"] else "",
            goals=[goal_message(goal, header) for goal in route["goals"]],
            path=Path(header=header, poses=[goal_message(leg, header) for leg in legs + route["goals"][:1]]),
            rides=[ride["label"] or ride["by"] for ride in route["transfers"]],
            nearest=[goal_message(route["nearest"], header)] if route["nearest"] else [],
        )
        if route["spot"]:
            response.point = point_message(route["spot"], header)
        elif box := route["box"]:
            middle = np.mean([box["min"], box["max"]], axis=0)
            response.point = point_message(transform(world_T_map, middle), header)
        return response

    def _report(self, request: Report.Request) -> Report.Response:
        robot, when = self._robot, {"time_ns": self._robot.node.get_clock().now().nanoseconds}
        if request.kind == Report.Request.MOVED:
            header, point = request.position.header, request.position.point
            if not header.frame_id:
                raise InvalidInput("A move needs a position, with its frame_id.")
            world_T_frame = robot.pose(header.frame_id, Time.from_msg(header.stamp))
            position = transform(world_T_frame, np.array([point.x, point.y, point.z]))
            made = self._scene.report_moved(request.id, position, deployment=robot.deployment, **when)
        elif request.kind == Report.Request.HOLDING:
            made = self._scene.report_holding(request.id, robot.name, **when)
        elif request.kind == Report.Request.MISSING:
            made = self._scene.report_missing(request.id, **when)
        else:
            raise InvalidInput(f"The kind of a report is moved, holding or missing, not {request.kind!r}.")
        return Report.Response(success=True, text=made["summary"])

    def _planned(self, handle: Any) -> Plan.Result:
        result = _answered(self._plan, handle, Plan.Result())
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.status == "found":
            handle.succeed()
        else:
            handle.abort()
        return result

    def _plan(self, handle: Any) -> Plan.Result:
        request, told = handle.request, 0
        able = {"start": self._robot.position(), "reach_m": self._reach_m, **self._own}
        plan = self._scene.start_plan(request.text, watch_s=request.watch_s, **able)
        while plan["status"] == "watching":
            time.sleep(_POLL_S)
            plan = (self._scene.cancel_plan if handle.is_cancel_requested else self._scene.plan)(plan["id"])
            for event in (event for event in plan["events"] if event["number"] > told):
                told = event["number"]
                handle.publish_feedback(Plan.Feedback(text=event["text"]))
        return Plan.Result(status=plan["status"], text=plan["text"], steps=list(map(self._step, plan["steps"])))

    def _step(self, step: answers.Step) -> Step:
        goal = step["route"]["goal"] if step["route"] else step["goal"]
        return Step(action=step["action"], text=step["text"], target_id=step["target"]["id"], **self._goal(goal))


def _answered(answer: Callable[[Any], Any], request: Any, failure: Any) -> Any:
    """A callback that raises ends the node, and leaves its caller waiting."""
    try:
        return answer(request)
    except (ScenekbError, TransformException) as error:
        failure.text = str(error)
        if not isinstance(failure, Report.Response):
            failure.status = "error"
        return failure
