"""One run of one robot, and where its own coordinates lie in a map."""

from typing import Literal

from pydantic import BaseModel

from scenekb.scene.fields import Matrix


class Deployment(BaseModel):
    id: str
    number: int  # the order of joining, from 1
    map_T_world: Matrix
    placed_by: Literal["first", "same_frame", "given", "aligned"]
    residual_m: float | None = None  # of an alignment
    live: bool = False
    clock_ahead_s: int | None = None  # of the service's, if by so much that its frames are dated by their arrival
