"""Turns a request away for its token or its size before any of its body is held in memory."""

import hmac
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenekb.api.failures import failure_response
from scenekb.errors import ScenekbError, TooLarge, Unauthorized

MAX_BODY_MB = 256
MAX_BACKUP_MB = 256_000  # streamed to disk


def _check_size(size: int, path: str) -> None:
    limit_mb = MAX_BACKUP_MB if re.fullmatch(r"/maps/[^/]+/backup", path) else MAX_BODY_MB
    if size > limit_mb * 2**20:
        raise TooLarge(f"This request may hold at most {limit_mb} MB. Send it in parts.")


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
            _check_size(int(headers.get("content-length", 0)), scope["path"])
        except ScenekbError as error:
            return await failure_response(error)(scope, receive, send)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, scope["path"])
            return message

        return await self._app(scope, counted, send)
