"""A person marks an area or joins floors, or a robot says where it drove."""

from typing import Any, Literal, Self

import numpy as np
import shapely
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scenekb.errors import InvalidInput, TooLarge
from scenekb.ingest.command import Command
from scenekb.ingest.commands.edits import in_map_frame
from scenekb.ingest.commands.occupancy import OccupancyGrid
from scenekb.ingest.site import Site
from scenekb.ingest.space.areas import UNDER_FLOOR_M
from scenekb.ingest.space.floors import floor_at
from scenekb.ingest.space.layer import SpaceLayer
from scenekb.ingest.space.painting import MAX_SIDE_M, occupied_shape
from scenekb.scene.fields import Id, Label, Metres, PointM

_MAX_CORNERS = 200_000
_MAX_STEP_M = 1.0


class AreaAction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Literal["keep_out", "block", "clear"]
    outline_xy: list[tuple[Metres, Metres]] | None = Field(
        default=None, min_length=3, max_length=10_000, description="A polygon's corners, in the map frame"
    )
    floor_z: Metres = 0.0
    mask: OccupancyGrid | None = Field(
        default=None, description="Instead of an outline: its occupied cells, placed as its floor's last import was"
    )

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if (self.outline_xy is None) == (self.mask is None):
            raise ValueError("give either outline_xy or mask")
        return self


class EditArea(Command):
    edit: AreaAction

    def apply(self, site: Site) -> dict[str, Any]:
        edit = self.edit
        floor_z = edit.mask.floor_z if edit.mask else edit.floor_z
        floor = _floor_near(site, floor_z)
        if edit.mask:
            origin = edit.mask.origin_in_map(site.state.record("plan pose", floor, (0, 0, 0)))
            shape_m = occupied_shape(edit.mask.occupancy(), edit.mask.resolution_m, origin)
        elif not (shape_m := shapely.Polygon(np.round(edit.outline_xy or [], 4))).is_valid:
            raise InvalidInput("The outline crosses itself or has no area. Give its corners in order around it.")
        x0, y0, x1, y1 = shape_m.bounds
        if max(x1 - x0, y1 - y0) > MAX_SIDE_M or shapely.get_num_coordinates(shape_m) > _MAX_CORNERS:
            raise TooLarge(
                f"An area is at most {MAX_SIDE_M} m across, with {_MAX_CORNERS:,} corners. Give it in parts."
            )
        middle = shape_m.point_on_surface()
        summary = f"{edit.action.replace('_', ' ')} {shape_m.area:.1f} m2 at ({middle.x:.2f}, {middle.y:.2f})"
        return site.state.put_edit("area", summary, action=edit.action, z=floor_z, outline=shape_m.__geo_interface__)


class Passage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    by: Literal["lift", "stairs"]
    stops: list[PointM] = Field(
        min_length=2, max_length=200, description="On each floor, where a robot stands to enter or on leaving"
    )
    label: Label | None = None


class JoinFloors(Command):
    passage: Passage

    def apply(self, site: Site) -> dict[str, Any]:
        passage = self.passage
        if len({_floor_near(site, z) for *_, z in passage.stops}) < len(passage.stops):
            raise InvalidInput("Two of the stops are on one floor. Give one for each floor, with its height as z.")
        summary = f"join {len(passage.stops)} floors by {passage.label or passage.by}"
        return site.state.put_edit("passage", summary, **passage.model_dump())


class ReportDriven(Command):
    """Where a robot's base has been. That ground is free until something is seen on it again."""

    model_config = ConfigDict(extra="forbid")

    track: list[PointM] = Field(
        min_length=1, max_length=500, description=f"On the floor. Points over {_MAX_STEP_M:g} m apart are not joined"
    )
    radius_m: float = Field(ge=0.01, le=2, description="Of the largest circle that the robot's body fills")
    height_m: float = Field(ge=0.01, le=2, description="Of that body")
    deployment: Id | None = Field(default=None, description="Whose own frame the track is in; else the map's")

    def apply(self, site: Site) -> dict[str, Any]:
        track = in_map_frame(site, self.track, self.deployment).round(3)
        jumps = np.flatnonzero(np.linalg.norm(np.diff(track, axis=0), axis=1) > _MAX_STEP_M)
        for stretch in np.split(track, jumps + 1):
            site.layer(SpaceLayer).drive(stretch, self.radius_m, self.height_m)
        return {}


def _floor_near(site: Site, z: float) -> str:
    """Refuses to guess, since a keep-out on the wrong floor would protect nothing."""
    if not (heights := site.state.record("floors", "heights", {})):
        raise InvalidInput("The map has no floor yet. Ingest a recording, or import an occupancy map.")
    floor = floor_at(heights, z + UNDER_FLOOR_M)
    if len(heights) > 1 and abs(heights[floor] - z) > 1:
        listed = ", ".join(f"{height:.2f}" for height in sorted(heights.values()))
        raise InvalidInput(f"No floor is near the height {z:g} m. The floors are at {listed}.")
    return floor
