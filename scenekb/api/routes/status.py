from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from scenekb.api.dependencies import ServiceDep
from scenekb.api.failures import Failure
from scenekb.errors import Unavailable

router = APIRouter(tags=["service"])


@router.get("/status")
async def status(service: ServiceDep) -> dict[str, Any]:
    """The version, the embedding model, and whether each database answers."""
    return await to_thread.run_sync(service.status, limiter=service.probes)


@router.get("/health")
async def health(service: ServiceDep) -> dict[str, bool]:
    """Answers while the process lives, and says which databases do. Needs no token."""
    return await to_thread.run_sync(service.store.health, limiter=service.probes)


@router.get("/ready", responses={503: {"model": Failure}})
async def ready(service: ServiceDep) -> dict[str, bool]:
    """503 unless both databases answer. Needs no token."""
    stores = await health(service)
    if down := [name for name, healthy in stores.items() if not healthy]:
        raise Unavailable(f"Not ready: {' and '.join(down)} cannot be reached.")
    return stores


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: ServiceDep) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
