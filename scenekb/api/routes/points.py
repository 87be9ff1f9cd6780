from typing import Annotated

from fastapi import APIRouter, Query, Response

from scenekb.api.dependencies import ReaderDep
from scenekb.queries.points import colored_points

router = APIRouter(tags=["points"])

_KEYFRAMES_PER_PAGE = 20


@router.get(
    "/maps/{map}/points", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}}
)
def points(
    reader: ReaderDep,
    after: Annotated[int, Query(ge=0, description="The Last-Keyframe header of the page before")] = 0,
    spread: Annotated[int, Query(ge=1, description="Use about this many of the map's keyframes in all")] = 400,
) -> Response:
    """A page of coloured points, each three little-endian doubles in the map frame and three bytes of RGB."""
    kept = reader.keyframe_ids()
    page = [key for key in kept[:: max(1, len(kept) // spread)] if key > after][:_KEYFRAMES_PER_PAGE]
    content = colored_points([reader.keyframe(key) for key in page]).tobytes()
    headers = {"Last-Keyframe": str(max(page, default=after))}
    return Response(content, headers=headers, media_type="application/octet-stream")
