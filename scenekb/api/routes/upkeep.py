import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from scenekb.api.dependencies import MapName, ServiceDep
from scenekb.errors import Busy, Unavailable
from scenekb.ingest.command import Settle

router = APIRouter(tags=["upkeep"])

_ZIP = {"content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}


class Revision(BaseModel):
    revision: int


class Audit(Revision):
    difference_count: int
    differences: list[str] = Field(description="The first hundred")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")


@router.get("/maps/{map}/backup", response_class=StreamingResponse, responses={200: _ZIP})
def backup(service: ServiceDep, name: MapName) -> StreamingResponse:
    """The whole map as one file, taken while it is live."""
    file = tempfile.TemporaryFile(dir=service.settings.home)  # noqa: SIM115
    service.store.backup(name, file)
    return StreamingResponse(_chunks(file), media_type="application/zip", headers={"Content-Length": str(file.tell())})


@router.put("/maps/{map}/backup", openapi_extra={"requestBody": {"required": True, **_ZIP}})
async def restore(service: ServiceDep, name: MapName, request: Request) -> Revision:
    """Makes a new map from a backup."""
    with tempfile.TemporaryFile(dir=service.settings.home) as file:
        async for chunk in request.stream():
            file.write(chunk)
        is_older = await run_in_threadpool(service.store.restore, name, file)
    service.worker.wake(name)
    if is_older:  # its writer derives what that version lacked: now, or else with the next change
        with suppress(Unavailable, Busy):
            await service.change(name, Settle())
    return Revision(revision=(await run_in_threadpool(service.store.reader, name)).revision)


@router.post("/maps/{map}/rebuild")
def rebuild(service: ServiceDep, name: MapName) -> Revision:
    """Writes the map into Neo4j afresh, from PostgreSQL."""
    service.store.projector.project(name, rebuild=True)
    return Revision(revision=service.store.reader(name).revision)


@router.get("/maps/{map}/audit")
def audit(service: ServiceDep, name: MapName) -> Audit:
    """Compares every node and edge in Neo4j with PostgreSQL."""
    revision, differences = service.store.audit(name)
    return Audit(revision=revision, difference_count=len(differences), differences=differences[:100])
