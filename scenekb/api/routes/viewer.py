from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from scenekb.api.dependencies import ReaderDep
from scenekb.errors import Missing
from scenekb.queries.points import colored_points

router = APIRouter(tags=["viewer"])

_FOLDER = Path(__file__).parent.parent / "viewer"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
_KEYFRAMES_PER_PAGE = 20


@router.get("/", include_in_schema=False)
@router.get("/viewer/{name:path}", include_in_schema=False)
def viewer_file(name: str = "index.html") -> FileResponse:
    files = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*.*")}
    if name not in files:
        raise Missing("The viewer has no such file.")
    return FileResponse(files[name], headers=_HEADERS)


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
