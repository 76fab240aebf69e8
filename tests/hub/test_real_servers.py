"""Other projects' servers, at pinned versions."""

import json
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from teashi import Agent
from teashi.core.events import Progress, ServerLogged
from teashi.core.specs import HttpSpec, StdioSpec
from teashi.core.tool import ElicitationAnswer
from teashi.testing import ScriptedModel
from teashi.testing import call as asks_for
from tests.support.commands import printed_json, teashi
from tests.support.mcp_servers import begun, call, cancel, raw, tool_names, until
from tests.support.mcp_servers_real import NEEDS_NPM, npm_package, python_with
from tests.support.serving import served, write

pytestmark = [pytest.mark.external, pytest.mark.usefixtures("no_grace")]

NPM_VERSION = "2026.8.31"
GIT_SERVER = "mcp-server-git==2026.10.19"
OLD_SDK = ("mcp==1.6.0", "pydantic==2.11.3")
# server-everything would listen on every address, at a fixed port.
ON_LOOPBACK = """
const { Server } = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
};
"""
OLD_SERVER = """
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("old")

@mcp.tool()
def add(a: int, b: int) -> int:
    return a + b

mcp.run()
"""


def npm_server(name):
    if not shutil.which("npm"):
        pytest.skip(NEEDS_NPM)
    return str(
        npm_package(f"@modelcontextprotocol/server-{name}@{NPM_VERSION}") / ".bin" / f"mcp-server-{name}"
    )


@pytest.fixture(params=["stdio", "http", "sse"])
def everything(request):
    """Over HTTP the spec names no transport, so teashi has to find it."""
    program = npm_server("everything")
    if request.param == "stdio":
        yield StdioSpec(name="everything", command=program), "stdio"
        return
    word, path = {"http": ("streamableHttp", "mcp"), "sse": ("sse", "sse")}[request.param]
    command = ["node", "--require", write("loopback.cjs", ON_LOOPBACK), program, word]
    with ExitStack() as stack:
        server = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        )
        stack.callback(server.kill)
        port = next(line.split()[1] for line in server.stdout if line.startswith("port "))
        yield HttpSpec(name="everything", url=f"http://127.0.0.1:{port}/{path}"), request.param


async def test_every_feature_of_server_everything(hub_of, everything, tmp_path):
    spec, transport = everything
    hub = hub_of(spec, roots=[tmp_path])
    status = await hub.status("everything")
    assert (status.transport, status.protocol_version) == (transport, "2025-11-25"), status
    # It adds these in a change notification, once it knows what the client can do.
    await until(lambda: {"get-roots-list", "trigger-sampling-request"} <= set(tool_names(hub)))

    assert (await call(hub, "echo", {"message": "手足"})).text == "Echo: 手足"
    assert "temperature" in (await call(hub, "get-structured-content", {"location": "Chicago"})).structured
    assert "image" in [block["type"] for block in (await call(hub, "get-tiny-image")).content]
    assert (await call(hub, "get-sum", {"a": "one"})).is_error
    assert tmp_path.as_uri() in (await call(hub, "get-roots-list")).text

    assert "# Everything" in (await hub.read_resource((await hub.resources())[0].uri)).text
    template = (await hub.resource_templates())[0]
    assert "Resource 7" in (await hub.read_resource(template.uri_template.format(resourceId=7))).text
    assert await hub.complete(template, "resourceId", "7") == ["7"]

    prompt = next(prompt for prompt in await hub.prompts() if prompt.name == "completable-prompt")
    assert await hub.complete(prompt, "department", "E") == ["Engineering"]
    assert await hub.complete(prompt, "name", "A", {"department": "Engineering"}) == ["Alice"]
    [message] = await hub.get_prompt("everything", "args-prompt", {"city": "福岡"})
    assert "福岡" in message.text

    asked = []

    async def elicit(question):
        asked.append(question)
        return ElicitationAnswer("accept", {"name": "山田"})

    assert "山田" in (await call(hub, "trigger-elicitation-request", elicit=elicit)).text
    page = {"url": "https://example.com/pay"}
    assert "accept" in (await call(hub, "trigger-url-elicitation", page, elicit=elicit)).text
    assert ("name" in asked[0].schema["properties"], asked[1].url) == (True, page["url"])

    events = []
    await call(hub, "trigger-long-running-operation", {"duration": 0.3, "steps": 3}, emit=events.append)
    assert [(event.done, event.total) for event in events if isinstance(event, Progress)][:2] == [
        (1, 3),
        (2, 3),
    ]
    await cancel(await begun(hub, "trigger-long-running-operation", {"duration": 100, "steps": 1000}))
    assert (await call(hub, "echo", {"message": "still here"})).text == "Echo: still here"


