from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from scenekb.api.dependencies import ReaderDep
from scenekb.errors import InvalidInput
from scenekb.queries.browsing.cards import Card, card, lookup
from scenekb.queries.browsing.in_view import InView, in_view
from scenekb.queries.browsing.layout import Region
from scenekb.queries.browsing.listing import Listing, Order, listing
from scenekb.queries.browsing.overview import Overview, overview
from scenekb.queries.history.moments import moment_of
from scenekb.scene.fields import MAX_COORDINATE_M, Id, Metres

router = APIRouter(tags=["browsing"])

_TaskSet = Annotated[Id | None, Query(description="This task set's task objects, in place of the objects")]
_ANY_RADIUS_M = 4 * MAX_COORDINATE_M


class Ids(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ids: list[Id] = Field(max_length=2000)


@router.get("/maps/{map}/overview")
def map_overview(reader: ReaderDep) -> Overview:
    """Its size, extent and floors. Cheap to ask again while the map stands still."""
    return overview(reader)


@router.get("/maps/{map}/in-view")
def what_is_in_view(
    reader: ReaderDep,
    x: Metres = 0,
    y: Metres = 0,
    radius_m: Annotated[float, Query(ge=0, le=_ANY_RADIUS_M)] = _ANY_RADIUS_M,
    low_z: Metres = -MAX_COORDINATE_M,
    high_z: Metres = MAX_COORDINATE_M,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    tasks: _TaskSet = None,
    at: Annotated[Id | None, Query(description="The objects as they stood at this time, as for `past`")] = None,
    places: bool = False,
) -> InView:
    """What lies within a radius of a point, and between two heights."""
    if at and tasks:
        raise InvalidInput("Task objects have no past. Give either `at` or `tasks`.")
    at_ns = moment_of(reader, at).until_ns if at else None
    return in_view(reader, Region((x, y), radius_m, low_z, high_z), limit, tasks, at_ns, places)


@router.get("/maps/{map}/listing")
def list_things(
    reader: ReaderDep,
    words: Annotated[str, Query(max_length=200, description="Each must be part of the label, name or id")] = "",
    room: Id | None = None,
    order: Annotated[Order, Query(description="The least sure first: in all, or in each room")] = "doubt",
    tasks: _TaskSet = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Listing:
    """A page of the objects, each with its room."""
    return listing(reader, words, room, order, tasks, offset, limit)


@router.post("/maps/{map}/lookup")
def look_up_nodes(reader: ReaderDep, wanted: Ids) -> dict[str, dict[str, Any]]:
    """Nodes of any kind by id, as in an export, each with a `kind`, a `label` and a `box`. Unknown ids are left out."""
    return lookup(reader, wanted.ids)


@router.get("/maps/{map}/card")
def node_card(reader: ReaderDep, id: Annotated[Id, Query()]) -> Card:
    """One node, with its room and its relations."""
    return card(reader, id)
