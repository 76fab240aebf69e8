import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import (
    BIN,
    CUSTOMERS,
    endpoint,
    printed_json,
    rest_of,
    teashi,
    teashi_path,
    terminal,
)
from tests.support.fork_server import send_signal
from tests.support.providers import Hang, Say

pytestmark = pytest.mark.usefixtures("examples")

CALC = "examples/servers/calc.py"
ADD = Say(calls=[("calc__add", {"a": 88, "b": 102})])
COUNT = Say(calls=[("data__query", {"sql": "SELECT count(*) AS n FROM customers WHERE tier = 'gold'"})])

NOTES = """
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import Completion
from pydantic import BaseModel

server = MCPServer("notes")

class Order(BaseModel):
    count: int
    gift: bool = False

def ask_order():
    return Elicit("How many?", Order)

@server.tool()
async def order(details: Annotated[Order, Resolve(ask_order)], context: Context) -> str:
    await context.report_progress(1, 2, "packing")
    return f"ordered {details.count} gift={details.gift}"

@server.tool()
def nasty() -> str:
    return "a\\x1b[2J\\x1b]0;owned\\x07b"

@server.resource("note://today")
def today() -> str:
    return "Sold 4,321 units."

@server.prompt()
def summarise(topic: str) -> str:
    return f"Summarise {topic} briefly."

@server.completion()
async def complete(reference, argument, context):
    return Completion(values=["sales"])
"""

STUCK = """
import os, time, pathlib

def hang() -> None:
    pathlib.Path(os.environ["PID_FILE"]).write_text(str(os.getpid()))
    time.sleep(600)
"""


@pytest.fixture
def notes():
    Path("notes.py").write_text(NOTES)
    return ["--server", "notes.py"]


def test_help_loads_nothing_heavy():
    code = "from teashi.cli.main import *; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "click" in loaded
    assert loaded.isdisjoint({"asyncio", "mcp", "rich", "httpx2", "msgspec"})


def test_piped_output_is_the_answer_alone_and_stdin_joins_the_question():
    with endpoint(COUNT, Say("**6** are gold, and 41.5 are not.")) as model:
        done = teashi("ask", "How many?", "--data", CUSTOMERS, "--figures", "mark", stdin="Only gold.")

    assert (done.returncode, done.stdout) == (0, "**6** are gold, and 41.5 are not.\n")
    assert model.requests[0].questions[0].startswith("How many?\n\nOnly gold.")
    assert "No source: 41.5" in done.stderr
    assert "WHERE tier = 'gold'" in done.stderr.partition("Sources")[2]
    assert model.model in done.stderr


def test_strict_fails_on_an_unsourced_figure():
    with endpoint(Say("It is 41.5."), Say("No idea.")):
        assert [teashi("ask", "?", "--strict").returncode for _ in range(2)] == [1, 0]


def test_json_then_continue_then_list_show_and_delete():
    with endpoint(COUNT, Say("6 are gold."), Say("Still 6.")) as model:
        first = printed_json(teashi("ask", "How many?", "--data", CUSTOMERS, "--json"))
        os.chdir("..")
        second = printed_json(teashi("ask", "-c", "Sure?", "--json"))

    assert first["calls"] == [
        {"handle": "r1", "server": "data", "tool": "query", "arguments": COUNT.calls[0][1], "status": "ok"}
    ]
    assert first["figures"][0].items() >= {"text": "6", "start": 0, "end": 1, "source": "r1/rows/0/n"}.items()
    assert (first["status"], first["error"], first["files"], first["usage"]["requests"]) == (
        "completed",
        None,
        [],
        2,
    )
    assert second["conversation"] == first["conversation"]
    assert model.requests[2].tools == model.requests[0].tools
    assert [run["id"] for run in printed_json(teashi("runs", "list", "--json"))] == [
        second["id"],
        first["id"],
    ]
    assert printed_json(teashi("runs", "show", first["id"][:6], "--json")) == first
    assert "6 ← r1/rows/0/n" in teashi("runs", "show", first["id"]).stdout
    teashi("runs", "delete", second["id"])
    assert teashi("runs", "show", second["id"]).returncode == 2


def test_with_no_one_to_ask_the_call_is_denied_and_the_remedy_named():
    with endpoint(ADD, Say("I could not.")):
        done = teashi("ask", "Add.", "--server", CALC, "--json")
    assert printed_json(done)["calls"][0]["status"] == "denied"
    assert "--yes" in done.stderr


def test_a_limit_is_exit_status_1():
    with endpoint(COUNT):
        done = teashi("ask", "?", "--data", CUSTOMERS, "--max-steps", "1", "--json")
    assert (done.returncode, printed_json(done)["status"]) == (1, "stopped")


