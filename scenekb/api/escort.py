"""Stays with a request that was let in, and ends it when its caller leaves or loses the right to it."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from anyio import CancelScope
from anyio.lowlevel import checkpoint
from starlette.types import Message, Receive, Scope, Send

from scenekb.api.failures import failure_response
from scenekb.errors import ScenekbError, Unavailable

_CHECK_HOLDS_S = 0.01  # so that a quick request is checked once, and an answer's head and body count as one
_CHECK_EVERY_S = 1.0


class Escort:
    """`check` raises once the caller has no right to the request. It runs before any data passes, either way."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, check: Callable[[], Awaitable[object]] | None):
        self._scope, self._receive, self._send, self._check = scope, receive, send, check
        self._inbox: asyncio.Queue[Message] = asyncio.Queue(1)
        self._work = CancelScope()
        self._checked_at = time.monotonic()
        self._refusal: ScenekbError | None = None
        self._has_begun_answer = self._has_answered = False

    async def through(self, work: Callable[[], Awaitable[None]]) -> None:
        helpers = [asyncio.create_task(self._listen()), *([asyncio.create_task(self._patrol())] if self._check else [])]
        try:
            with self._work:
                await work()
        finally:
            for helper in helpers:
                helper.cancel()
        # A stream that has begun is cut off, which no client takes for its end.
        if self._refusal and not self._has_begun_answer:
            await failure_response(self._refusal)(self._scope, self._receive, self._send)

    async def receive(self) -> Message:
        message = await self._inbox.get()
        await self._confirm()
        return message

    async def send(self, message: Message) -> None:
        # An answer with no data may be that to deleting the token itself, or its map.
        self._has_answered |= message.get("status") == 204
        if not self._has_answered:
            await self._confirm()
        if self._refusal:
            return
        self._has_begun_answer = True
        self._has_answered |= message["type"] == "http.response.body" and not message.get("more_body")
        await self._send(message)

    async def _listen(self) -> None:
        while (message := await self._receive())["type"] != "http.disconnect":
            await self._inbox.put(message)
        if not self._has_answered:
            self._work.cancel()

    async def _patrol(self) -> None:
        while self._check and not self._has_answered:
            await asyncio.sleep(_CHECK_EVERY_S)
            try:
                await self._check()
            except Unavailable:
                continue  # nothing is sent unchecked, and the store may be back by then
            except ScenekbError as refusal:
                self._end(refusal)
                return

    async def _confirm(self) -> None:
        if self._check and time.monotonic() - self._checked_at > _CHECK_HOLDS_S:
            try:
                await self._check()
                self._checked_at = time.monotonic()
            except ScenekbError as refusal:
                self._end(refusal)
        if self._refusal:
            await checkpoint()

    def _end(self, refusal: ScenekbError) -> None:
        self._refusal = refusal
        self._work.cancel()
