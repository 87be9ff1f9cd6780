from functools import cache
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from scenekb.errors import Missing

router = APIRouter(tags=["viewer"])

_FOLDER = Path(__file__).parent.parent / "viewer"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


@cache
def _files() -> dict[str, Path]:
    return {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*.*")}


@router.get("/", include_in_schema=False)
@router.get("/viewer/{name:path}", include_in_schema=False)
def viewer_file(name: str = "index.html") -> FileResponse:
    if name not in (files := _files()):
        raise Missing("The viewer has no such file.")
    return FileResponse(files[name], headers=_HEADERS)
