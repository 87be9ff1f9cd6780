"""Turns a request away for its token, its rate or its size before any of its body is held in memory."""

import hmac
import time

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenekb.api.access import Rule, require, rule_for
from scenekb.api.failures import failure_response
from scenekb.api.service import Service
from scenekb.errors import Busy, ScenekbError, TooLarge, Unauthorized
from scenekb.graphstore.tokens import Grant

_OWNER = Grant(name="(owner)", role="admin", maps=None)
_BURST_S = 5


def _check_size(size: int, rule: Rule) -> None:
    if size > rule.max_body_mb * 2**20:
        raise TooLarge(f"This request may hold at most {rule.max_body_mb} MB. Send it in parts.")


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._paid_until: dict[str, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        rule, map_name = rule_for(scope["method"], scope["path"])
        try:
            if rule.role:
                grant = scope.setdefault("state", {})["grant"] = await self._grant(headers.get("authorization", ""))
                self._charge(grant)
                require(grant, rule, map_name)
            if rule.role != "read" and scope["method"] in ("PUT", "POST") and (full := self._service.full_disk()):
                raise full
            _check_size(int(headers.get("content-length", 0)), rule)
        except ScenekbError as error:
            return await failure_response(error)(scope, receive, send)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, rule)
            return message

        return await self._app(scope, counted, send)

    async def _grant(self, authorization: str) -> Grant:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer" and token:
            if hmac.compare_digest(token.encode(), self._service.token.encode()):
                return _OWNER
            if grant := await run_in_threadpool(self._service.store.tokens.grant_of, token):
                return grant
        raise Unauthorized("Send a valid token as 'Authorization: Bearer ...'; for the CLI, set SCENEKB_TOKEN.")

    def _charge(self, grant: Grant) -> None:
        now, rate = time.monotonic(), self._service.settings.requests_per_second
        paid_until = max(now, self._paid_until.get(grant.name, now)) + 1 / rate
        if paid_until > now + _BURST_S:
            raise Busy(f"One token may make {rate} requests a second. Slow down, or give each robot its own token.")
        self._paid_until[grant.name] = paid_until
