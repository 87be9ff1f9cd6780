from typing import Annotated

from fastapi import APIRouter, Query, Response

from scenekb.api.dependencies import ReaderDep, ServiceDep
from scenekb.errors import InvalidInput
from scenekb.geometry.poses import invert, transform
from scenekb.graphstore import queue
from scenekb.graphstore.reader import MapReader
from scenekb.queries.grasping.answers import ObjectView, Shape, shape_of, view_of
from scenekb.queries.grasping.specimen import Specimen
from scenekb.queries.points import colored_points
from scenekb.queries.routes import present_map_T_world
from scenekb.scene.fields import Id

router = APIRouter(tags=["points"])

_KEYFRAMES_PER_PAGE = 20
_SPREAD = 400

_Thing = Annotated[Id, Query(description="An object, a part or a task object")]
_Frame = Annotated[Id | None, Query(description="Answer in this deployment's own frame; else in the map's")]


@router.get(
    "/maps/{map}/points", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}}
)
def points(
    reader: ReaderDep,
    id: Annotated[Id | None, Query(description="Only this object's, part's or task object's, all at once")] = None,
    deployment: _Frame = None,
    after: Annotated[int | None, Query(ge=0, description="The Last-Keyframe header of the page before")] = None,
    spread: Annotated[int | None, Query(ge=1, description=f"Use about so many keyframes in all: {_SPREAD}")] = None,
) -> Response:
    """Coloured points, each three little-endian doubles and three bytes of RGB: one thing's, or a page of the map's."""
    if id is not None:
        if (after, spread) != (None, None):
            raise InvalidInput("One thing's points come all at once. Leave out the parameters `after` and `spread`.")
        own = reader.of_one_revision(lambda held: _specimen(held, id, deployment).points())
        return Response(own.tobytes(), media_type="application/octet-stream")
    kept, after = reader.keyframe_ids(), after or 0
    page = [key for key in kept[:: max(1, len(kept) // (spread or _SPREAD))] if key > after][:_KEYFRAMES_PER_PAGE]
    found = colored_points([reader.keyframe(key) for key in page])
    found["position_m"] = transform(invert(present_map_T_world(reader, deployment)), found["position_m"])
    headers = {"Last-Keyframe": str(max(page, default=after))}
    return Response(found.tobytes(), headers=headers, media_type="application/octet-stream")


@router.get("/maps/{map}/shape")
def shape(
    reader: ReaderDep,
    id: _Thing,
    deployment: _Frame = None,
    views: Annotated[int, Query(ge=0, le=20, description="How many of its views to list, at most")] = 3,
) -> Shape:
    """The oriented box round a thing's points, and its best views."""
    return reader.of_one_revision(lambda held: shape_of(_specimen(held, id, deployment), views))


@router.get("/maps/{map}/view")
def view(
    service: ServiceDep,
    reader: ReaderDep,
    id: _Thing,
    keyframe: Annotated[int | None, Query(description="One of those that `shape` lists; else the best")] = None,
    deployment: _Frame = None,
) -> ObjectView:
    """One view of a thing: colour, depth and its mask, with each camera's intrinsics and pose."""

    def stored_frame(keyframe_id: int) -> bytes:
        with service.store.postgres.connection() as connection:
            return queue.stored_frame(connection, reader.row.id, keyframe_id).body

    return reader.of_one_revision(lambda held: view_of(_specimen(held, id, deployment), keyframe, stored_frame))


def _specimen(reader: MapReader, node_id: str, deployment: str | None) -> Specimen:
    return Specimen(reader, node_id, present_map_T_world(reader, deployment))
