"""Sits between the SDK and any transport, where whole messages pass in order.

It feeds the wire log, keeps each result as it was on the wire, and ties what a server sends to its cause.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import Context
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.dispatcher import coerce_request_id
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from teashi.core import jsonio
from teashi.core.events import ServerLogged
from teashi.core.jsonio import JsonObject
from teashi.core.text import shown
from teashi.hub.exchanges import Exchange, Exchanges, current
from teashi.hub.wire import WireLog

Streams = tuple[Any, Any]
"""A transport's reading and writing stream. The SDK keeps their types private."""
Transport = AbstractAsyncContextManager[Streams]

_QUESTIONS = {"elicitation/create", "sampling/createMessage"}
_LOG_DOUBT_SECONDS = 30


def as_json(message: JSONRPCMessage) -> JsonObject:
    """Without pydantic's serializer, which would turn each `ExactFloat` into a float."""
    fields = {name: value for name, value in vars(message).items() if value is not None or name == "id"}
    if isinstance(message, JSONRPCError):
        fields["error"] = message.error.model_dump(exclude_none=True)
    return fields


class Tap(ObjectReceiveStream[SessionMessage | Exception], ObjectSendStream[SessionMessage]):
    def __init__(
        self,
        server: str,
        exchanges: Exchanges,
        wire: WireLog | None,
        on_tools_changed: Callable[[], None],
        on_end: Callable[[], None],
    ) -> None:
        self._server = server
        self._exchanges = exchanges
        self._wire = wire
        self._on_tools_changed = on_tools_changed
        self._on_end = on_end
        self.last_context: Context | None = None
        """The SDK runs the handler of the message just received in this context."""

    @asynccontextmanager
    async def around(self, transport: Transport) -> AsyncIterator[Streams]:
        async with transport as (self._incoming, self._outgoing):
            yield self, self

    async def aclose(self) -> None:
        """Each transport closes its own streams."""

    async def send(self, item: SessionMessage) -> None:
        message, exchange = item.message, current.get()
        if exchange and isinstance(message, JSONRPCRequest) and message.method == exchange.method:
            self._exchanges.unanswered[message.id] = exchange
            exchange.status = None
            if exchange.arguments is not None and message.params:
                message.params["arguments"] = exchange.arguments
        else:
            exchange = None
        if self._wire:
            self._wire.record("sent", as_json(message))
        await self._outgoing.send(item)
        if exchange:
            exchange.rounds += 1

    async def receive(self) -> SessionMessage | Exception:
        try:
            item: SessionMessage | Exception = await self._incoming.receive()
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            self._on_end()
            raise
        self.last_context = None
        if isinstance(item, Exception):
            return item
        message = item.message
        if self._wire:
            self._wire.record("received", as_json(message))
        match message:
            case JSONRPCResponse() | JSONRPCError() if message.id is not None:
                exchange = self._exchanges.unanswered.pop(coerce_request_id(message.id), None)
                if exchange and isinstance(message, JSONRPCResponse):
                    exchange.result = message.result
                    if message.result.get("resultType") != "input_required":
                        message.result = exchange.for_sdk(message.result)
            case JSONRPCRequest() if message.method in _QUESTIONS:
                if not (cause := self._stream_owner()):
                    self._exchanges.asks_blindly = True
                    cause = self._exchanges.only_possible_cause()
                self.last_context = cause.variables if cause else None
            case JSONRPCRequest(method="roots/list"):
                self._exchanges.asked_for_roots = True
            case JSONRPCNotification(method="notifications/message"):
                self._log(message.params or {})
            case JSONRPCNotification(
                method="notifications/tools/list_changed" | "notifications/resources/list_changed"
            ):
                self._on_tools_changed()
        return item

    def _stream_owner(self) -> Exchange | None:
        """Over Streamable HTTP, the request on whose response stream the last message came."""
        sender: Context | None = getattr(self._incoming, "last_context", None)
        return sender.get(current) if sender else None

    def _log(self, params: JsonObject) -> None:
        cause = self._stream_owner() or self._exchanges.only_possible_cause(_LOG_DOUBT_SECONDS)
        if cause and cause.context and cause.ended_at is None:
            text = shown(jsonio.as_text(params.get("data")))
            cause.context.emit(ServerLogged(self._server, shown(str(params.get("level", "info"))), text))
