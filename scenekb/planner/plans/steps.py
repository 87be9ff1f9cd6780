"""From confirmed objects to steps that a robot can take, and to the places where it might find the rest."""

from dataclasses import dataclass, field

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.box import Box, Point
from scenekb.geometry.poses import invert, transform
from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.planner.llm.prompts import Action
from scenekb.planner.plans.frontiers import frontiers_of
from scenekb.planner.plans.plan import Goal, Judged, Plan, Step, Suggestion
from scenekb.planner.plans.tours import short_order
from scenekb.planner.relevance import relevant_vicinities
from scenekb.queries.answers import GoalPose, Match, Named
from scenekb.queries.routes import (
    DEFAULT_RADIUS_M,
    Route,
    find_route,
    goal_poses,
    in_deployment_frame,
    present_map_T_world,
    route_in_deployment_frame,
)
from scenekb.queries.routes.to_point import route_to_point
from scenekb.queries.typed.sentences import located

_AS_GOOD = 0.05
_SUGGESTIONS = 3  # of each kind

Options = tuple[Goal, list[Judged]]


@dataclass(frozen=True)
class Robot:
    """Plans in the map frame, and gives poses in its own."""

    reader: MapReader
    radius_m: float
    reach_m: float | None
    start: Point | None  # in the map frame
    asker: Point | None
    map_T_world: Pose

    @classmethod
    def of(cls, reader: MapReader, plan: Plan) -> "Robot":
        request = plan.request
        pose = present_map_T_world(reader, request.deployment)
        start, asker = (at and tuple(transform(pose, np.array(at)).tolist()) for at in (request.start, request.asker))
        radius_m = DEFAULT_RADIUS_M if request.robot_radius_m is None else request.robot_radius_m
        return cls(reader, radius_m, request.reach_m, start, asker or start, pose)

    def facing(self, object_id: str) -> GoalPose | None:
        return goal_poses(self.reader, [object_id], self.radius_m, self.reach_m).get(object_id)

    def pose_at(self, match: Match) -> GoalPose | None:
        return self.facing(match.id) if match.is_thing else match.goal

    def own(self, goal: GoalPose | None) -> GoalPose | None:
        return goal and in_deployment_frame(goal, self.map_T_world)

    def own_point(self, point: Point) -> Point:
        return tuple(transform(invert(self.map_T_world), np.array(point)).round(3).tolist())

    def steps(self, goals: list[Goal], options: list[list[Judged]]) -> list[Step]:
        """One thing is carried at a time, and nothing is put down that was not picked up."""
        walk = _Walk(self, self.start)
        for errand in _errands(list(zip(goals, options, strict=True))):
            picks = [each for each in errand if each[0].action == "pick"]
            rest = errand[len(picks) :]
            if not picks:
                walk.visit(*errand[0])
            for goal, things in picks:
                for choices in walk.turns(goal, things):
                    walk.carry(goal, choices, rest)
        return walk.steps

    def named_places(self, places: list[Match]) -> list[Suggestion]:
        return [
            Suggestion(
                kind="named",
                id=place.id,
                text=f"{'At' if place.is_thing else 'In'} {located(place)}",
                position=self.own_point(Box(place.box.min, place.box.max).center),
                goal=self.own(self.pose_at(place)),
            )
            for place in places[:_SUGGESTIONS]
        ]

    def suggestions(self, models: Models, triggers: list[str], cues: dict[str, float]) -> list[Suggestion]:
        """Likely vicinities, then the edges of what has been explored."""
        vicinities = [
            Suggestion(
                kind="vicinity",
                id=each.id,
                text=f"Near the {each.cue}{f' in the {each.room}' * bool(each.room)} ({each.description})",
                position=self.own_point(each.position),
                goal=self.own(self.facing(each.center)),
            )
            for each in relevant_vicinities(self.reader, models, triggers, cues, _SUGGESTIONS)
        ]
        return vicinities + [
            Suggestion(
                kind="frontier",
                text=f"Beyond {each.length_m:.1f} m of the edge of what has been explored",
                position=self.own_point(each.position),
                goal=self.own(each.goal),
            )
            for each in frontiers_of(self.reader, self.radius_m, self.start)[:_SUGGESTIONS]
        ]


