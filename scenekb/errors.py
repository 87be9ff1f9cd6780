"""Failures that a user can act on. A message names the cause and the fix; anything else is a bug."""

from collections.abc import Mapping, Sequence
from typing import Any


class ScenekbError(Exception):
    code = "error"
    http_status = 500


class InvalidInput(ScenekbError):
    code = "invalid_input"
    http_status = 422


class Unauthorized(ScenekbError):
    code = "unauthorized"
    http_status = 401


class Forbidden(ScenekbError):
    code = "forbidden"
    http_status = 403


class Missing(ScenekbError):
    """A named map, object or other resource does not exist. A search with no match is an answer, not this."""

    code = "missing"
    http_status = 404


class Conflict(ScenekbError):
    code = "conflict"
    http_status = 409


class TooLarge(ScenekbError):
    code = "too_large"
    http_status = 413


class Busy(ScenekbError):
    """The same request will succeed later."""

    code = "busy"
    http_status = 429


class Unavailable(ScenekbError):
    """A database, a model or the service itself cannot be reached."""

    code = "unavailable"
    http_status = 503


KINDS = {ScenekbError.code: ScenekbError} | {kind.code: kind for kind in ScenekbError.__subclasses__()}


def other_embedder(of_map: str, running: str) -> Conflict:
    return Conflict(
        f"The map was embedded with {of_map}, but this service runs {running}. "
        "Set SCENEKB_EMBEDDER to the map's model and restart the service, or run `scenekb maps reembed`."
    )


def error_from(code: str, message: str) -> ScenekbError:
    """The error that was sent or stored as this code and message."""
    return KINDS.get(code, ScenekbError)(message)


def validation_message(problems: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's list of problems as one line."""
    shown = [f"{'.'.join(map(str, problem['loc']))[:100]}: {problem['msg']}" for problem in problems[:3]]
    return "; ".join(shown) + (f"; and {len(problems) - 3} more" if len(problems) > 3 else "")
