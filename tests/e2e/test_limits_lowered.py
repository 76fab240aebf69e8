"""Waits and queues of docs/limits.md, and its largest counts, lowered so that passing them is quick."""

import asyncio
import socket
import threading
from contextlib import aclosing
from pathlib import Path

import pytest

from teashi import Agent, ConfigError, ToolError
from teashi.agent import batch_rows
from teashi.agent.replay import plan as replay_plan
from teashi.core.specs import BundledSpec, HttpSpec
from teashi.core.tool import ToolContext
from teashi.hub import Hub, connection, http, requests
from teashi.models import service
from teashi.servers import open_bundled, python
from teashi.tables import apart, duck
from teashi.tables.databases import mysql, postgres
from teashi.tables.files import delimited
from teashi.tables.sql import query_rows
from teashi.testing import ScriptedModel, call
from tests.support.agents import scripted_run
from tests.support.data_server import opened, read, saved
from tests.support.mcp_servers import notices, raw, tool_names, until

limit = pytest.mark.limit


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def hub_of(spec):
    return aclosing(Hub([spec], state=Path("state"), cache=Path("cache")))


@limit("Memory for a query of files or results")
async def test_a_query_that_needs_too_much_memory(monkeypatch):
    monkeypatch.setattr(duck, "QUERY_BYTES", 50_000_000)
    with pytest.raises(ToolError, match=r"more than 0\.05 GB"):
        await query_rows({"t": [{"a": 1}]}, "SELECT length(repeat('x', a * 1500000000)) FROM t")
    async with opened(saved("a\n" + "".join(f"{n}\n" for n in range(1000)))) as data:
        assert "more than 0.05 GB" in await data.refusal("SELECT median(t.a + u.a) FROM t, t u, t v")
        assert "more than 0.05 GB" in await data.refusal("SELECT len(range(100000000))")


@limit("Queries at once, of the files or of one database")
async def test_a_fifth_query_waits(monkeypatch):
    running, go = [], threading.Event()

    def held(*arguments):
        running.append(go.is_set())
        go.wait(30)
        return {"rows": [{"a": 1}], "row_count": 1}

    monkeypatch.setattr(apart._Worker, "ask", held)
    async with opened(saved("a\n1\n")) as data:
        queries = asyncio.gather(*(data.value("SELECT a FROM t") for _ in range(5)))
        await until(lambda: len(running) >= 4)
        go.set()
        assert await queries == [1] * 5
    assert running == [False] * 4 + [True]


@limit("Its calls at once")
async def test_a_fifth_python_call_waits(monkeypatch):
    running, go = [], asyncio.Event()

    async def held(*_):
        running.append(go.is_set())
        await go.wait()

    monkeypatch.setattr(python, "run", held)
    async with open_bundled(
        BundledSpec(name="p", kind="python", options={"sandbox": "monty"}), print
    ) as server:
        calls = asyncio.gather(
            *(server.tools[0].call({"code": "1"}, ToolContext(state=None)) for _ in range(5))
        )
        await until(lambda: len(running) >= 4)
        go.set()
        await calls
    assert running == [False] * 4 + [True]


@limit("Rows ahead of a slow one")
async def test_a_slow_row_holds_the_batch_back():
    begun, go = [], asyncio.Event()

    async def note(row: int) -> None:
        begun.append(go.is_set())
        if row == 0:
            await go.wait()

    def turn(prompt):
        return "Done." if prompt.messages[1:] else call("note", row=int(prompt.messages[0].text))

    async with Agent(ScriptedModel([turn] * 130), tools=[note], store=":memory:") as agent:
        outcomes = agent.batch(map(str, range(65)), concurrency=2)
        first = asyncio.create_task(anext(outcomes))
        await until(lambda: sum(run.status == "completed" for run in agent.runs.store.runs()) >= 63)
        go.set()
        assert len([await first, *[outcome async for outcome in outcomes]]) == 65
    assert begun == [False] * 64 + [True]


@limit("Rows in a batch")
async def test_too_many_rows_run_nothing(monkeypatch):
    monkeypatch.setattr(batch_rows, "MAX_ROWS", 10_000)
    async with Agent(ScriptedModel([])) as agent:
        with pytest.raises(ConfigError, match="at most 10,000 rows"):
            await anext(agent.batch(iter(lambda: "Hi", None)))