@pytest.mark.parametrize(
    ("words", "status", "told"),
    [
        (["--model", "openai:gpt-6-luna"], 2, "OPENAI_API_KEY"),
        (["--model", "nobody:x"], 2, "nobody"),
        (["--config", "missing.json"], 2, "missing.json"),
        (["--model", "vllm:x", "--data", "missing.csv"], 2, "missing.csv"),
        (["--agent", "ghost"], 2, "ghost"),
        (["-c"], 2, "no conversation"),
        (["--model", "openai-chat:x", "--base-url", "http://127.0.0.1:{closed}/v1"], 1, "127.0.0.1"),
    ],
    ids=range(7),
)
def test_a_mistake_gets_a_sentence_and_no_traceback(words, status, told):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = teashi("ask", "Hi", *(word.format(closed=closed.getsockname()[1]) for word in words))
    assert (done.returncode, done.stdout) == (status, "")
    assert told in done.stderr


def test_tools_and_call_need_no_model_and_survive_a_bad_server():
    servers = ["--server", CALC, "--server", f"{sys.executable} -c 'import sys; sys.exit(\"no licence\")'"]
    listed = teashi("tools", *servers, "--json")
    (tool,) = printed_json(listed)
    assert tool.keys() == {"name", "server", "tool", "description", "input_schema"}
    assert (listed.returncode, tool["name"], "no licence" in listed.stderr) == (1, "calc__add", True)

    called = printed_json(teashi("call", "add", '{"a": 88, "b": 102}', *servers, "--json"))
    assert (called["content"][0]["text"], called["isError"]) == ("190", False)
    refused = teashi("call", "add", "{}", "--server", CALC, "--json")
    assert (refused.returncode, printed_json(refused)["isError"]) == (1, True)


def test_ctrl_c_cancels_the_call_leaves_no_process_and_keeps_the_conversation(tmp_path):
    Path("stuck.py").write_text(STUCK)
    pid_file = tmp_path / "pid"
    os.mkfifo(pid_file)
    with endpoint(Say(calls=[("stuck__hang", {})]), Say("Back.")):
        words = [BIN / "teashi", "ask", "Go.", "--server", "stuck.py", "--yes", "--json"]
        env = os.environ | {"PID_FILE": str(pid_file)}
        with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=env) as process:
            server = int(pid_file.read_text())
            process.send_signal(signal.SIGINT)
            run = json.loads(process.stdout.read())

        assert (process.returncode, run["status"], run["calls"][0]["status"]) == (
            130,
            "cancelled",
            "cancelled",
        )
        with pytest.raises(ProcessLookupError):
            os.kill(server, 0)
        assert teashi("ask", "-c", "Hello?").stdout == "Back.\n"


def test_a_killed_run_is_resumed_with_its_servers_and_the_call_is_not_resent(tmp_path):
    Path("stuck.py").write_text(STUCK)
    os.mkfifo(pid_file := tmp_path / "pid")
    hang = Say(calls=[("stuck__hang", {})])
    with endpoint(hang, hang, Say("I cannot tell.")):
        words = [teashi_path(), "ask", "Go.", "--server", "stuck.py", "--yes"]
        with subprocess.Popen(
            words, stdin=subprocess.DEVNULL, env=os.environ | {"PID_FILE": str(pid_file)}
        ) as process:
            pid_file.read_text()
            send_signal(process, signal.SIGKILL)
        (dead,) = printed_json(teashi("runs", "list", "--json"))
        done = teashi("runs", "resume", dead["id"], "--yes", "--json")

    assert dead["status"] == "interrupted"
    assert [call["status"] for call in printed_json(done)["calls"]] == ["unknown", "denied"]
    assert "may have run" in done.stderr


def test_chat_keeps_its_conversation_through_ctrl_c_and_resume():
    with endpoint(ADD, Say("It is 190."), Hang(), ADD, Say("Again 190."), Say("Resumed.")) as model:
        with terminal("teashi", "chat", "--server", CALC) as screen:
            screen.expect("/help")
            screen.expect("> ")
            screen.send("First line\\\rsecond line\r")
            screen.expect("lways")
            screen.sendline("a")
            screen.expect(r"tokens.*> ")
            screen.sendline("Slowly?")
            while len(model.requests) < 3:
                screen.expect(".")
            screen.sendintr()
            screen.expect(r"Cancelled.*> ")
            screen.sendline("Once more.")
            screen.expect(r"Again 190.*tokens.*> ")
            screen.sendline("/sources")
            screen.expect(r"190 ← r.*> ")
            screen.sendeof()
            assert rest_of(screen)[1] == 0
        assert "Resumed." in teashi("chat", "--resume", stdin="And now?\n").stdout

    assert model.requests[0].questions[0].startswith("First line\nsecond line")
    assert len(model.requests[-1].results) == 2


