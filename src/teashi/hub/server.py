"""One server across all its connections: started when needed, and again after it has crashed or hung."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from teashi.core.errors import ToolError, described
from teashi.core.jsonio import JsonObject
from teashi.core.loading import import_sdk
from teashi.core.results import ToolResult
from teashi.core.specs import HttpSpec, StdioSpec
from teashi.core.tool import Tool, ToolContext, Toolset
from teashi.hub.catalog import Catalog, CatalogFile, ToolEntry
from teashi.hub.failures import StaleConnectionError, with_stderr
from teashi.hub.identity import identity, register_secrets, revision
from teashi.hub.process import Process
from teashi.hub.routes import Route, routes
from teashi.hub.wire import WireLog

if TYPE_CHECKING:
    from teashi.hub.requests import Requests

T = TypeVar("T")

START_WAIT_SECONDS = 20.0
_RELIST_WAIT_SECONDS = 2.0


@cache
def _importing() -> Future[ModuleType]:
    """The SDK loads in a thread of its own, while servers boot and the model reads the question."""
    pool = ThreadPoolExecutor(1, "teashi-import")
    loading = pool.submit(import_sdk, "teashi.hub.requests")
    pool.shutdown(wait=False)
    return loading


async def sdk_loaded() -> None:
    await asyncio.shield(asyncio.wrap_future(_importing()))


class Server:
    def __init__(
        self,
        spec: StdioSpec | HttpSpec,
        state: Path,
        cache: Path,
        roots: Sequence[Path],
        wire: WireLog | None,
    ) -> None:
        register_secrets(spec)
        self.spec, self.name = spec, spec.name
        self._state, self._roots, self._wire = state, roots, wire
        self._identity = identity(spec)
        self.file = CatalogFile(cache / "catalogs" / f"{self._identity}.json", revision(spec, state, roots))
        self.toolset: Toolset | None = None
        self.declares_resources = False
        self.failure: ToolError | None = None
        self.connection: Requests | None = None
        self.process: Process | None = None
        self.starting: asyncio.Task[None] | None = None
        self.began_at = self.settled_at = 0.0
        self._tools: dict[str, tuple[ToolEntry, Tool]] = {}
        self._connections: set[Requests] = set()
        self._relisting: asyncio.Task[None] | None = None
        self._list_changed = False
        if self.file.valid and self.file.last:
            self._offer(self.file.last)

    @property
    def running(self) -> bool:
        return bool(self.connection and self.connection.usable)

    @property
    def lateness(self) -> str:
        message = f"The server '{self.name}' is not ready after {time.monotonic() - self.began_at:.0f} s."
        remedy = f"It joins when it is. To wait for it, run `teashi servers check {self.name}`."
        return with_stderr(message, self.process.stderr if self.process else "", remedy)

    def start(self) -> None:
        """In the background, unless it is running or starting."""
        if self.starting or self.running:
            return
        previous, self.connection, self.process = self.connection, None, None
        self.began_at = time.monotonic()
        if previous:
            previous.retire()
        elif isinstance(self.spec, StdioSpec):
            # Now, and not when the loop next has time. A failure is met again, and reported, in the task.
            with suppress(ToolError):
                self._spawn()
        self.starting = asyncio.create_task(self._start(previous), context=Context())
        self.starting.add_done_callback(self._settle)

    async def connected(self) -> "Requests":
        if (connection := self.connection) and not await connection.responds():
            connection.retire()
        if connection and connection.usable:
            return connection
        self.start()
        if self.starting and (await asyncio.wait([self.starting], timeout=START_WAIT_SECONDS))[1]:
            raise ToolError(self.lateness)
        if not (connection := self.connection):
            raise (self.failure or ToolError(f"The server '{self.name}' was stopped.")).with_traceback(None)
        if not await connection.responds():
            connection.retire()  # It froze as it started. `use` goes on to another.
        return connection

    async def use(self, request: Callable[["Requests"], Awaitable[T]]) -> T:
        """A request that a dead connection never delivered goes on a new one. No other is sent again."""
        for _ in range(2):
            with suppress(StaleConnectionError):
                return await request(await self.connected())
        return await request(await self.connected())

    async def relist(self) -> None:
        """Ask a running server for its tools again, which also shows that it is still there."""
        if self.running:
            self._adopt(await self.use(lambda live: live.catalog(self.file.last)))

    async def stop(self) -> None:
        tasks = [task for task in (self.starting, self._relisting) if task]
        for task in tasks:
            task.cancel()
        self.connection = None
        for connection in self._connections:
            connection.close()
            tasks.append(connection.owner)
        if tasks:
            await asyncio.wait(tasks)
        if self.process and not self.starting:
            await self.process.stop()

    def _spawn(self) -> None:
        assert isinstance(self.spec, StdioSpec)
        try:
            self.process = Process(self.spec, self._wire)
        except (ToolError, OSError) as error:
            raise ToolError(f"The server '{self.name}' did not start: {error}") from error

    async def _start(self, previous: "Requests | None") -> None:
        if previous and not previous.exchanges.active and not previous.owner.done():
            # The old process may hold a lock or a port that the new one needs.
            await asyncio.wait([previous.owner])
        first: ToolError | None = None
        for route in routes(self.spec, self.file.last):
            if isinstance(self.spec, StdioSpec) and (first or not self.process):
                self._spawn()
            try:
                return await self._connect(route)
            except ToolError as error:
                # On stdio the old handshake's failure says more than a probe's; over HTTP, the first guess's.
                is_clearer = route.transport == "stdio" and route.legacy
                if not getattr(error, "try_next_route", False):
                    raise
                first = error if is_clearer else first or error
        assert first
        raise first

    async def _connect(self, route: Route) -> None:
        await sdk_loaded()
        from teashi.hub.connection import Setup
        from teashi.hub.requests import Requests

        last = self.file.last
        setup = Setup(self.spec, self._state, self._roots, self._wire, self._on_tools_changed)
        connection = Requests(setup, route, self.process, bool(last and last.asks_blindly))
        self._connections.add(connection)
        connection.owner.add_done_callback(lambda task: self._connections.discard(connection))
        try:
            await connection.opened()
            self._list_changed = False
            self._adopt(await connection.catalog(last))
            await connection.let_roots_settle()
        except BaseException:
            connection.close()
            await asyncio.wait([connection.owner])
            raise
        self.connection = connection
        if self._list_changed:
            self._on_tools_changed()

    def _settle(self, task: asyncio.Task[None]) -> None:
        self.starting, self.settled_at = None, time.monotonic()
        if not self.connection and self.process:
            self.process.kill()
        if task.cancelled():
            return
        error = task.exception()
        if error is None or isinstance(error, ToolError):
            self.failure = error
        else:
            self.failure = ToolError(f"The server '{self.name}' did not start: {described(error)}")
        if error:
            # So that the next launch says so before the model is offered its tools.
            self.file.discard()

    def _on_tools_changed(self) -> None:
        self._list_changed = True
        if self.connection and not (self._relisting and not self._relisting.done()):
            self._relisting = asyncio.create_task(self._relist(), context=Context())

    async def _relist(self) -> None:
        while self._list_changed and self.connection:
            self._list_changed = False
            with suppress(ToolError):
                self._adopt(await self.connection.catalog(self.file.last))
            if self._list_changed:
                await asyncio.sleep(0.1)  # Some servers announce a change each time that they are listed.

    async def _relisted(self) -> None:
        if self._relisting and not self._relisting.done():
            await asyncio.wait([self._relisting], timeout=_RELIST_WAIT_SECONDS)

    def _adopt(self, catalog: Catalog) -> None:
        self.file.save(catalog)
        self._offer(catalog)

    def _offer(self, catalog: Catalog) -> None:
        """Tools and the toolset stay the same objects unless they have changed, so that the prompt does."""
        self.declares_resources = catalog.declares_resources
        known, self._tools = self._tools, {}
        for entry in catalog.listing.tools:
            if entry.name not in self.spec.disabled_tools:
                old = known.get(entry.name)
                self._tools[entry.name] = old if old and old[0] == entry else (entry, self._tool(entry))
        toolset = Toolset(
            self.name,
            tuple(tool for _, tool in self._tools.values()),
            catalog.instructions,
            has_resources=catalog.has_resources,
            has_prompts=catalog.has_prompts,
        )
        if not self.toolset or _contents(self.toolset) != _contents(toolset):
            self.toolset = toolset

    def _tool(self, entry: ToolEntry) -> Tool:
        return Tool(
            name=entry.name,
            description=entry.description,
            input_schema=entry.input_schema,
            output_schema=entry.output_schema,
            server=self.name,
            approval="ask",
            repeatable=entry.repeatable,
            identity=self._identity,
            call=partial(self._call, entry),
            refresh=partial(self._refresh, entry.name),
        )

    async def _refresh(self, name: str) -> Tool:
        await self.connected()
        await self._relisted()
        return self._listed(name)[1]

    def _listed(self, name: str) -> tuple[ToolEntry, Tool]:
        if name not in self._tools:
            raise ToolError(f"The server '{self.name}' no longer has the tool '{name}'. Use another tool.")
        return self._tools[name]

    async def _call(self, entry: ToolEntry, arguments: JsonObject, context: ToolContext[Any]) -> ToolResult:
        async def call(connection: "Requests") -> ToolResult:
            if self._listed(entry.name)[0] != entry:
                raise ToolError(
                    f"The tool '{entry.name}' changed after this call was approved. Call it again."
                )
            try:
                return await connection.call(entry.name, arguments, context)
            finally:
                last = self.file.last
                if connection.exchanges.asks_blindly and last and not last.asks_blindly:
                    self.file.save(replace(last, asks_blindly=True))

        result = await self.use(call)
        # A call that brings new tools should have them on offer in the next model request.
        await self._relisted()
        last = self.file.last
        if (
            last
            and last.declares_resources
            and any(part["type"] == "resource_link" for part in result.content)
        ):
            # A link need not be among the listed resources.
            self._adopt(replace(last, has_resources=True))
        return result


def _contents(toolset: Toolset) -> object:
    """Order aside, which some servers do not keep."""
    return set(toolset.tools), toolset.instructions, toolset.has_resources, toolset.has_prompts
