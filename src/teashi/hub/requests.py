"""Each kind of request on a connection, from plain arguments to plain values."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import mcp_types as types
import msgspec

from teashi.core import jsonio
from teashi.core.errors import ToolError
from teashi.core.jsonio import JsonObject, listed
from teashi.core.results import ToolResult
from teashi.core.text import shown
from teashi.core.tool import ToolContext
from teashi.hub.catalog import Catalog, Listing
from teashi.hub.connection import Connection
from teashi.hub.exchanges import Exchange
from teashi.hub.identity import digest
from teashi.hub.listing import read_listing
from teashi.hub.values import (
    PromptMessage,
    Resource,
    ResourceTemplate,
    ServerPrompt,
    content_block,
    tool_result,
)

T = TypeVar("T")

MAX_PAGES = 1000
MAX_ENTRIES = 50_000
_MAX_PAGES_WITH_NOTHING_NEW = 10
_GLANCE_SECONDS = 2.0
_ROOTS_PAUSES = (0.02, 0.03, 0.05)
_LIST_SECONDS = 60
_READ_SECONDS = 300
_COMPLETE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def _empty(key: str, value: object = ()) -> Callable[[JsonObject], JsonObject]:
    return lambda result: {**_COMPLETE, key: value or []}


class Requests(Connection):
    _has_asked_for_logs = False

    async def call(self, name: str, arguments: JsonObject, context: ToolContext[Any]) -> ToolResult:
        async def progress(progress: float, total: float | None, message: str | None) -> None:
            context.progress(progress, total, shown(message or ""))

        exchange = Exchange("tools/call", _empty("content"), context, arguments)
        send = partial(self.client.call_tool, name, arguments, progress_callback=progress)
        return tool_result(await self.request(exchange, send))

    async def catalog(self, last: Catalog | None) -> Catalog:
        client, offers = self.client, self.client.server_capabilities
        listing = Listing()
        # A small server may declare nothing at all.
        if offers.tools or not (offers.resources or offers.prompts):
            listing = await self._listing(last.listing if last else listing)
        same = last if last and last.listing.digest == listing.digest else None
        ignores_log_level = bool(same and same.ignores_log_level) or not await self._ask_for_logs()
        # Once shown they stay on offer, so that the prompt does not change back and forth.
        known = bool(same and same.has_resources)
        return Catalog(
            listing=listing,
            instructions=client.instructions or "",
            declares_resources=offers.resources is not None,
            has_resources=offers.resources is not None and (known or await self._may_have_resources()),
            has_prompts=offers.prompts is not None,
            transport=self.route.transport,
            protocol_version=client.protocol_version,
            legacy=client.session.initialize_result is not None,
            asks_blindly=self.exchanges.asks_blindly,
            ignores_log_level=ignores_log_level,
        )

    async def let_roots_settle(self) -> None:
        """A server that asks for roots as it starts goes by its old folders until it has checked the new.

        Nothing says when that is. A ping after each pause makes the wait longer where the server is slow.
        """
        if not (self._setup.roots and self.exchanges.asked_for_roots):
            return
        ping = partial(self.client.session.send_request, types.PingRequest(), types.EmptyResult)
        for seconds in _ROOTS_PAUSES:
            await asyncio.sleep(seconds)
            if await self._glance(Exchange("ping", lambda result: {}), ping) is None:
                return

    async def _ask_for_logs(self) -> bool:
        """False if it was asked and gave no answer. From 2026-07-28 each request carries the level."""
        session = self.client.session
        if self._has_asked_for_logs or not (
            session.initialize_result and self.client.server_capabilities.logging
        ):
            return True
        self._has_asked_for_logs = True
        level = types.SetLevelRequest(params=types.SetLevelRequestParams(level="info"))
        send = partial(session.send_request, level, types.EmptyResult)
        return await self._glance(Exchange(level.method, lambda result: {}), send) is not None

    async def _glance(self, exchange: Exchange, send: Callable[[], Awaitable[object]]) -> JsonObject | None:
        """A request that the tools neither wait long for nor fail with. `None` if it came to nothing.

        A server may declare a feature that it lacks, and then exit or freeze on that feature's methods.
        """
        try:
            async with asyncio.timeout(_GLANCE_SECONDS):
                return await self.request(exchange, send)
        except TimeoutError:
            self.doubt()
            return None
        except ToolError as error:
            return {} if _is_unknown_method(error) else None

    async def _may_have_resources(self) -> bool:
        """From the first page of each list."""
        lists: list[tuple[str, str, Callable[[], Awaitable[object]]]] = [
            ("resources/list", "resources", self.client.list_resources),
            ("resources/templates/list", "resourceTemplates", self.client.list_resource_templates),
        ]
        for method, key, send in lists:
            page = await self._glance(Exchange(method, _empty(key)), send)
            if page is None or page.get(key) or page.get("nextCursor"):
                return True
        return False

    async def _listing(self, last: Listing) -> Listing:
        # The SDK learns which arguments go into headers, and drops the tools that declare them wrongly.
        refused: set[str] = set()

        def for_sdk(result: JsonObject) -> JsonObject:
            tools = [] if self.client.session.initialize_result else _with_headers(result.get("tools"))
            refused.update(tool["name"] for tool in tools)
            return {**_COMPLETE, "tools": tools}

        async def send(cursor: str | None) -> None:
            refused.difference_update(
                tool.name for tool in (await self.client.list_tools(cursor=cursor)).tools
            )

        entries, left_out = await self._pages("tools/list", "tools", send, for_sdk)
        entries = [
            entry for entry in entries if not (isinstance(entry, dict) and str(entry.get("name")) in refused)
        ]
        left_out += [f"{name}: its `x-mcp-header` is not valid" for name in sorted(refused)]
        stamp = digest(jsonio.encode([entries, left_out]))
        return (
            last if last.digest == stamp else await asyncio.to_thread(read_listing, stamp, entries, left_out)
        )

    async def resources(self) -> list[Resource]:
        return await self._values(Resource, "resources/list", "resources", self.client.list_resources)

    async def resource_templates(self) -> list[ResourceTemplate]:
        send = self.client.list_resource_templates
        return await self._values(ResourceTemplate, "resources/templates/list", "resourceTemplates", send)

    async def prompts(self) -> list[ServerPrompt]:
        return await self._values(ServerPrompt, "prompts/list", "prompts", self.client.list_prompts)

    async def read_resource(self, uri: str, context: ToolContext[Any] | None) -> ToolResult:
        exchange = Exchange("resources/read", _empty("contents"), context)
        result = await self._timed(exchange, partial(self.client.read_resource, uri))
        parts = listed(result.get("contents"))
        return ToolResult([content_block({"type": "resource", "resource": part}) for part in parts])

    async def get_prompt(
        self, name: str, arguments: Mapping[str, str], context: ToolContext[Any] | None
    ) -> list[PromptMessage]:
        exchange = Exchange("prompts/get", _empty("messages"), context)
        result = await self._timed(exchange, partial(self.client.get_prompt, name, dict(arguments)))
        return [
            PromptMessage(str(message.get("role", "user")), content_block(block))
            for message in listed(result.get("messages"))
            if isinstance(message, dict)
            for block in listed(message.get("content"))
        ]

    async def complete(
        self, target: ServerPrompt | ResourceTemplate, argument: str, typed: str, others: Mapping[str, str]
    ) -> list[str]:
        # The capability is newer than the method, but a server that lacks the method may exit on it.
        if self.client.server_capabilities.completions is None:
            return []
        reference = (
            types.PromptReference(name=target.name)
            if isinstance(target, ServerPrompt)
            else types.ResourceTemplateReference(uri=target.uri_template)
        )
        send = partial(
            self.client.complete, reference, {"name": argument, "value": typed}, dict(others) or None
        )
        exchange = Exchange("completion/complete", _empty("completion", {"values": []}))
        completion = (await self._timed(exchange, send)).get("completion")
        return (
            [str(value) for value in listed(completion.get("values"))] if isinstance(completion, dict) else []
        )

    async def _values(
        self, kind: type[T], method: str, key: str, send: Callable[..., Awaitable[object]]
    ) -> list[T]:
        entries, _ = await self._pages(method, key, send, _empty(key))
        values = []
        for entry in entries:
            with suppress(msgspec.ValidationError, AttributeError):
                given = {name: value for name, value in entry.items() if value is not None}
                values.append(msgspec.convert(given | {"server": self.name}, kind))
        return values

    async def _pages(
        self,
        method: str,
        key: str,
        send: Callable[..., Awaitable[object]],
        for_sdk: Callable[[JsonObject], JsonObject],
    ) -> tuple[list[Any], list[str]]:
        """Every distinct entry of a list, and a note if the list would not end."""
        entries: dict[bytes, Any] = {}
        cursors: set[str | None] = set()
        cursor, barren = None, 0
        while (
            cursor not in cursors
            and len(cursors) < MAX_PAGES
            and len(entries) < MAX_ENTRIES
            and barren < _MAX_PAGES_WITH_NOTHING_NEW
        ):
            cursors.add(cursor)
            try:
                page = await self._timed(Exchange(method, for_sdk), partial(send, cursor=cursor))
            except ToolError as error:
                # An empty cursor is a valid one, though some servers mean the end by it.
                if cursor == "" or _is_unknown_method(error):
                    return list(entries.values()), []
                raise
            before = len(entries)
            entries.update((jsonio.encode(entry), entry) for entry in listed(page.get(key)))
            barren = barren + 1 if len(entries) == before else 0
            if not isinstance(cursor := page.get("nextCursor"), str) or (cursor == "" and cursor in cursors):
                return list(entries.values()), []
        return list(entries.values()), [f"the list did not end, and was cut after {len(cursors)} pages"]

    async def _timed(self, exchange: Exchange, send: Callable[[], Awaitable[object]]) -> JsonObject:
        """A call's time limit is its caller's. Other requests get one here."""
        seconds = _READ_SECONDS if exchange.may_ask else _LIST_SECONDS
        try:
            async with asyncio.timeout(seconds):
                return await self.request(exchange, send)
        except TimeoutError:
            self.retire()
            message = f"The server '{self.name}' did not answer {exchange.method} in {seconds} s. Try again."
            raise ToolError(message) from None


def _is_unknown_method(error: Exception) -> bool:
    return getattr(error.__cause__, "code", None) == types.METHOD_NOT_FOUND


def _with_headers(tools: Any) -> list[JsonObject]:
    return [
        {"name": tool["name"], "inputSchema": {**tool["inputSchema"], "type": "object"}}
        for tool in listed(tools)
        if isinstance(tool, dict)
        and isinstance(tool.get("name"), str)
        and isinstance(tool.get("inputSchema"), dict)
        and b"x-mcp-header" in jsonio.encode(tool["inputSchema"])
    ]
