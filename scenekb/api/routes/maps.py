from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from scenekb.api.dependencies import GrantDep, MapName, ReaderDep, ServiceDep
from scenekb.api.standing import arrears_note
from scenekb.graphstore.reader import MapReader
from scenekb.graphstore.store import Store
from scenekb.ingest.commands.objects import ImportObjects
from scenekb.queries.export import Export, as_document, as_lines, export_parts
from scenekb.scene.deployment import Deployment
from scenekb.scene.fields import Id

router = APIRouter(tags=["maps"])

_LINES = "application/jsonl"


class SetAsideFrame(BaseModel):
    deployment: str
    key: str
    reason: str


class MapSummary(BaseModel):
    name: str
    side_of: str | None = Field(description="The map that this one holds a deployment apart from")
    side_maps: list[str]
    model: str
    revision: int
    nodes: dict[str, int]
    deployments: list[Deployment]
    backlog: int
    set_aside: list[SetAsideFrame]
    out_of_date: str | None = Field(description="Which derived layers stand still, and why")


class Imported(BaseModel):
    objects: int
    revision: int


def _summary(store: Store, reader: MapReader) -> MapSummary:
    return MapSummary(
        name=reader.name,
        side_of=reader.row.side_of,
        side_maps=[side.name for side in store.side_maps(reader.row)],
        model=reader.model,
        revision=reader.revision,
        nodes=reader.cached("counts", reader.counts),
        deployments=reader.deployments(),
        backlog=reader.backlog(),
        set_aside=[SetAsideFrame(deployment=d, key=key, reason=reason) for d, key, reason in reader.set_aside()],
        out_of_date=arrears_note(reader),
    )


@router.get("/maps")
def list_maps(
    service: ServiceDep,
    grant: GrantDep,
    after: Annotated[Id | None, Query(description="The last name of the page before")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[MapSummary]:
    """The maps that the token is for, by name."""
    wanted = [row for row in service.store.maps() if grant.covers(row.name, row.side_of) and row.name > (after or "")]
    page = sorted(wanted, key=lambda row: row.name)[:limit]
    return [_summary(service.store, service.store.reader_of(row)) for row in page]


@router.get("/maps/{map}")
def describe_map(service: ServiceDep, reader: ReaderDep) -> MapSummary:
    return _summary(service.store, reader)


@router.delete("/maps/{map}", status_code=204)
def delete_map(service: ServiceDep, name: MapName) -> None:
    """Removes the map and its side maps from both stores, images included. Tokens for them end."""
    service.store.delete_map(name)
    service.worker.wake(name)


@router.post("/maps/{map}/objects")
async def import_objects(service: ServiceDep, name: MapName, objects: ImportObjects) -> Imported:
    """Adds objects as given, in the map frame, creating the map if it is new."""
    return Imported(**await service.change(name, objects, create=True))


@router.get("/maps/{map}/export", response_model=Export, responses={200: {"content": {_LINES: {}}}})
def export_map(
    reader: ReaderDep,
    lines: Annotated[bool, Query(description="One JSON object a line; joining their lists gives the export")] = False,
) -> Response:
    """One revision of the graph, streamed."""
    chunks = (as_lines if lines else as_document)(export_parts(reader))
    first = next(chunks)  # a failure to begin gets its own status
    return StreamingResponse(chain([first], chunks), media_type=_LINES if lines else "application/json")


@router.get("/maps/{map}/crop", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def crop(reader: ReaderDep, id: Annotated[Id, Query()]) -> Response:
    """An object's best view."""
    return Response(reader.crop(id), media_type="image/jpeg")
