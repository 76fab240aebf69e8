import asyncio
import io
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS

from teashi.core.errors import ConfigError, ToolError
from teashi.core.events import Progress
from teashi.core.specs import StdioSpec
from teashi.hub import connection, identity, process, requests, routes
from teashi.hub import hub as hub_module
from tests.support.mcp_servers import call, notices, raw, tool_names, until


def test_importing_the_hub_leaves_the_sdk_unloaded():
    check = "import sys, teashi.hub; sys.exit(bool({'mcp', 'pydantic', 'httpx2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(
    "noise",
    [
        {"prefix": "Starting up...\n\n"},
        {"prefix": '{"id": 1, "level": "info"}\n'},
        {"prefix": 'speaking "jsonrpc" now\n'},
        {"prefix": "\xff\xfe\x82\xa0\n", "stderr": "\xff\x82"},
        {"prefix": "no newline: "},
        {"prefix": '{"id": 1, "result": "no newline"}'},
        {"prefix": "\xef\xbb\xbf"},
        {"stderr": "flood " * 100 + "\n", "repeat": 20_000},
    ],
)
async def test_noise_does_not_stop_a_server(hub_of, noise):
    assert (await call(hub_of(raw(**noise)), "release")).text == "release done"


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
async def test_every_handshake_version(hub_of, version):
    status = await hub_of(raw(version=version)).status("raw")
    assert (status.state, status.protocol_version, status.server_info) == ("ready", version, "raw 1")


@pytest.mark.parametrize("unknown", ["exit", "ignore", "freeze"])
async def test_a_server_that_cannot_bear_the_probe_is_probed_only_once(hub_of, journal, monkeypatch, unknown):
    monkeypatch.setattr(routes, "_FIRST_PATIENCE_SECONDS", 0.1)
    # Or it might be ended between reading the probe and noting it.
    monkeypatch.setattr(process.Process, "has_read", property(lambda _: journal.count("server/discover")))
    for _ in range(2):
        assert (await call(hub_of(raw(unknown=unknown, journal=journal)), "release")).text == "release done"
    assert (journal.count("server/discover"), journal.count("start")) == (1, 3)


async def test_a_server_that_dies_of_the_probe_before_its_writing_is_noted(hub_of, monkeypatch):
    class Preempted(io.BufferedWriter):
        def flush(self):
            super().flush()
            time.sleep(0.1)

    def open_pipe(descriptor, mode, *rest):
        pipe = io.FileIO(descriptor, mode)
        return Preempted(pipe) if mode == "wb" else pipe

    monkeypatch.setattr(process, "open", open_pipe, raising=False)
    assert (await call(hub_of(raw(unknown="exit")), "release")).text == "release done"


@pytest.mark.parametrize("unknown", ["exit", "freeze"])
@pytest.mark.parametrize("feature", ["logging", "resources"])
async def test_a_feature_that_is_declared_and_fatal_is_tried_only_once(
    hub_of, journal, monkeypatch, no_grace, skip_ahead, unknown, feature
):
    def tries():
        return journal.count("logging/setLevel") + journal.count("resources/list")

    monkeypatch.setattr(connection, "_HANG_SECONDS", 0.05)
    monkeypatch.setattr(routes, "_FIRST_PATIENCE_SECONDS", 0.05)
    spec = raw(unknown=unknown, capabilities={"tools": {}, feature: {}}, journal=journal)
    first = asyncio.create_task(call(hub_of(spec), "release"))
    await until(tries)
    if unknown == "freeze":
        skip_ahead(requests._GLANCE_SECONDS)
    assert [(await first).text, (await call(hub_of(spec), "release")).text] == ["release done"] * 2
    assert tries() == 1


async def test_a_failed_server_is_explained_and_the_others_work(hub_of, journal):
    traceback = "noise\n" * 100 + "\x1b[31mModuleNotFoundError: No module named 'yfinance'\x1b[0m\n"
    hub = hub_of(raw("broken", stderr=traceback, exit=1, journal=journal), raw())
    [notice] = await notices(hub)
    assert "'broken' did not start: it exited with status 1" in notice
    assert "  ModuleNotFoundError: No module named 'yfinance'\nInstall the package with `yfinance`" in notice
    assert notice.count("noise") < 20
    assert hub.failures() == {"broken": notice}
    assert [toolset.name for toolset in hub.current()] == ["raw"]
    assert await notices(hub) == [notice]
    assert journal.count("start") == 1


