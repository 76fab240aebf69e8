"""The data server, opened as the agent opens it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from teashi.core.errors import ToolError
from teashi.core.events import Notice
from teashi.core.specs import BundledSpec, DataSpec
from teashi.core.tool import ToolContext, Toolset
from teashi.servers.data import open_server
from teashi.tables.catalog import open_catalog


@dataclass
class Opened:
    toolset: Toolset
    events: list

    @property
    def notices(self):
        return "\n".join(event.text for event in self.events if isinstance(event, Notice))

    def tool(self, name):
        return next(tool for tool in self.toolset.tools if tool.name == name)

    async def call(self, tool, /, **arguments):
        return (await self.tool(tool).call(arguments, ToolContext(state=None))).value

    async def rows(self, sql):
        return (await self.call("query", sql=sql))["rows"]

    async def value(self, sql):
        ((value,),) = [row.values() for row in await self.rows(sql)]
        return value

    async def refusal(self, sql):
        try:
            rows = await self.rows(sql)
        except ToolError as error:
            return str(error)
        raise AssertionError(f"{sql} gave {rows}")


@asynccontextmanager
async def opened(*sources, **options):
    """`options` go to each source that is not already a `DataSpec`."""
    events = []
    data = tuple(source if isinstance(source, DataSpec) else DataSpec(source, options) for source in sources)
    async with open_server(BundledSpec(name="data", kind="data", data=data), events.append) as toolset:
        yield Opened(toolset, events)


def saved(content, name="t.csv", encoding="utf-8"):
    """A file in the test's working folder."""
    path = Path(name).resolve()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


async def read(source, **options):
    """The rows of a source's first table, and what the user was told."""
    async with opened(source, **options) as data:
        return (await data.call(data.toolset.tools[1].name))["rows"], data.notices


async def tables_of_each(contents, suffixes=()):
    """For each file, the rows of each of its tables. One database for all is several times quicker."""
    files = enumerate(zip_longest(contents, suffixes, fillvalue="csv"))
    specs = [DataSpec(saved(content, f"t{n}x.{suffix}")) for n, (content, suffix) in files]
    async with open_catalog(specs, lambda event: None) as catalog:
        (source,) = catalog.sources
        return [
            [
                (await source.select(f"FROM {table.relation}", 10_000))["rows"]
                for table in source.tables
                if table.name.startswith(spec.source.stem)
            ]
            for spec in specs
        ]
