from typing import Annotated

from fastapi import APIRouter, Query, Response

from scenekb.api.dependencies import ReaderDep, ServiceDep
from scenekb.graphstore.record_versions import record_versions
from scenekb.queries.change_pictures import Side, change_picture
from scenekb.queries.surfaces import RECORD, SurfaceBlocks, discs_in, surface_blocks
from scenekb.scene.fields import Id

router = APIRouter(tags=["browsing"])

_Index = Annotated[int, Query(ge=-(10**7), le=10**7, description="Of the block")]


@router.get("/maps/{map}/surfaces")
def list_surface_blocks(service: ServiceDep, reader: ReaderDep) -> SurfaceBlocks:
    """The cubes of the map that hold fused surfaces."""
    return reader.cached(
        "surface blocks", lambda: surface_blocks(reader, record_versions(service.store.postgres, reader.row, RECORD))
    )


@router.get(
    "/maps/{map}/surface", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}}
)
def surface_block(
    reader: ReaderDep,
    i: _Index,
    j: _Index,
    k: _Index,
    spacing_m: Annotated[float, Query(ge=0, le=1, description="Thins the discs to about one in this")] = 0,
) -> Response:
    """One block's discs, 12 bytes each: three little-endian uint16 of millimetres from its corner, a normal of
    three int8, and RGB."""
    return Response(discs_in(reader, (i, j, k), spacing_m).tobytes(), media_type="application/octet-stream")


@router.get("/maps/{map}/change-picture", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def picture_of_change(
    reader: ReaderDep,
    id: Annotated[Id, Query()],
    time: Annotated[Id, Query(description="Of the change, exactly as `changes` and `timeline` give it")],
    side: Side,
) -> Response:
    """Where an object was added, moved or removed, as a camera saw it before or after."""
    return Response(change_picture(reader, id, time, side), media_type="image/jpeg")
