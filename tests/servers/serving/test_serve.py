import asyncio
import json
import os
import re
import socket
import subprocess
from pathlib import Path

import httpx2
import mcp
import pytest
from mcp.client.sse import sse_client
from starlette.responses import Response

from teashi.core.errors import ConfigError
from teashi.servers.serving.endpoint import Endpoint
from teashi.servers.serving.http import Guard
from tests.support.commands import teashi, teashi_path
from tests.support.mcp_servers_real import python_with
from tests.support.serving import (
    FASTMCP,
    FASTMCP_IMPORT,
    SDK_IMPORT,
    SHOP,
    served,
    shop,
    text_of,
    write,
)

pytestmark = pytest.mark.usefixtures("forks")

TOKEN = "0123456789abcdef"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def assert_logged(received, sent):
    log = Path("wire.log").read_text(encoding="utf-8")
    for arrow, part in (("←", received), ("→", sent)):
        [message] = re.findall(rf"(?m)^[\d:.]+ client {arrow} (.*{re.escape(part)}.*)", log)
        assert json.loads(message)["jsonrpc"] == "2.0"


async def test_several_targets_on_one_path_with_a_health_check():
    calc = write("calc.py", "def add(a: int, b: int) -> int:\n    return a + b")
    async with served("weather", "stocks", calc, "--path", "/api/mcp", "--wire-log", "wire.log") as url:
        assert url.endswith("/api/mcp")
        async with mcp.Client(url) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"get_forecast", "get_prices", "add"} <= names
            assert await text_of(client, "add", a=88, b=102) == "190"
        async with httpx2.AsyncClient(trust_env=False) as http:
            assert (await http.get(url.replace("/api/mcp", "/health"))).json() == {"status": "ok"}
            assert (await http.post(url, headers={"Host": "example.com"})).status_code == 421
    assert_logged('"a":88', '"190"')


async def test_a_server_file_on_sse_with_a_token():
    file = write("elsewhere/shop.py", SHOP + "mcp.run()")
    async with served(file, "--transport", "sse", "--wire-log", "wire.log", TEASHI_SERVE_TOKEN=TOKEN) as url:
        async with mcp.Client(sse_client(url, headers=BEARER)) as client:
            assert await text_of(client, "add", a=88, b=102) == "190"
            assert TOKEN in await text_of(client, "search", tier=TOKEN)
        async with httpx2.AsyncClient(trust_env=False) as http:
            assert (await http.get(url)).status_code == 401
    assert_logged('"tier":"[hidden]"', '"190"')
    assert TOKEN not in Path("wire.log").read_text()


@pytest.mark.parametrize(
    ("bound", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "localhost:1", "Origin": "http://127.0.0.1:6274", **BEARER}, 204),
        ("::1", {"Host": "[::1]:1", **BEARER}, 204),
        ("127.0.0.1", {"Host": "localhost.example.com", **BEARER}, 421),
        ("127.0.0.1", {"Host": "localhost", "Origin": "https://example.com", **BEARER}, 403),
        ("127.0.0.1", {"Host": "localhost", "Origin": "null", **BEARER}, 403),
        ("0.0.0.0", {"Host": "shop.lan:1", "Origin": "http://shop.lan:1", **BEARER}, 204),
        ("0.0.0.0", {"Host": "shop.lan:1", "Origin": "http://example.com", **BEARER}, 403),
        ("0.0.0.0", {"Host": "shop.lan:1", "Authorization": "Bearer wrong"}, 401),
        ("0.0.0.0", {"Host": "localhost"}, 401),
    ],
)
async def test_the_guard(bound, headers, status):
    guard = Guard(Response(status_code=204), Endpoint("http", bound, token=TOKEN))
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(guard), trust_env=False) as http:
        assert (await http.post("http://localhost/mcp", headers=headers)).status_code == status


@pytest.mark.parametrize(
    ("token", "message"), [(None, "needs a token"), ("", "needs a token"), ("abc", "guess")]
)
def test_an_address_that_others_can_reach_needs_a_token(token, message):
    with pytest.raises(ConfigError, match=message):
        Endpoint("http", "0.0.0.0", token=token)


def test_mistakes_get_a_sentence():
    shop()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            (["weather", "--port", str(taken.getsockname()[1])], "Choose another"),
            (["weather", "shop.py"], "Serve it alone"),
            (["nothing"], "Name a .py file"),
        ]:
            done = teashi("serve", *arguments)
            assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize("target", ["weather", "shop.py"])
async def test_ctrl_c_ends_a_stdio_server_whose_input_is_still_open(target):
    shop()
    pipe = subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        teashi_path(), "serve", target, "--wire-log", "wire.log", stdin=pipe, stdout=pipe, stderr=pipe
    )
    process.stdin.write(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
    assert json.loads(await process.stdout.readline())["id"] == 1
    process.send_signal(2)
    try:
        await asyncio.wait_for(process.stderr.read(), 20)
    finally:
        await process.communicate(b"\n")
    assert process.returncode == 130
    assert_logged('"ping"', '"id":1')


FASTMCP_CLIENT = """
import asyncio, json, sys
from fastmcp import Client

async def main():
    async with Client({"mcpServers": {"ours": json.loads(sys.argv[1])}}) as client:
        names = [tool.name for tool in await client.list_tools()]
        rows = await client.call_tool("query", {"sql": "select sum(円) as total from sales"})
        code = await client.call_tool("run_python", {"code": "print(88 + 102)"})
        print(json.dumps([names, rows.structured_content["rows"], code.content[0].text]))

asyncio.run(main())
"""


@pytest.mark.external
async def test_another_projects_client_calls_the_bundled_servers(forks_with):
    targets = [
        "data",
        "python",
        "search",
        "stocks",
        "weather",
        "--data",
        str(write("sales.csv", "円\n1\n2\n")),
    ]
    async with served(*targets) as url:
        for entry in (
            {"url": url},
            {"command": str(teashi_path()), "args": ["serve", *targets], "env": dict(os.environ)},
        ):
            command = [forks_with(FASTMCP), write("client.py", FASTMCP_CLIENT), json.dumps(entry)]
            done = await asyncio.to_thread(subprocess.run, command, stdout=subprocess.PIPE, check=True)
            names, rows, printed = json.loads(done.stdout)
            assert {"query", "run_python", "web_search", "get_prices", "get_forecast"} <= set(names)
            assert (rows, "190" in printed) == ([{"total": 3}], True)


@pytest.mark.external
@pytest.mark.parametrize("transport", ["http", "sse"])
@pytest.mark.parametrize(
    ("packages", "first_import"),
    [
        (("mcp==1.30.0",), SDK_IMPORT),
        (("mcp==1.6.0", "pydantic==2.11.3"), SDK_IMPORT),
        ((FASTMCP,), FASTMCP_IMPORT),
    ],
)
async def test_a_file_on_its_own_sdk_is_served_where_asked(forks_with, packages, first_import, transport):
    is_lent_an_sdk = "mcp==1.6.0" in packages and transport == "http"
    python = (python_with if is_lent_an_sdk else forks_with)(*packages)
    options = ["--python", python, "--transport", transport, "--path", "api/mcp"]
    async with (
        served(shop(first_import, "mcp.run()"), *options) as url,
        mcp.Client(sse_client(url) if transport == "sse" else url, mode="legacy") as client,
    ):
        assert await text_of(client, "add", a=88, b=102) == "190"
