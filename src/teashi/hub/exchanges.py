"""Which call a server's question or log line belongs to. It must never reach another run.

From 2026-07-28 a question arrives inside its call's result, and over Streamable HTTP on its call's stream.
Before that, on stdio and SSE, nothing links the two. Such a question goes to a call only if all that the
server may still be working on belongs to one run; once a server has asked one, runs take turns on it.
"""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from typing import Any

from teashi.core.jsonio import JsonObject
from teashi.core.tool import ToolContext

_ASKING_METHODS = {"tools/call", "resources/read", "prompts/get"}


@dataclass(eq=False, slots=True)
class Exchange:
    """One request of teashi's, over all its rounds."""

    method: str
    for_sdk: Callable[[JsonObject], JsonObject]
    """The part of a result that the SDK gets to see. It refuses a whole result for one malformed entry."""
    context: ToolContext[Any] | None = None
    arguments: JsonObject | None = None
    """A call's arguments with their numbers as written, which the SDK would round."""
    variables: Context | None = None
    """The caller's context variables, for the tasks that answer the server's questions."""
    rounds: int = 0
    """How many times it has been handed to the transport."""
    status: int | None = None
    """The HTTP status of the last round."""
    result: JsonObject = field(default_factory=dict)
    ended_at: float | None = None
    questions: list[asyncio.Future[Any]] = field(default_factory=list)

    @property
    def run(self) -> str | None:
        return self.context.run if self.context else None

    @property
    def may_ask(self) -> bool:
        return self.method in _ASKING_METHODS


current: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


class Exchanges:
    def __init__(self, asks_blindly: bool) -> None:
        self.asks_blindly = asks_blindly
        """The server has asked a question that named no call."""
        self.asked_for_roots = False
        self.active: set[Exchange] = set()
        self.unanswered: dict[int | str, Exchange] = {}
        """By request id. A cancelled request stays, because the server may have ignored the cancellation."""
        self._one_ended = asyncio.Event()

    async def take_turn(self, exchange: Exchange) -> bool:
        """Wait for other runs' calls where that is needed. False if one was abandoned and may never end."""
        if not (self.asks_blindly and exchange.may_ask):
            return True
        while any(other.may_ask and other.run != exchange.run for other in self.active):
            await self._one_ended.wait()
        return not any(other.may_ask and other.run != exchange.run for other in self.unanswered.values())

    def end(self, exchange: Exchange) -> None:
        exchange.ended_at = time.monotonic()
        for question in exchange.questions:
            question.cancel()
        self.active.discard(exchange)
        self._one_ended.set()
        self._one_ended.clear()

    def only_possible_cause(self, forget_after: float = float("inf")) -> Exchange | None:
        """A call in progress, unless another run's call, even an abandoned one, could be the cause."""
        now = time.monotonic()
        possible = [
            exchange
            for exchange in self.unanswered.values()
            if exchange.may_ask and now - (exchange.ended_at or now) < forget_after
        ]
        if len({exchange.run for exchange in possible}) != 1:
            return None
        waiting = (exchange for exchange in possible if exchange.ended_at is None)
        return min(waiting, key=lambda exchange: len(exchange.questions), default=None)