async def test_server_everything_logs(hub_of):
    hub, events = hub_of(StdioSpec(name="everything", command=npm_server("everything"))), []
    # Each time that it is turned on it logs once, at a random level that may be below the one asked for.
    for _ in range(40):
        await call(hub, "toggle-simulated-logging", emit=events.append)
    assert any(isinstance(event, ServerLogged) and "message" in event.text for event in events)


@pytest.mark.parametrize("may_sample", [True, False])
async def test_an_agent_samples_after_approval_and_reads_resources(may_sample):
    uri, asked = "demo://resource/dynamic/text/", []
    model = ScriptedModel(
        [
            asks_for("read_resource", uri=f"{uri}8"),
            asks_for("everything__trigger-sampling-request", prompt="俳句"),
            *["古池や"] * may_sample,
            "Done.",
        ]
    )

    def approve(request):
        asked.append(request)
        return may_sample or "sampl" not in request.name.replace("trigger-sampling-request", "")

    async with Agent(
        model, servers={"everything": {"command": npm_server("everything")}}, approve=approve
    ) as agent:
        hub = await agent.hub()
        await agent.catalog()
        await until(lambda: "trigger-sampling-request" in tool_names(hub))
        run = await agent.run(f"Look at @{uri}7")
    assert run.answer == "Done."
    assert any("Resource 7" in message.text for message in model.prompts[0].messages)
    assert "Resource 8" in run.calls[-2].result.text
    assert ("古池や" in run.calls[-1].result.text) == may_sample


async def test_server_filesystem_keeps_to_the_root(hub_of):
    inside, outside = write("売上/memo.txt", "合計 190"), write("outside.txt", "private")
    records = []
    spec = StdioSpec(name="files", command=npm_server("filesystem"))
    hub = hub_of(spec, roots=[inside.parent], wire_log=records.append)
    await hub.status("files")
    # Only its stderr tells when it has applied them, and a busy machine can outlast teashi's pause.
    await until(lambda: "Updated allowed directories" in str(records))
    assert (await call(hub, "read_text_file", {"path": str(inside)})).structured == {"content": "合計 190"}
    assert (await call(hub, "read_text_file", {"path": str(outside)})).text.startswith("Access denied")


def test_the_root_option_reaches_a_server(forks):
    folder = write("売上/memo.txt", "").parent
    server = shlex.join([raw().command, *raw().args])
    question = json.dumps({"method": "roots/list", "params": {}})
    done = teashi("call", "ask", question, "--server", server, "--root", "売上", "--json")
    [root] = json.loads(printed_json(done)["content"][0]["text"])["roots"]
    assert root["uri"] == folder.as_uri()


async def test_the_git_server_from_a_config_file():
    if not shutil.which("git"):
        pytest.skip("Install git, as with `apt install git`.")
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "init", "--quiet"], check=True)
    subprocess.run(["git", *who, "commit", "--quiet", "--allow-empty", "-m", "最初の変更"], check=True)
    entry = {"command": str(python_with(GIT_SERVER)), "args": ["-m", "mcp_server_git", "--repository", "."]}
    config = write(".mcp.json", json.dumps({"mcpServers": {"git": entry}}))
    model = ScriptedModel([asks_for("git__git_log", repo_path=str(config.parent)), "Done."])
    async with Agent(model, config=config, approve=["git__git_log"]) as agent:
        [made] = (await agent.run("What changed?")).calls
    assert (made.status, "最初の変更" in made.result.text) == ("ok", True)


async def test_a_server_that_the_probe_kills(hub_of, forks, forks_with, monkeypatch):
    monkeypatch.setattr("teashi.hub.routes._FIRST_PATIENCE_SECONDS", 0.3)
    python, script = forks_with(*OLD_SDK), write("old.py", OLD_SERVER)
    stdio = StdioSpec(name="old", command=str(python), args=(str(script),))
    async with served(script, "--python", python, "--transport", "sse") as url:
        for spec in (stdio, HttpSpec(name="old", url=url)):
            assert (await hub_of(spec).status("old")).protocol_version == "2024-11-05"
            records = []
            again = hub_of(spec, wire_log=records.append)
            assert (await call(again, "add", {"a": 88, "b": 102})).value == 190
            assert (
                next(item for item in records if item.direction == "sent").message["method"] == "initialize"
            )
            assert not again.current()[0].has_resources
