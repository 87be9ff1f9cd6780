from typing import Annotated

from fastapi import APIRouter, Query

from scenekb.api.dependencies import GrantDep, ReaderDep, ServiceDep
from scenekb.errors import Missing
from scenekb.ingest.commands.inspection import Provenance
from scenekb.planner.inspection.inspector import Inspect, Inspection
from scenekb.scene.fields import Id

router = APIRouter(tags=["planner"])


@router.post("/maps/{map}/inspect")
def inspect(service: ServiceDep, reader: ReaderDep, grant: GrantDep, request: Inspect) -> Inspection:
    """Slow mode. It takes seconds to minutes, and the same request again is answered at once."""
    return service.planner.inspector.inspect(reader, request, grant.name)


@router.get("/maps/{map}/provenance")
def provenance(reader: ReaderDep, id: Annotated[Id, Query()]) -> Provenance:
    """How slow mode came to add or relabel an object."""
    if record := reader.record("provenance", id):
        return Provenance(**record)
    raise Missing(f"Slow mode has not added or relabelled an object {id!r} in map {reader.name!r}.")