@limit("Earlier results that a replay compares a typed value with")
async def test_a_replay_looks_back_only_so_far(monkeypatch):
    def echo(value: float) -> dict:
        return {"price": value or 141.43}

    turns = [call("echo", value=0), call("echo", value=7.25), call("echo", value=141.43), "Done."]
    run, _ = await scripted_run(turns, tools=[echo])
    for results, copied in [(2, ["r1"]), (1, [])]:
        monkeypatch.setattr(replay_plan, "LOOK_BACK", results)
        assert replay_plan.plan(run, [run])[-1].needs == copied


@limit("Connecting to a database")
async def test_a_database_that_never_answers(monkeypatch, silent_port):
    monkeypatch.setattr(postgres, "CONNECT_SECONDS", 2)  # libpq's least
    with pytest.raises(ConfigError, match="timeout"):
        await read(f"postgresql://me@127.0.0.1:{silent_port}/shop")


@limit("Connecting to a database")
async def test_a_mysql_server_that_never_greets(monkeypatch, silent_port):
    monkeypatch.setattr(mysql, "CONNECT_SECONDS", 0.05)
    monkeypatch.setattr("teashi.tables.answers.QUERY_SECONDS", 0)
    with pytest.raises(ConfigError, match="timed out"):
        await read(f"mysql://me@127.0.0.1:{silent_port}/shop")


@limit("A sheet or CSV that is searched for several tables")
async def test_a_second_header_among_too_many_cells(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_CELLS", 10)
    with pytest.raises(ConfigError, match="looks like the header"):
        await read(saved("item,qty\nA,1\nB,2\nC,3\n\nname,age\nAnn,30\nBob,40\n"))


@limit("Connecting")
async def test_a_model_that_never_shakes_hands(monkeypatch, silent_port):
    monkeypatch.setattr(service, "_CONNECT_SECONDS", 0.05)
    url = f"https://127.0.0.1:{silent_port}/v1"
    async with Agent("vllm:m", base_url=url, model_options={"retries": 0}) as agent:
        assert "Cannot reach" in (await agent.run("Hi")).error


@limit("Starting")
async def test_a_server_that_never_starts(monkeypatch):
    monkeypatch.setattr(connection, "_START_LIMIT_SECONDS", 0.1)
    async with hub_of(raw(gate="never")) as hub:
        await notices(hub)
        assert "did not" in hub.failures()["raw"]


@limit("Starting")
async def test_a_remote_server_that_never_shakes_hands(monkeypatch, silent_port):
    monkeypatch.setattr(http, "_CONNECT_SECONDS", 0.05)
    async with hub_of(HttpSpec(name="far", url=f"https://127.0.0.1:{silent_port}/mcp")) as hub:
        assert "no connection" in (await notices(hub))[0]


@limit("A page of a list; a resource or prompt")
async def test_a_page_of_prompts_that_never_comes(monkeypatch):
    offers = {"capabilities": {"prompts": {}}, "answers": {"server/discover": {}}}
    async with hub_of(raw(unknown="ignore", **offers)) as hub:
        await notices(hub)
        monkeypatch.setattr(requests, "_LIST_SECONDS", 0.1)
        with pytest.raises(ToolError, match=r"did not answer prompts/list in 0\.1 s"):
            await hub.prompts("raw")


@limit("A page of a list; a resource or prompt")
async def test_a_resource_that_never_comes(monkeypatch):
    monkeypatch.setattr(requests, "_READ_SECONDS", 0.1)
    offers = {"capabilities": {"resources": {}}, "answers": {"resources/list": {"resources": []}}}
    offers["answers"]["resources/templates/list"] = {"resourceTemplates": []}
    offers["answers"]["server/discover"] = {}
    async with hub_of(raw(unknown="ignore", **offers)) as hub:
        with pytest.raises(ToolError, match=r"did not answer resources/read in 0\.1 s"):
            await hub.read_resource("note://a", "raw")


@limit("A paged list")
@pytest.mark.parametrize(("entries", "kept"), [(requests.MAX_ENTRIES, 1000), (5, 5)])
async def test_a_list_of_tools_that_never_ends(monkeypatch, entries, kept):
    monkeypatch.setattr(requests, "MAX_ENTRIES", entries)
    async with hub_of(raw(paging="new tools")) as hub:
        assert "did not end" in (await notices(hub))[0]
        assert len(tool_names(hub)) == kept
