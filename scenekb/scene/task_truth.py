"""Ground truth in Clio's form: for each task, the boxes of the things that it is about."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, field_validator

from scenekb.scene.fields import Metres, PointM

MAX_TRUE_BOXES = 5000

Side = Annotated[Metres, Field(gt=0)]


class TrueBox(BaseModel):
    center: PointM
    extents: tuple[Side, Side, Side] = Field(description="Full side lengths")
    rotation: tuple[Metres, Metres, Metres, Metres] = Field((1, 0, 0, 0), description="A quaternion: w, x, y, z")

    @field_validator("rotation", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [given.get(part) for part in "wxyz"] if isinstance(given, dict) else given

    @field_validator("rotation")
    @classmethod
    def _unit(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs(sum(part**2 for part in quaternion) - 1) > 0.1:
            raise ValueError("must be a unit quaternion")
        return quaternion


def _bounded(given: Any) -> Any:
    """Before validation, since YAML's aliases can repeat a long list for free."""
    if not isinstance(given, dict):
        return given
    if sum(len(boxes) for boxes in given.values() if isinstance(boxes, list)) > MAX_TRUE_BOXES:
        raise ValueError(f"has more than {MAX_TRUE_BOXES} boxes")
    return {task: boxes or [] for task, boxes in given.items()}


Truth = Annotated[dict[str, list[TrueBox]], BeforeValidator(_bounded)]
