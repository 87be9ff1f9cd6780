"""A plan, as it is asked for, stored and shown. Poses are in the request's frame; boxes are in the map's."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from scenekb.geometry.box import Point
from scenekb.graphstore.tokens import Grant
from scenekb.planner.llm.prompts import Action, Verdict
from scenekb.queries.answers import GoalPose, Match, Named, Question
from scenekb.queries.routes import Route
from scenekb.scene.fields import PointM

MAX_WATCH_S = 7 * 24 * 3600
_MOST_EVENTS = 500

EventKind = Literal["decomposed", "triggered", "inspected", "confirmed", "rejected", "waiting", "note", "ended"]
Ending = Literal["found", "ambiguous", "partial", "not_found", "refused", "cancelled", "failed"]


class PlanRequest(Question):
    model_config = ConfigDict(extra="forbid")

    start: PointM | None = Field(default=None, description="Where the robot is, for the first route")
    asker: PointM | None = Field(default=None, description="Where to deliver; by default, `start`")
    largest_load_m: float = Field(default=1.0, gt=0, le=100, description="The longest side of what the robot can carry")
    watch_s: float = Field(default=0, ge=0, le=MAX_WATCH_S, description="How long to wait for what is not mapped yet")
    inspect: bool = Field(default=True, description="Whether doubtful objects get a slow second look")


class Goal(BaseModel):
    action: Action
    wanted: str
    triggers: list[str] = []
    count: int | None = Field(default=1, description="How many such things; null for each of them")
    way: str = Field(default="at", description="For `place`: on, in, next to and the like")
    purpose: str | None = Field(default=None, description="For `go`: what is to be done there")
    met: bool = False


class Judged(Match):
    reason: str
    goals: list[int] = Field(description="The positions in `goals` that it is for")


class Step(BaseModel):
    action: Action
    text: str
    target: Named = Field(description="For `deliver`, the thing that is handed over")
    goal: GoalPose | None = Field(description="Null if no free space near the target is known")
    route: Route | None = Field(description="From the step before, or from `start`")


class Suggestion(BaseModel):
    kind: Literal["named", "vicinity", "frontier"]
    id: str | None = None
    text: str
    position: Point
    goal: GoalPose | None


class Event(BaseModel):
    number: int
    kind: EventKind
    text: str


class Plan(BaseModel):
    id: str
    status: Literal["watching", Ending] = "watching"
    text: str = "Planning."
    request: PlanRequest
    by: str = Field(description="The token that made it")
    goals: list[Goal] = []
    matches: list[Judged] = Field(
        default=[], description="The confirmed objects; in an ambiguous plan, also the guesses"
    )
    unconfirmed: list[Judged] = Field(default=[], description="Candidates for the goals that are not met")
    steps: list[Step] = []
    look: list[Suggestion] = Field(default=[], description="Where to look for what is missing")
    unused: list[str] = Field(default=[], description="Parts of the task that were not understood")
    events: list[Event] = []
    revision: int = 0

    def tell(self, kind: EventKind, text: str) -> bool:
        """False if that is not news."""
        if any(event.text == text for event in self.events):
            return False
        event = Event(number=self.events[-1].number + 1 if self.events else 1, kind=kind, text=text)
        self.events = [*self.events, event][-_MOST_EVENTS:]
        return True

    def end(self, status: Ending, text: str) -> None:
        self.status, self.text = status, text
        self.tell("ended", text)


class StoredPlan(BaseModel):
    """With what it needs to go on after a restart."""

    plan: Plan
    grant: Grant
    revocable: bool  # the service's own token is not
    by_llm: bool = False
    verdicts: dict[str, Verdict] = {}  # the LLM's, by goal, object and label
    captions: dict[str, str] = {}
    searched: list[str] = []  # triggers that slow mode has looked for