@pytest.mark.parametrize(
    "last_line",
    [
        "AttributeError: 'Server' object has no attribute 'list_resources'",
        "ModuleNotFoundError: No module named 'mcp.server.fastmcp'",
        "ImportError: cannot import name 'McpError' from 'mcp.shared.exceptions'",
    ],
)
async def test_a_server_written_for_the_old_sdk_gets_the_pin_that_starts_it(hub_of, last_line):
    [notice] = await notices(hub_of(raw("old", stderr=f"{last_line}\n", exit=1)))
    assert "uvx --with 'mcp<2'" in notice


@pytest.mark.parametrize(
    ("command", "remedy"),
    [("npx", "Install Node.js"), ("uvx", "Install uv"), ("absent", "Install it"), ("npx -y a", "in `args`")],
)
async def test_a_missing_command_gets_its_remedy(hub_of, tmp_path, command, remedy):
    hub = hub_of(StdioSpec(name="s", command=command, env={"PATH": str(tmp_path)}))
    [notice] = await notices(hub)
    assert f"`{command}` was not found" in notice
    assert remedy in notice
    assert (await hub.status("s")).state == "failed"


async def test_a_missing_folder_and_an_unrunnable_file_are_named(hub_of, tmp_path):
    (program := tmp_path / "program").write_bytes(b"\x00")
    program.chmod(0o755)
    hub = hub_of(
        replace(raw(), cwd=tmp_path / "gone"), StdioSpec(name="s", command="./program", cwd=tmp_path)
    )
    folder, file = await notices(hub)
    assert "gone does not exist" in folder
    assert "`./program` cannot be run" in file


@pytest.mark.limit("A question's wait for a server to start")
async def test_a_late_server_is_left_behind_once_and_joins_when_ready(
    hub_of, tmp_path, journal, monkeypatch, skip_ahead
):
    monkeypatch.setattr(routes, "_FIRST_PATIENCE_SECONDS", 20)
    late = raw("late", gate=tmp_path / "gate", stderr="downloading\n", journal=journal)
    hub, events = hub_of(late), []
    assert await hub.toolsets(events.append, wait=0.6) == []
    assert isinstance(events[0], Progress)
    await until(lambda: "downloading" in hub.failures()["late"])
    events.clear()
    await hub.toolsets(events.append, wait=0.6)
    assert [event.text.split(" after")[0] for event in events] == ["The server 'late' is not ready"]
    skip_ahead(21)
    (tmp_path / "gate").touch()
    await until(hub.current)
    assert hub.failures() == {}
    assert journal.count("start") == 1, "a slow boot is not silence"


async def test_a_failed_server_is_tried_again_later(hub_of, tmp_path, monkeypatch):
    (options := tmp_path / "options.json").write_text('{"exit": 1}')
    hub = hub_of(replace(raw(), args=(*raw().args[:-1], str(options))))
    assert await notices(hub)
    options.write_text("{}")
    monkeypatch.setattr(hub_module, "_RETRY_AFTER_SECONDS", 0)
    await notices(hub)
    await until(lambda: "echo" in tool_names(hub))


async def test_many_runs_start_a_server_once_and_one_may_give_up(hub_of, journal):
    hub = hub_of(raw(journal=journal))
    runs = [asyncio.create_task(call(hub, "echo", {"n": n})) for n in range(100)]
    await asyncio.sleep(0)
    runs[0].cancel()
    assert [result.value["n"] for result in await asyncio.gather(*runs[1:])] == list(range(1, 100))
    assert journal.count("start") == 1


async def test_a_child_gets_the_locale_and_its_own_settings_but_no_other_keys(hub_of, monkeypatch):
    for name, value in {"TZ": "Asia/Tokyo", "HTTPS_PROXY": "http://127.0.0.1:1", "OTHER_KEY": "k"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("https_proxy", raising=False)
    env = (await call(hub_of(raw(env={"MINE": "日本語"})), "env")).value
    assert (env["TZ"], env["HTTPS_PROXY"], env["MINE"]) == ("Asia/Tokyo", "http://127.0.0.1:1", "日本語")
    assert "OTHER_KEY" not in env
    assert list(identity.INHERITED) == DEFAULT_INHERITED_ENV_VARS


async def test_restart(hub_of, journal):
    hub = hub_of(raw(journal=journal), raw("broken", exit=1))
    await hub.restart("raw")
    await hub.restart("raw")
    assert (journal.count("start"), journal.count("end of input")) == (2, 1)
    with pytest.raises(ToolError, match="exited with status 1"):
        await hub.restart("broken")
    with pytest.raises(ConfigError, match="The servers are: raw, broken"):
        await hub.restart("other")
