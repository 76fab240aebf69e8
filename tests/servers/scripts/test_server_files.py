import json
import sys
import venv
from pathlib import Path

import mcp_types as types
import pytest

from teashi.servers.scripts import interpreter_for
from teashi.servers.scripts.source import Source
from tests.support.mcp_servers_real import python_with
from tests.support.serving import (
    FASTMCP,
    FASTMCP_IMPORT,
    MCPSERVER_IMPORT,
    SDK_IMPORT,
    client_for,
    failure_of,
    launched,
    shop,
    text_of,
    write,
)

SET_UP = '\nif __name__ == "__main__":\n    state["ready"] = True\n'
RUN_ON_HTTP = SET_UP + '    mcp.run(transport="sse")\n'
RUN_ASYNC = SET_UP + "    import asyncio\n    asyncio.run(mcp.run_sse_async())\n"
RUN_UVICORN = (
    SET_UP + "    mcp.settings.port = 1\n    import uvicorn\n    uvicorn.run(mcp.sse_app(), port=1)\n"
)
FUNCTIONS = '''
"""Sums."""
from os.path import join
from typing import Annotated
from teashi import ToolContext

def add(a: Annotated[int, "最初の数"], b: int, context: ToolContext) -> int:
    print("adding")
    return a + b

def helper(x): ...
def _private(x: int): ...
def main() -> None: ...

if __name__ == "__main__":
    raise SystemExit("a demonstration")
'''


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


async def check_shop(client, *, set_up, shows_errors=True):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["add"].description == "二つの数を足す"
    assert tools["add"].input_schema["properties"]["a"]["description"] == "最初の数"
    assert await text_of(client, "add", a=88, b=102) == "190"
    assert json.loads(await text_of(client, "search")) == {"ランク": None, "ready": set_up, "key": "銀座"}
    assert ("そのランクはありません" in await text_of(client, "search", tier="tin")) == shows_errors
    assert (await client.read_resource("shop://tea")).contents[0].text == "tea: 120円"


@pytest.fixture(autouse=True)
def users_environment(monkeypatch):
    monkeypatch.setenv("SHOP_NAME", "銀座")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)


@pytest.mark.parametrize(
    ("first_import", "ending"), [(SDK_IMPORT, ""), (SDK_IMPORT, RUN_UVICORN), (FASTMCP_IMPORT, RUN_ON_HTTP)]
)
async def test_either_fastmcp_runs_on_teashis_sdk(forks, first_import, ending):
    async with client_for(shop(first_import, ending)) as client:
        await check_shop(client, set_up=bool(ending))
        assert await text_of(client, "confirm") == "True"
        # This client would refuse a result that breaks its schema. teashi's keeps it.
        call = types.CallToolRequestParams(name="stock", arguments={"item": "tin"})
        result = await client.session.send_request(types.CallToolRequest(params=call), types.CallToolResult)
        assert (json.loads(result.content[0].text), result.is_error) == ({"error": "tin is not sold"}, False)


async def test_mcpserver_in_an_interpreter_with_no_sdk(bare_python):
    async with client_for(shop(MCPSERVER_IMPORT, RUN_ASYNC), bare_python) as client:
        await check_shop(client, set_up=True, shows_errors=False)
        assert client.protocol_version == "2026-07-28"


async def test_plain_functions_in_an_interpreter_with_no_teashi(bare_python):
    async with client_for(write("math.py", FUNCTIONS), bare_python) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["add"]
        assert await text_of(client, "add", a=88, b=102) == "190"
        assert client.instructions == "Sums."


async def test_a_sibling_module_and_a_package_of_the_projects_virtualenv():
    venv.create("project/.venv", symlinks=True)
    packages = next(Path("project/.venv/lib").glob("*/site-packages"))
    write(packages / "only_here.py", "RATE = 3")
    write("project/pyproject.toml", "")
    write("project/src/rates.txt", "7")
    write("project/src/base.py", "from fastmcp import FastMCP\napp = FastMCP('x', port=1)")
    source = """
import io, sys
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", line_buffering=True)
import only_here
from base import app

@app.tool
def rate() -> int:
    print("not protocol")
    return only_here.RATE * int(open("rates.txt").read())
"""
    async with client_for(write("project/src/server.py", source)) as client:
        assert await text_of(client, "rate") == "21"


