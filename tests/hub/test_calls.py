import asyncio
import os
import signal
from itertools import permutations

import psutil
import pytest

from teashi.core import jsonio
from teashi.core.errors import ToolError, UnknownOutcomeError
from teashi.core.results import ToolResult
from teashi.hub import connection, process
from tests.support.mcp_servers import begun, call, cancel, raw, until
from tests.support.mcp_servers_raw import SCHEMA, text


def response(result):
    return {"line": '{"jsonrpc":"2.0","id":ID,"result":' + result + "}"}


async def test_numbers_are_unchanged_both_ways(hub_of):
    written = '{"id":123456789012345678901234567890,"price":1.10,"pi":3.14159265358979323846,"none":null}'
    assert jsonio.dumps((await call(hub_of(raw()), "echo", jsonio.loads(written))).value) == written


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ('{"structuredContent":{"a":1}}', ToolResult([], {"a": 1})),
        ('{"content":[],"isError":true,"_meta":{"k":1}}', ToolResult([], is_error=True, meta={"k": 1})),
        ('{"content":[{"type":"hologram","x":1}]}', ToolResult([{"type": "hologram", "x": 1}])),
        ('{"content":"bare"}', ToolResult.of("bare")),
        ('{"content":[{"type":"text","text":5}]}', ToolResult.of('{"type":"text","text":5}')),
        ('{"toolResult":3}', ToolResult.of('{"toolResult":3}')),
        ('{"content":"\\u001b[2J"}', ToolResult.of("\x1b[2J")),
        ('{"content":"caf\xe9"}', ToolResult.of("caf\ufffd")),
        ('{"content":"half \\ud83d"}', ToolResult.of("half ?")),
        ('{"structuredContent":["NaN",NaN,-Infinity,1.10]}', ToolResult([], ["NaN", None, None, 1.1])),
    ],
)
async def test_an_odd_result_is_kept(hub_of, result, expected):
    assert await call(hub_of(raw()), "raw", response(result)) == expected


@pytest.mark.parametrize(
    "result", ["null", '{"content":', '{"a":' + "[" * 100_000 + "]" * 100_000 + "}"], ids=len
)
async def test_an_unreadable_result_is_unknown_and_no_hang(hub_of, result):
    hub = hub_of(raw())
    for members in permutations(['"jsonrpc": "2.0"', '"id": ID', f'"result": {result}']):
        with pytest.raises(UnknownOutcomeError, match="no usable answer"):
            await call(hub, "raw", {"line": "{" + ", ".join(members) + "}"})
    assert (await call(hub, "release")).text == "release done"


async def test_a_result_against_its_own_schema_is_kept(hub_of):
    promise = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    hub = hub_of(raw(tools=[{"name": "echo", "inputSchema": SCHEMA, "outputSchema": promise}]))
    assert (await call(hub, "echo", {"n": "many"})).value == {"n": "many"}


async def test_twenty_megabytes_both_ways(hub_of):
    large = "あ" * 7_000_000
    assert (await call(hub_of(raw()), "echo", {"text": large})).value["text"] == large


@pytest.mark.limit("One message from a server")
async def test_a_message_past_the_limit_is_refused(hub_of, monkeypatch, no_grace):
    monkeypatch.setattr(process, "MAX_MESSAGE_BYTES", 2**20)
    with pytest.raises(UnknownOutcomeError, match="over the limit of 1 MB"):
        await call(hub_of(raw()), "reply", {"result": text("x" * 2**21)})


async def test_an_error_answer_is_not_unknown(hub_of):
    with pytest.raises(ToolError, match="error -32602: No such city") as raised:
        await call(hub_of(raw()), "reply", {"error": {"code": -32602, "message": "No such city"}})
    assert not isinstance(raised.value, UnknownOutcomeError)


async def test_a_crash_is_unknown_never_resent_and_the_server_comes_back(hub_of, journal):
    hub = hub_of(raw(journal=journal))
    await call(hub, "spawn", {"detached": [False]})  # This child keeps the pipes open.
    bystander = await begun(hub, "wait")
    with pytest.raises(UnknownOutcomeError, match=r"(?s)exited with status 9.*out of cheese"):
        await call(hub, "crash")
    with pytest.raises(UnknownOutcomeError):
        await bystander
    assert (await call(hub, "release")).text == "release done"
    sent = [entry["params"]["name"] for entry in journal.entries("tools/call")]
    assert sent == ["spawn", "wait", "crash", "release"]


async def test_a_server_that_died_while_idle_comes_back(hub_of):
    hub = hub_of(raw())
    [pid] = (await call(hub, "spawn", {"detached": []})).value
    os.kill(pid, signal.SIGKILL)
    # The process is gone a moment before the hub can know, and a call in that moment is rightly unknown.
    await until(lambda: not hub._named("raw").running)
    assert (await call(hub, "spawn", {"detached": []})).value != [pid]


async def test_a_cancelled_call_is_cancelled_on_a_server_that_keeps_running(hub_of, journal):
    hub = hub_of(raw(journal=journal))
    await cancel(await begun(hub, "wait"))
    assert (await call(hub, "release")).text == "release done"
    [cancellation] = journal.entries("notifications/cancelled")
    assert cancellation["params"]["requestId"] == journal.entries("tools/call")[0]["id"]
    assert journal.count("start") == 1


async def test_a_hung_server_is_replaced_for_the_next_call(hub_of, journal, monkeypatch, no_grace):
    monkeypatch.setattr(connection, "_HANG_SECONDS", 0.1)
    hub = hub_of(raw(journal=journal))
    await cancel(await begun(hub, "hang"))
    results = await asyncio.gather(call(hub, "release"), call(hub, "release"))
    assert [result.text for result in results] == ["release done"] * 2
    hung, _ = journal.entries("start")
    assert not psutil.pid_exists(hung["pid"])


async def test_replacing_a_server_spares_the_calls_still_on_it(hub_of, journal, monkeypatch, no_grace):
    monkeypatch.setattr(connection, "_HANG_SECONDS", 0.1)
    hub = hub_of(raw(journal=journal))
    patient = await begun(hub, "wait")
    await cancel(await begun(hub, "hang"))
    assert (await call(hub, "release")).text == "release done"
    old = journal.entries("start")[0]["pid"]
    assert psutil.pid_exists(old)
    await cancel(patient)
    await until(lambda: not psutil.pid_exists(old))
