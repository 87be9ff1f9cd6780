"""Free space and rooms that come from outside: an occupancy grid, another scene graph's places, or a person."""

import zlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from scenekb.errors import Conflict, InvalidInput
from scenekb.ingest.command import Command
from scenekb.ingest.site import Site
from scenekb.ingest.space.grid import Grid
from scenekb.ingest.space.layer import SpaceLayer
from scenekb.ingest.space.open_plan import Anchor
from scenekb.ingest.space.painting import floors_under, from_occupancy, from_spheres
from scenekb.ingest.space.plan_alignment import align_plan, moved
from scenekb.scene.fields import Id, Label, Metres, PointM

_MAX_SIDE = 32_000  # OpenCV warps no larger image
_MAX_CELLS = 8192 * 8192
_MAX_PLACES = 200_000


class OccupancyGrid(BaseModel):
    """The fields of a nav_msgs/OccupancyGrid."""

    model_config = ConfigDict(extra="forbid")

    width: int = Field(ge=1, le=_MAX_SIDE)
    height: int = Field(ge=1, le=_MAX_SIDE)
    resolution_m: float = Field(ge=0.001, le=2)
    origin: list[Metres] = Field(min_length=3, max_length=3, description="x, y and yaw of the first cell's corner")
    floor_z: Metres = 0.0
    data: Base64Bytes = Field(description="zlib of one int8 a cell, row by row: 0 free, 100 occupied, -1 unknown")

    def occupancy(self) -> NDArray[np.int8]:
        """Indexed [x, y]."""
        count = self.width * self.height
        if count > _MAX_CELLS:
            raise InvalidInput(f"The grid has {count:,} cells, over the limit of {_MAX_CELLS:,}. Send it in parts.")
        try:
            data = zlib.decompressobj().decompress(self.data, count + 1)
        except zlib.error as error:
            raise InvalidInput(f"`data` is not compressed with zlib: {error}.") from None
        if len(data) != count:
            raise InvalidInput(f"`data` must hold {self.width} x {self.height} bytes once expanded, one a cell.")
        return np.frombuffer(data, np.int8).reshape(self.height, -1).T

    def origin_in_map(self, plan_pose: Sequence[float]) -> list[float]:
        """`plan_pose` is x, y and yaw of the grid's own frame."""
        return [*moved(np.array(self.origin[:2]), np.array(plan_pose)).tolist(), self.origin[2] + plan_pose[2]]


class ImportOccupancy(OccupancyGrid, Command):
    same_frame: bool = Field(default=False, description="It is in the map frame, whatever cameras have seen there")

    def grid(self, plan_pose: Sequence[float] = (0, 0, 0)) -> Grid:
        return from_occupancy(self.occupancy(), self.resolution_m, self.origin_in_map(plan_pose))

    def apply(self, site: Site) -> dict[str, Any]:
        site.require_own_embedder()
        space, grid, plan_pose = site.layer(SpaceLayer), self.grid(), [0.0, 0.0, 0.0]
        if not self.same_frame and (seen := space.seen(self.floor_z)):
            if isinstance(found := align_plan(grid, seen), str):
                raise Conflict(
                    f"The plan cannot be aligned with what cameras have seen: {found}. Map more of the floor first, "
                    "or import it with --same-frame if it is in the map's frame."
                )
            grid = self.grid(plan_pose := found.tolist())
        floor = space.paint(grid, self.floor_z)
        site.state.put_record("plan pose", floor, plan_pose)
        return {"floor": floor, "plan_pose": plan_pose}


class GivenPlace(BaseModel):
    model_config = ConfigDict(extra="forbid")

    position: PointM
    clearance_m: float = Field(ge=0, le=100)
    room: Id | None = None


class ImportPlaces(Command):
    """Spheres of free space. They give the floors and the free space, which is divided into rooms as given."""

    model_config = ConfigDict(extra="forbid")

    places: list[GivenPlace] = Field(min_length=1, max_length=_MAX_PLACES)
    edges: list[tuple[NonNegativeInt, NonNegativeInt]] = Field([], max_length=10 * _MAX_PLACES)
    room_labels: dict[Id, Label] = Field({})

    @model_validator(mode="after")
    def _edges_join_places(self) -> Self:
        if any(max(edge) >= len(self.places) for edge in self.edges):
            raise ValueError(f"an edge is a pair of indices into the {len(self.places)} places, counted from 0")
        return self

    def apply(self, site: Site) -> dict[str, Any]:
        site.require_own_embedder()
        space = site.layer(SpaceLayer)
        positions = np.array([place.position for place in self.places])
        radii_m = np.array([place.clearance_m for place in self.places])
        floors = []
        heights = floors_under(positions[:, 2], radii_m)
        storeys = np.searchsorted(heights[1:], positions[:, 2], side="right")
        for storey in np.unique(storeys):
            floor_z, rows = heights[storey], np.flatnonzero(storeys == storey).tolist()
            numbers = {row: number for number, row in enumerate(rows)}
            links = [(numbers[a], numbers[b]) for a, b in self.edges if a in numbers and b in numbers]
            floors.append(space.paint(from_spheres(positions[rows], radii_m[rows], links, floor_z), floor_z))
            roomed = [(place.position[:2], place.room) for row in rows if (place := self.places[row]).room]
            space.anchor(floors[-1], [Anchor(*xy, room, self.room_labels.get(room)) for xy, room in roomed if room])
        return {"floor": floors[0]}