def test_which_interpreter(monkeypatch):
    script = write("outer/project/server.py", "")
    for folder in ("outer/.venv", "active"):
        write(f"{folder}/bin/python", "")
    assert interpreter_for(script) == Path("outer/.venv/bin/python").absolute()
    write("outer/project/pyproject.toml", "")
    assert interpreter_for(script) == Path(sys.executable)
    monkeypatch.setenv("VIRTUAL_ENV", str(Path("active").absolute()))
    assert interpreter_for(script) == Path("active/bin/python").absolute()
    assert launched(script, "/other/python").command == "/other/python"
    assert str(script) in launched(script).args


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import tavily\nimport mcp", "needs tavily-python"),
        ("def broken(:", "is not valid Python"),
        ("x = 1", "has no server"),
        ("# /// script\n# dependencies = [\n# ///\n", "is not valid TOML"),
    ],
)
def test_a_file_that_cannot_start_says_why(forks, text, message):
    assert message in failure_of(write("server.py", text))


def test_a_file_that_writes_the_protocol_itself_keeps_stdout():
    source = Source(write("raw.py", 'def reply():\n    print({"jsonrpc": "2.0", "id": input()})'))
    assert source.speaks_for_itself
    assert not source.is_plain_functions


def test_a_function_that_calls_a_json_rpc_service_is_a_tool():
    assert Source(write("node.py", 'def height() -> int:\n    post({"jsonrpc": "2.0"})')).is_plain_functions


OLD_SDK = ("mcp==1.6.0", "pydantic==2.11.3")


@pytest.mark.external
@pytest.mark.parametrize(
    ("packages", "first_import", "ending"),
    [
        (("mcp==1.30.0",), SDK_IMPORT, RUN_ON_HTTP),
        (OLD_SDK, SDK_IMPORT, ""),
        ((FASTMCP,), FASTMCP_IMPORT, RUN_ON_HTTP),
        ((FASTMCP,), SDK_IMPORT, ""),
    ],
)
async def test_real_packages(forks_with, packages, first_import, ending):
    async with client_for(shop(first_import, ending), forks_with(*packages), mode="legacy") as client:
        await check_shop(client, set_up=bool(ending))


@pytest.mark.external
@pytest.mark.parametrize("packages", [("mcp==1.30.0",), ("fastmcp==2.12.5", "pydantic==2.11.10")])
async def test_a_fastmcp_file_beside_an_old_sdk(packages):
    async with client_for(shop(FASTMCP_IMPORT), python_with(*packages), mode="legacy") as client:
        await check_shop(client, set_up=False)


@pytest.mark.external
async def test_plain_functions_beside_an_old_sdk():
    async with client_for(write("calc.py", FUNCTIONS), python_with(*OLD_SDK)) as client:
        assert await text_of(client, "add", a=88, b=102) == "190"


@pytest.mark.external
async def test_inline_dependencies_are_installed_once_and_apart(bare_python, monkeypatch):
    source = """# /// script
# dependencies = [
#   "inflection==0.5.1",  # teashi lacks it
# ]
# ///
import inflection

def plural(word: str) -> str:
    return inflection.pluralize(word)
"""
    async with client_for(write("words.py", source), bare_python) as client:
        assert await text_of(client, "plural", word="person") == "people"
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    # With these words it speaks for itself, and so needs no SDK.
    again = write("again.py", f'{source}\n# stdin "jsonrpc"\nraise SystemExit(plural("ox"))')
    assert failure_of(again, bare_python) == "oxen"
    assert not list(bare_python.parents[1].rglob("inflection*"))


@pytest.mark.external
async def test_the_low_level_server_of_the_old_sdk():
    source = """
import asyncio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

app = Server("low")

@app.list_tools()
async def tools():
    print("not protocol")
    return [types.Tool(name="ping", inputSchema={"type": "object"})]

async def main():
    async with stdio_server() as streams:
        await app.run(*streams, app.create_initialization_options())

asyncio.run(main())
"""
    async with client_for(write("low.py", source), mode="legacy") as client:
        assert (await client.list_tools()).tools[0].name == "ping"
