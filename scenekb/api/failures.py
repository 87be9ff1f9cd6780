"""Every failure leaves the API as {"code", "message"}."""

import errno

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from scenekb.errors import KINDS, InvalidInput, ScenekbError, Unavailable, validation_message

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}


class Failure(BaseModel):
    code: str = Field(json_schema_extra={"enum": list(KINDS)})
    message: str = Field(description="The cause, and what to do")


# Spelled out, since FastAPI would give a model the media type of each route's successful answers.
DESCRIBED = {
    "description": "A failure",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}},
}


def failure_response(error: ScenekbError) -> JSONResponse:
    message = str(error).encode(errors="replace").decode()
    return JSONResponse({"code": error.code, "message": message}, error.http_status, _HEADERS.get(error.http_status))


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(ScenekbError)
    async def expected(request: Request, error: ScenekbError) -> JSONResponse:
        likely_cause = isinstance(error, Unavailable) and request.app.state.service.full_disk()
        return failure_response(likely_cause or error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        problems = [problem | {"loc": problem["loc"][1:] or problem["loc"]} for problem in error.errors()]
        return failure_response(InvalidInput(validation_message(problems)))

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> JSONResponse:
        if isinstance(error.__cause__, ScenekbError):  # FastAPI wraps what is raised while it reads a body
            return failure_response(error.__cause__)
        code = "missing" if error.status_code == 404 else "invalid_input"
        return JSONResponse({"code": code, "message": error.detail}, error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def bug(_: Request, error: Exception) -> JSONResponse:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return failure_response(Unavailable("The disk of SCENEKB_HOME is full. Free some space, and try again."))
        return failure_response(ScenekbError("scenekb failed. The service's log has the traceback; please report it."))
