from typing import Any

from fastapi import APIRouter

from scenekb.api.dependencies import ServiceDep

router = APIRouter(tags=["service"])


@router.get("/status")
def status(service: ServiceDep) -> dict[str, Any]:
    """The version, the embedding model, and whether each database answers."""
    return service.status()
