"""What `find` and `ask` take and give back."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from scenekb.geometry.box import Point
from scenekb.scene.fields import Id, Text


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text
    deployment: Id | None = Field(default=None, description="Give goal poses in this deployment's own frame")
    robot_radius_m: float | None = Field(default=None, ge=0, le=5, description="For goal poses")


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
    score: float
    box: BoxJson
    on: Named | None = None
    inside: Named | None = None
    room: Named | None = None
    goal: GoalPose | None = None
    last_seen: str | None = None
    crop: str | None = Field(default=None, description="The path of a JPEG of its best view, relative to the service")
    task: str | None = Field(default=None, description="For a task object: the task that it serves")
    objects: list[str] | None = Field(default=None, description="For a task object: the objects that it overlaps")


class Answer(BaseModel):
    status: Literal["found", "not_found", "ambiguous"]
    matches: list[Match] = []
    near: list[Match] = Field(
        default=[], description="Not matches: objects whose surroundings look like the description"
    )
    count: int | None = None
    text: str
    revision: int
    query: dict[str, Any] | None = Field(default=None, description="The typed query that ran")
    unused: list[str] = Field(default=[], description="Parts of the question that did not count towards the answer")
