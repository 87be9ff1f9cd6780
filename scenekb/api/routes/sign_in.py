from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field

from scenekb.api.dependencies import GrantDep, ServiceDep
from scenekb.errors import Forbidden, Unauthorized
from scenekb.graphstore.sign_ins import LIFE_S, SESSION_PREFIX
from scenekb.graphstore.tokens import Grant

router = APIRouter(tags=["access"])


class SignInCode(BaseModel):
    code: str = Field(description="Opens one session, with the rights of the token that asked for it")
    expires_in_s: int


class Session(BaseModel):
    token: str = Field(description="Sent like any token. It ends when the one behind it does")
    expires_in_s: int


async def _bearer(request: Request) -> str:
    return request.headers.get("authorization", "").partition(" ")[2]


Bearer = Annotated[str, Depends(_bearer)]


@router.post("/sign-in-codes")
def issue_sign_in_code(service: ServiceDep, token: Bearer) -> SignInCode:
    """A code for a link to the viewer: `/#code=CODE`."""
    if token.startswith(SESSION_PREFIX):
        raise Forbidden("A session cannot open another. Use a token, as `scenekb view` does.")
    return SignInCode(code=service.sign_ins.issue_code(token), expires_in_s=LIFE_S["code"])


@router.post("/session")
def open_session(service: ServiceDep, code: Bearer) -> Session:
    """Uses up a sign-in code, which is sent in place of a token."""
    if not (token := service.sign_ins.open_session(code)):
        raise Unauthorized("This sign-in link has been used, or is too old. `scenekb view` gives a new one.")
    return Session(token=token, expires_in_s=LIFE_S["session"])


@router.get("/session")
async def describe_session(grant: GrantDep) -> Grant:
    """The rights of the session or the token that asks."""
    return grant


@router.delete("/session", status_code=204)
def end_session(service: ServiceDep, token: Bearer) -> None:
    """Signs out. A token that is no session is left as it is."""
    service.sign_ins.end_session(token)
