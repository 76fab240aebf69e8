"""Looking at servers with no model. The commands, `inspect` and `chat` all do it through this."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from rich.padding import Padding

from teashi.agent.agent import Agent
from teashi.agent.files import file_name
from teashi.agent.person import is_at_terminal
from teashi.agent.rendering.places import cell_text
from teashi.cli.display import Display
from teashi.cli.opening import open_agent
from teashi.cli.terminal import note, out, print_json, print_table, safe, say
from teashi.core.errors import ConfigError, ToolError
from teashi.core.jsonio import JsonObject, dumps, loads, plain
from teashi.core.results import ToolResult
from teashi.core.secrets import redact
from teashi.core.text import shortened
from teashi.core.tool import ToolContext
from teashi.functions.validating import SCHEMA_FOLLOWS
from teashi.hub import PromptMessage, ServerPrompt
from teashi.hub.wire import CallAnswers
from teashi.results.media import media_of
from teashi.tables.recognise import find_table

T = TypeVar("T")
_SEARCH_RESULTS = 20
_ROWS = 50


def examine(
    options: dict[str, Any], work: Callable[["Examiner"], Awaitable[T]], *, as_json: bool = False
) -> T:
    async def main() -> T:
        display = Display()
        async with open_agent(options, display) as agent:
            if not agent.settings.servers:
                for notice in agent.settings.notices:
                    note(notice, "yellow")
                raise ConfigError("There are no servers. Give --server, --data or --config.")
            return await work(Examiner(agent, display, as_json))

    return asyncio.run(main())


class Examiner:
    """Each method that returns a bool says whether all went well."""

    def __init__(self, agent: Agent, display: Display, as_json: bool = False) -> None:
        self.agent = agent
        self.display = display
        self._as_json = as_json

    async def tools(self, search: str | None = None) -> bool:
        catalog = await self._shown(self.agent.catalog(self.display, fresh=True))
        specs = catalog.ranking.best(search, _SEARCH_RESULTS) if search else catalog.specs.values()
        if self._as_json:
            tools = ((spec, catalog.tools[spec.name]) for spec in specs)
            print_json(
                [
                    {"name": spec.name, "server": tool.server, "tool": tool.name} | plain(spec)
                    for spec, tool in tools
                ]
            )
        elif not specs:
            note("No tool matches." if search else "No tools.")
        elif not out.is_terminal:
            print_table([], ((spec.name, _parameters(spec.input_schema), spec.description) for spec in specs))
        else:
            for spec in specs:
                out.print(
                    safe(spec.name, "bold").append_text(
                        safe(f"({_parameters(spec.input_schema)})", "not bold")
                    )
                )
                if spec.description:
                    out.print(Padding.indent(safe(shortened(spec.description, 240), "dim"), 2))
        return not (await self.agent.hub()).failures()

    async def call(self, name: str, arguments: JsonObject, wire: CallAnswers | None = None) -> bool:
        """`wire` has the result as it was sent. A bundled server has no wire."""
        try:
            result = await self._shown(self.agent.call(name, arguments, self.display))
        except ToolError as error:
            if not self._as_json:
                raise await self._for_a_person(error, name) from None
            result, wire = ToolResult.error(redact(str(error))), None
        if wire and wire.result is not None:
            print_json(wire.result)
        else:
            self._print(result)
        return not result.is_error

    async def resources(self, uri: str | None = None) -> bool:
        await self._shown(self.agent.catalog(self.display))
        hub = await self.agent.hub()
        if uri:
            self._print(await self._shown(hub.read_resource(uri, None, self._context())))
            return True
        items = await self._shown(hub.readable())
        self._list(
            items,
            ["uri", "server", "about"],
            [(item.address, item.server, shortened(item.description or item.name, 120)) for item in items],
        )
        return not hub.failures()

    async def prompts(self) -> bool:
        prompts = await self.known_prompts()
        self._list(
            prompts,
            ["prompt", "arguments", "about"],
            [
                (
                    f"{prompt.server}:{prompt.name}",
                    ", ".join(f"{item.name}{'' if item.required else '?'}" for item in prompt.arguments),
                    shortened(prompt.description, 120),
                )
                for prompt in prompts
            ],
        )
        return not (await self.agent.hub()).failures()

    async def known_prompts(self) -> list[ServerPrompt]:
        await self._shown(self.agent.catalog(self.display))
        return list(await self._shown((await self.agent.hub()).prompts()))

    async def fill_prompt(self, name: str, words: list[str]) -> list[PromptMessage]:
        prompt = find_prompt(await self.known_prompts(), name)
        arguments = prompt_arguments(prompt, words)
        if missing := [
            item.name for item in prompt.arguments if item.required and item.name not in arguments
        ]:
            raise ConfigError(
                f"The prompt {prompt.name} needs {' and '.join(f'{name}=VALUE' for name in missing)}."
            )
        hub = await self.agent.hub()
        return list(await self._shown(hub.get_prompt(prompt.server, prompt.name, arguments, self._context())))

    async def show_prompt(self, name: str, words: list[str]) -> bool:
        messages = await self.fill_prompt(name, words)
        if self._as_json:
            print_json({"messages": messages})
            return True
        for message in messages:
            note(f"{message.role}:")
            self._print(ToolResult([message.content]))
        return True

    def _context(self) -> ToolContext[None]:
        return ToolContext(
            state=None, emit=self.display, elicit=self.display.elicit if is_at_terminal() else None
        )

    async def _for_a_person(self, error: ToolError, name: str) -> ToolError:
        problem, has_schema, _ = str(error).partition(SCHEMA_FOLLOWS)
        if not has_schema:
            return error
        schema = (await self.agent.catalog()).find(name).input_schema
        return ToolError(f"{problem} It takes ({_parameters(schema)}). `teashi tools --json` has its schema.")

    async def _shown(self, work: Awaitable[T]) -> T:
        with self.display.showing():
            return await work

    def _list(self, items: object, columns: list[str], rows: list[tuple[str, str, str]]) -> None:
        if self._as_json:
            print_json(items)
        elif rows:
            print_table(columns, rows)
        else:
            note("The servers offer none.")

    def _print(self, result: ToolResult) -> None:
        if self._as_json:
            print_json(loads(dumps(result)) | {"isError": result.is_error})
            return
        table = find_table(result.value) if out.is_terminal and result.structured else None
        if table and table.count:
            print_table(
                table.columns,
                (
                    [cell_text(row.get(name)) for name in table.columns]
                    for row in islice(table.build(), _ROWS)
                ),
            )
            note(f"{min(table.count, _ROWS):,} of {table.count:,} rows. --json prints it all.")
        elif result.text or result.structured is not None:
            say(result.text or dumps(result.value))
        for link in (block for block in result.content if block["type"] == "resource_link"):
            say(str(link.get("uri")))
        if media := media_of(result):
            folder = Path(tempfile.mkdtemp(prefix="teashi-"))
            for number, item in enumerate(media, 1):
                path = folder / file_name(str(number), item)
                path.write_bytes(item.data)
                note(f"Saved {path}", "cyan")


def find_prompt(prompts: list[ServerPrompt], name: str) -> ServerPrompt:
    found = [prompt for prompt in prompts if name in (prompt.name, f"{prompt.server}:{prompt.name}")]
    if len(found) != 1:
        names = ", ".join(f"{prompt.server}:{prompt.name}" for prompt in found or prompts) or "none"
        raise ConfigError(
            f"{'Several prompts are' if found else 'No prompt is'} called {name!r}. There are: {names}."
        )
    return found[0]


def prompt_arguments(prompt: ServerPrompt, words: list[str]) -> dict[str, str]:
    """From `NAME=VALUE` words, and bare values in the order of the prompt's arguments."""
    names = [item.name for item in prompt.arguments]
    named = {
        name: value
        for name, is_pair, value in (word.partition("=") for word in words)
        if is_pair and name in names
    }
    bare = [word for word in words if word.partition("=")[0] not in named]
    free = [name for name in names if name not in named]
    if bare and not free:
        raise ConfigError(f"{prompt.name} takes {', '.join(names) or 'no arguments'}, and not {bare[0]!r}.")
    if len(bare) > len(free):
        bare[len(free) - 1 :] = [" ".join(bare[len(free) - 1 :])]
    return named | dict(zip(free, bare, strict=False))


def _parameters(schema: JsonObject) -> str:
    def written(name: str, field: object) -> str:
        kind = field.get("type") if isinstance(field, dict) else None
        optional = "" if name in schema.get("required", ()) else "?"
        return f"{name}{optional}: {kind}" if isinstance(kind, str) else f"{name}{optional}"

    return ", ".join(written(name, field) for name, field in schema.get("properties", {}).items())
