"""Turns a request away for its token or its size before any of its body is held in memory."""

import hmac

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenekb.api.failures import failure_response
from scenekb.errors import ScenekbError, TooLarge, Unauthorized

MAX_BODY_MB = 256


def _check_size(size: int) -> None:
    if size > MAX_BODY_MB * 2**20:
        raise TooLarge(f"A request may hold at most {MAX_BODY_MB} MB. Send it in parts.")


class Gate:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._expected = app, f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        try:
            if not hmac.compare_digest(headers.get("authorization", "").encode(), self._expected):
                raise Unauthorized("Send a valid token as 'Authorization: Bearer ...'; for the CLI, set SCENEKB_TOKEN.")
            _check_size(int(headers.get("content-length", 0)))
        except ScenekbError as error:
            return await failure_response(error)(scope, receive, send)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        return await self._app(scope, counted, send)