def _errands(goals: list[Options]) -> list[list[Options]]:
    """Picks, with the stops and the end that follow them; or else one `go` by itself."""
    errands: list[list[Options]] = []
    for each in goals:
        actions = [goal.action for goal, _ in errands[-1]] if errands else ["go"]
        is_open = actions[0] == "pick" and actions[-1] in (("pick",) if each[0].action == "pick" else ("pick", "go"))
        if is_open:
            errands[-1].append(each)
        elif each[0].action in ("go", "pick"):
            errands.append([each])
    return errands


@dataclass
class _Walk:
    robot: Robot
    at: Point | None
    steps: list[Step] = field(default_factory=list)
    spots: dict[str, Point] = field(default_factory=dict)  # by object, where earlier steps put it

    def turns(self, goal: Goal, things: list[Judged]) -> list[list[Match]]:
        """For each time that the goal is to be done, the things that are equally good for it."""
        if goal.count == 1:
            return [[each for each in things if each.score >= things[0].score - _AS_GOOD]] if things else []
        return [[each] for each in short_order([*things[: goal.count]], self.at)]

    def visit(self, goal: Goal, things: list[Judged]) -> None:
        for choices in self.turns(goal, things):
            last = self.steps[-1] if self.steps else None
            if last and last.action == "go" and goal.purpose and last.target.id in {each.id for each in choices}:
                last.text = f"{last.text.removesuffix('.')}, and {goal.purpose}."
            else:
                self._step(goal, choices)

    def carry(self, pick: Goal, choices: list[Match], rest: list[Options]) -> None:
        carried = self._step(pick, choices)
        for goal, things in rest:
            if goal.action == "deliver":
                self._deliver(carried)
            elif goal.action == "go":
                self.visit(goal, things)
            else:
                for others in self.turns(goal, [each for each in things if each.id != carried.id])[:1]:
                    self._step(goal, others, carried)

    def _step(self, goal: Goal, choices: list[Match], carried: Match | None = None) -> Match:
        """To the nearest of the choices that can be reached."""
        robot, by_id = self.robot, {each.id: each for each in choices}
        put = carried.id if carried and goal.way == "on" and choices[0].kind == "object" else None
        route = self.at and find_route(
            robot.reader, self.at, list(by_id), robot.radius_m, robot.reach_m, put, promised=self.spots
        )
        if put and route and route.spot:
            self.spots[put] = route.spot
        match = by_id[route.target.id] if route and route.target else choices[0]
        pose = route.goal if route and (route.goal or robot.start) else robot.pose_at(match)
        if carried:
            text = f"Put the {carried.label} {goal.way if match.is_thing else 'in'} {located(match)}."
        else:
            purpose = f", to {goal.purpose}" * bool(goal.purpose and goal.action == "go")
            text = f"{'Pick up' if goal.action == 'pick' else 'Go to'} {located(match)}{purpose}."
        self._add(goal.action, text, match, pose, route)
        return match

    def _deliver(self, carried: Match) -> None:
        robot = self.robot
        route = self.at and robot.asker and route_to_point(robot.reader, self.at, robot.asker, robot.radius_m)
        pose = (route and route.goal) or (robot.asker and GoalPose(position=robot.asker, yaw_rad=0))
        self._add("deliver", f"Bring the {carried.label} to whoever asked.", carried, pose, route)

    def _add(self, action: Action, text: str, target: Match, pose: GoalPose | None, route: Route | None) -> None:
        robot, named = self.robot, Named(id=target.id, label=target.label)
        own_route = route and route_in_deployment_frame(route, robot.map_T_world)
        self.steps.append(Step(action=action, text=text, target=named, goal=robot.own(pose), route=own_route))
        self.at = pose.position if pose else self.at
