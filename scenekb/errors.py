"""Failures that a user can act on. A message names the cause and the fix; anything else is a bug."""


class ScenekbError(Exception):
    code = "error"
    http_status = 500


class InvalidInput(ScenekbError):
    code = "invalid_input"
    http_status = 422


class Unauthorized(ScenekbError):
    code = "unauthorized"
    http_status = 401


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
