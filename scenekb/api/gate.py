"""Turns a request away for its token, its rate or its size before any of its body is held in memory."""

import hmac
import time
from contextlib import suppress
from functools import partial

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenekb.api.access import Rule, require, rule_for
from scenekb.api.escort import Escort
from scenekb.api.failures import failure_response
from scenekb.api.service import Service
from scenekb.errors import Busy, InvalidInput, Missing, ScenekbError, TooLarge, Unauthorized
from scenekb.graphstore.sign_ins import SESSION_PREFIX
from scenekb.graphstore.tokens import Grant

_OWNER = Grant(name="(owner)", role="admin", maps=None)
_BURST_S = 5
_LOOKUPS_AT_ONCE = 4
_NO_TOKEN = "Send a valid token as 'Authorization: Bearer ...'; for the CLI, set SCENEKB_TOKEN."


def _check_size(size: int, rule: Rule) -> None:
    if size > rule.max_body_mb * 2**20:
        raise TooLarge(f"This request may hold at most {rule.max_body_mb} MB. Send it in parts.")


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._paid_until: dict[str, float] = {}
        self._lookups = CapacityLimiter(_LOOKUPS_AT_ONCE)  # apart from the routes' threads, which may all be taken

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        rule, map_name = rule_for(scope["method"], scope["path"])
        if not rule.role:
            return await self._app(scope, receive, send)
        admit = partial(self._admit, headers.get("authorization", ""), rule, map_name)
        try:
            grant = scope.setdefault("state", {})["grant"] = await admit(charge=True)
            if rule.role != "read" and scope["method"] in ("PUT", "POST") and (full := self._service.full_disk()):
                raise full
            _check_size(int(headers.get("content-length", 0)), rule)
        except ScenekbError as error:
            return await failure_response(error)(scope, receive, send)

        escort = Escort(scope, receive, send, None if grant is _OWNER else admit)

        async def counted() -> Message:
            nonlocal received
            message = await escort.receive()
            received += len(message.get("body", b""))
            _check_size(received, rule)
            return message

        return await escort.through(partial(self._app, scope, counted, escort.send))

    async def _admit(self, authorization: str, rule: Rule, map_name: str | None, charge: bool = False) -> Grant:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise Unauthorized(_NO_TOKEN)
        grant, side_of = _OWNER, None
        if not hmac.compare_digest(token.encode(), self._service.token.encode()):
            grant, side_of = await to_thread.run_sync(self._look_up, token, map_name, limiter=self._lookups)
        if charge:
            self._charge(grant)
        require(grant, rule, map_name, side_of)
        return grant

    def _look_up(self, token: str, map_name: str | None) -> tuple[Grant, str | None]:
        """Also the parent of the map, where that matters."""
        issuer = self._service.sign_ins if token.startswith(SESSION_PREFIX) else self._service.store.tokens
        if not (grant := issuer.grant_of(token)):
            raise Unauthorized(f"The token is unknown, was revoked, or ended with its map. {_NO_TOKEN}")
        if map_name is not None and not grant.covers(map_name, None):
            with suppress(Missing, InvalidInput):
                return grant, self._service.store.reader(map_name).row.side_of
        return grant, None

    def _charge(self, grant: Grant) -> None:
        now, rate = time.monotonic(), self._service.settings.requests_per_second
        paid_until = max(now, self._paid_until.get(grant.name, now)) + 1 / rate
        if paid_until > now + _BURST_S:
            raise Busy(f"One token may make {rate} requests a second. Slow down, or give each robot its own token.")
        self._paid_until[grant.name] = paid_until
