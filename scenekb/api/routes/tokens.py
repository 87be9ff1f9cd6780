from fastapi import APIRouter
from pydantic import Field

from scenekb.api.dependencies import ServiceDep
from scenekb.graphstore.tokens import Grant
from scenekb.scene.names import checked_name

router = APIRouter(tags=["access"])


class Issued(Grant):
    token: str = Field(description="Shown only this once")


@router.get("/tokens")
def list_tokens(service: ServiceDep) -> list[Grant]:
    return service.store.tokens.grants()


@router.post("/tokens")
def issue_token(service: ServiceDep, grant: Grant) -> Issued:
    checked_name(grant.name)
    return Issued(**grant.model_dump(), token=service.store.tokens.issue(grant))


@router.delete("/tokens/{name}", status_code=204)
def revoke_token(service: ServiceDep, name: str) -> None:
    """Also ends the token's requests that are under way."""
    service.store.tokens.revoke(checked_name(name))