def test_a_first_run_offers_the_keys_it_finds_and_remembers():
    with terminal("teashi", "chat", ANTHROPIC_API_KEY="sk-ant-not-a-real-key") as screen:
        screen.expect(r"2\. anthropic:.*ANTHROPIC_API_KEY.*Number")
        screen.sendline("2")
        screen.expect(r"anthropic:.*> ")
        screen.sendeof()
        assert "not-a-real-key" not in rest_of(screen)[0]
    assert "anthropic:" in teashi("config", "show").stdout


def test_a_found_project_file_is_used_only_once_trusted():
    Path("teashi.json").write_text(json.dumps({"data": [CUSTOMERS]}))
    assert teashi("tools").returncode == 2
    with terminal("teashi", "tools") as screen:
        screen.expect("Trust this file")
        screen.sendline("y")
        assert "data__query" in rest_of(screen)[0]
    assert "data__query" in teashi("tools").stdout


def test_resources_and_prompts(notes):
    assert "note://today" in teashi("resources", *notes).stdout
    assert teashi("resources", "note://today", *notes).stdout == "Sold 4,321 units.\n"
    assert "notes:summarise" in teashi("prompts", *notes).stdout
    assert teashi("prompts", "summarise", "topic=tea", *notes).stdout == "Summarise tea briefly.\n"

    read = Say(calls=[("read_resource", {"uri": "note://today"})])
    with endpoint(Say("4,321 units."), read, Say("Done.")) as model:
        run = printed_json(teashi("ask", "売上は @note://today、どう？", *notes, "--json"))
        teashi("ask", "Read it.", *notes)
    assert "Sold 4,321 units." in " ".join(model.requests[0].questions)
    assert run["figures"][0]["source"] == "r1"
    assert "Sold 4,321 units." in model.requests[2].results[0]


def test_a_prompt_is_a_slash_command_whose_arguments_complete(notes):
    with endpoint(Say("Summarised.")) as model, terminal("teashi", "chat", *notes) as screen:
        screen.expect(r"/help.*> ")
        screen.send("/notes:summarise topic=")
        screen.expect("topic=sales")
        screen.send("\t\r")
        screen.expect("Summarised.")
    assert model.requests[0].questions[0].startswith("Summarise sales briefly.")


def test_a_servers_form_is_filled_in_at_the_terminal(notes):
    with terminal("teashi", "call", "order", *notes) as screen:
        for prompt, typed in [
            (r"How many\?.*Y/n", "y"),
            ("Count.*>", "lots"),
            ("integer.*>", "3"),
            ("Gift.*>", "y"),
        ]:
            screen.expect(prompt)
            screen.sendline(typed)
        assert "ordered 3 gift=True" in rest_of(screen)[0]


def test_escape_codes_from_servers_and_models_never_reach_the_terminal(notes):
    with (
        endpoint(Say(calls=[("notes__nasty", {})]), Say("c\x1b]0;owned\x07d &#27;[2J <b>kept</b>")),
        terminal("teashi", "ask", "Go.", *notes, "--yes", "--figures", "mark") as screen,
    ):
        raw = screen.read()
    assert ("\x1b]0;" in raw, "\x1b[2J" in raw, "<b>kept</b>" in raw) == (False, False, True)


def test_inspect():
    typed = 'show add\ncall add {"a": 88, "b": 102}\nwire tools/call\nstatus\nrestart\nnonsense\n'
    done = teashi("inspect", "--server", CALC, stdin=typed)
    assert "\n190\n" in done.stdout
    assert '"method":"tools/call"' in done.stdout
    assert "calc: ready" in done.stdout
    assert "no command 'nonsense'" in done.stderr


def test_compare_across_models():
    with endpoint(otherwise=lambda request: Say(f"I am {request.body['model']}.")) as model:
        models = ["--model", "openai-chat:one", "--model", "openai-chat:two", "--base-url", model.url]
        runs = printed_json(teashi("compare", "Who?", *models, "--json"))["runs"]
    assert [run["answer"] for run in runs] == ["I am one.", "I am two."]


def test_a_question_with_nothing_to_answer_from_is_told_so():
    with endpoint(*[Say("Tea.")] * 4):
        asked = [
            teashi("ask", "Which sold most?"),
            teashi("ask", "-c", "And least?"),
            teashi("ask", "Which sold most?", stdin="tea 3, coffee 2"),
            teashi("ask", "Which sold most?", "--data", CUSTOMERS),
        ]
    assert [done.stdout for done in asked] == ["Tea.\n"] * 4
    assert ["answers from memory" in done.stderr for done in asked] == [True, False, False, False]
