"""A query parameter that a route would ignore is refused, since the answer would not be to what was asked."""

from collections import Counter
from functools import cache
from typing import Any

from fastapi import FastAPI, Request

from scenekb.errors import InvalidInput


async def refuse_unknown_parameters(request: Request) -> None:
    if (
        not request.query_params
        or (known := _parameters(request.app, request.scope["route"].path, request.method)) is None
    ):
        return
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known:
            raise InvalidInput(f"This route has no parameter {name[:50]!r}. It takes: {', '.join(known) or 'none'}.")
        if count > 1 and not any(form.get("type") == "array" for form in known[name].get("anyOf", [known[name]])):
            raise InvalidInput(f"The parameter {name!r} is given {count} times. Give it once.")


@cache
def _parameters(app: FastAPI, path: str, method: str) -> dict[str, Any] | None:
    """None for what is no part of the API, as the viewer's files are."""
    operation = app.openapi()["paths"].get(path, {}).get(method.lower())
    return operation and {
        each["name"]: each["schema"] for each in operation.get("parameters", ()) if each["in"] == "query"
    }
