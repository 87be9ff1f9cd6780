"""What `find` and `ask` take and give back."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from scenekb.geometry.box import Point
from scenekb.scene.attributes import Value
from scenekb.scene.fields import Id, Text

Status = Literal["found", "not_found", "ambiguous"]


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text
    deployment: Id | None = Field(default=None, description="Give goal poses in this deployment's own frame")
    robot_radius_m: float | None = Field(default=None, ge=0, le=5, description="For goal poses")


class Question(Asking):
    reach_m: float | None = Field(default=None, gt=0, le=5, description="From the robot's centre, for goal poses")


class BoxJson(BaseModel):
    min: Point
    max: Point


class Named(BaseModel):
    id: str
    label: str


class GoalPose(BaseModel):
    """Where a robot can stand to face a thing."""

    position: Point
    yaw_rad: float


class Match(BaseModel):
    id: str
    label: str
    second_label: str | None = Field(default=None, description="What much of it is besides, as a cabinet's worktop")
    kind: Literal["object", "part", "room", "floor"] = "object"
    name: str | None = None
    attributes: dict[str, Value] = {}
    score: float
    confidence: float | None = Field(default=None, description="For an object: the chance that its label is right")
    box: BoxJson
    part_of: Named | None = Field(default=None, description="For a part: the object that it lies within, if any")
    on: Named | None = None
    inside: Named | None = None
    room: Named | None = None
    carried_by: str | None = None
    goal: GoalPose | None = None
    last_seen: str | None = None
    crop: str | None = Field(default=None, description="The path of a JPEG of its best view, relative to the service")
    task: str | None = Field(default=None, description="For a task object: the task that it serves")
    objects: list[str] | None = Field(default=None, description="For a task object: the objects that it overlaps")

    @property
    def is_thing(self) -> bool:
        return self.kind in ("object", "part")


class Gone(Named):
    box: BoxJson = Field(description="Where it was last seen")
    time: str | None = Field(description="When it was found to be gone")


class Answer(BaseModel):
    status: Status
    matches: list[Match] = []
    near: list[Match] = Field(default=[], description="Not matches: objects that the thing may be near or in")
    gone: list[Gone] = Field(
        default=[], description="Not matches: where such a thing was, before it was seen to be gone"
    )
    count: int | None = None
    count_at_most: int | None = Field(default=None, description="With what nearly fits, or only looks the part")
    yes: bool | None = Field(default=None, description="For a yes-or-no question; null if the map cannot tell")
    value_m: float | None = Field(default=None, description="For a size or a distance")
    area_m2: float | None = Field(default=None, description="For the size of a room or a floor")
    text: str
    revision: int
    query: dict[str, Any] | None = Field(default=None, description="The typed query that ran")
    unused: list[str] = Field(default=[], description="Parts of the question that did not count towards the answer")
