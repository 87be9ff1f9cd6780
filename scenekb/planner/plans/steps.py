"""From confirmed objects to steps that a robot can take, and to the places where it might find the rest."""

from dataclasses import dataclass

import numpy as np

from scenekb.geometry.arrays import Pose
from scenekb.geometry.box import Point
from scenekb.geometry.poses import invert, transform
from scenekb.graphstore.reader import MapReader
from scenekb.perception.models import Models
from scenekb.planner.plans.frontiers import frontiers_of
from scenekb.planner.plans.plan import Goal, Judged, Plan, Step, Suggestion
from scenekb.planner.relevance import relevant_vicinities
from scenekb.queries.answers import GoalPose, Named
from scenekb.queries.matches import whereabouts
from scenekb.queries.routes import DEFAULT_RADIUS_M, Route, find_route, goal_poses, in_deployment_frame

_AS_GOOD = 0.05
_SUGGESTIONS = 3  # of each kind
_VERBS = {"go": "Go to", "pick": "Pick up", "place": "Put it away at"}


@dataclass(frozen=True)
class Robot:
    """Plans in the map frame, and gives poses in its own."""

    reader: MapReader
    radius_m: float
    start: Point | None  # in the map frame
    map_T_world: Pose

    @classmethod
    def of(cls, reader: MapReader, plan: Plan) -> "Robot":
        request = plan.request
        pose = np.array(reader.deployment(request.deployment).map_T_world) if request.deployment else np.eye(4)
        start = request.start and tuple(transform(pose, np.array(request.start)).tolist())
        return cls(reader, DEFAULT_RADIUS_M if request.robot_radius_m is None else request.robot_radius_m, start, pose)

    def facing(self, object_id: str) -> GoalPose | None:
        return self.own(goal_poses(self.reader, [object_id], self.radius_m).get(object_id))

    def own(self, goal: GoalPose | None) -> GoalPose | None:
        return goal and in_deployment_frame(goal, self.map_T_world)

    def own_point(self, point: Point) -> Point:
        return tuple(transform(invert(self.map_T_world), np.array(point)).round(3).tolist())

    def steps(self, goals: list[Goal], confirmed: list[list[Judged]]) -> list[Step]:
        """One for each goal that is met. Of equally good objects, the nearest that can be reached is taken."""
        steps: list[Step] = []
        at = self.start
        for goal, options in zip(goals, confirmed, strict=True):
            if not options or (goal.action == "place" and self._is_stranded(goal, goals)):
                continue
            equals = {match.id: match for match in options if match.score >= options[0].score - _AS_GOOD}
            if steps and steps[-1].action == goal.action == "place" and steps[-1].target.id in equals:
                continue
            route = find_route(self.reader, at, list(equals), self.radius_m) if at else None
            match = equals[route.target.id] if route and route.target else options[0]
            pose = route.goal if route else goal_poses(self.reader, [match.id], self.radius_m).get(match.id)
            at = pose.position if pose else at
            text = f"{_VERBS[goal.action]} the {match.label} ({match.id}) {whereabouts(match)}."
            target = Named(id=match.id, label=match.label)
            steps.append(
                Step(
                    action=goal.action,
                    text=text,
                    target=target,
                    goal=self.own(pose) or self.facing(match.id),
                    route=route and self._own_route(route),
                )
            )
        return steps

    def suggestions(self, models: Models, triggers: list[str], cues: dict[str, float]) -> list[Suggestion]:
        """Likely vicinities, then the edges of what has been explored."""
        vicinities = [
            Suggestion(
                kind="vicinity",
                id=each.id,
                text=f"Near the {each.cue}{f' in the {each.room}' * bool(each.room)} ({each.description})",
                position=self.own_point(each.position),
                goal=self.facing(each.center),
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

    @staticmethod
    def _is_stranded(goal: Goal, goals: list[Goal]) -> bool:
        """What was not found cannot be put down."""
        before = goals[: next(i for i, other in enumerate(goals) if other is goal)]
        picks = [other for other in before if other.action == "pick"]
        return bool(picks) and not picks[-1].met

    def _own_route(self, route: Route) -> Route:
        waypoints = [self.own_point(point) for point in route.waypoints]
        return route.model_copy(update={"goal": self.own(route.goal), "waypoints": waypoints})
