import json
import os
import shlex
import sys
import webbrowser
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx2
import mcp
import pytest
from click.testing import CliRunner

from teashi.agent.history import open_store
from teashi.agent.setup import restored
from teashi.cli.main import main
from teashi.config import load_settings
from teashi.config.apps import apps
from teashi.config.documents import read_document
from teashi.config.layers import user_file
from teashi.core.errors import ConfigError
from teashi.core.specs import HttpSpec, StdioSpec
from tests.support.mcp_servers import RAW_SERVER, raw, raw_calc
from tests.support.mcp_servers_http import http_server
from tests.support.mcp_servers_raw import OWN_TOOLS
from tests.support.serving import shop, text_of, write


def teashi(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def user_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def test_set_show_unset():
    for line in ("model openai:x", "base-url http://h/v1", "max_steps 3", "allow a b__*", "instructions 123"):
        teashi(f"config set {line}")
    teashi("config unset max_steps")
    assert json.loads(teashi("config show --json").stdout) == {
        "model": "openai:x",
        "base_url": "http://h/v1",
        "instructions": "123",
        "allow": ["a", "b__*"],
        "max_steps": 25,
        "tool_timeout": 120,
        "servers": {},
    }
    assert "base_url now" in teashi("config set model anthropic:y").stderr
    assert "whole number" in teashi("config set max_steps many", 2).stderr
    assert "The settings are" in teashi("config set modle x", 2).stderr


def test_no_secret_is_shown():
    teashi("config set headers.X-Gateway s3cr")
    teashi("config set model_options.api_key s3cr")
    teashi("config set base_url https://me:s3cr@host/v1")
    teashi("config set data postgresql://me:s3cr@db/shop")
    teashi("servers add a 'run --api-key s3cr --token=s3cr' --env ANY=s3cr")
    teashi("servers add b 'https://h/s3cr0123456789abcdefghijklmn/mcp?key=s3cr' --header X:s3cr")
    for line in ("config show", "config show --json", "servers list", "servers list --json"):
        shown = teashi(line).output
        assert "run --api-key [hidden] --token=[hidden] (env: ANY)" in shown
        assert "s3cr" not in shown


@pytest.mark.parametrize("login", ["me:s3cr", "me@corp:s3cr", "me:s3/cr", "me:1234"])
def test_a_password_is_saved_only_where_it_is_private(login):
    line = f"config set data postgresql://{login}@db:5432/shop"
    assert "holds a secret" in teashi(f"{line} --project", 2).stderr
    assert not Path("teashi.json").exists()
    write(user_file(), "{}").chmod(0o644)
    assert "${VARIABLE}" in teashi(line).stderr
    assert (login in user_file().read_text(), user_file().stat().st_mode & 0o777) == (True, 0o600)
    assert login not in teashi("config show").output


def test_a_project_takes_variables_but_no_numbered_key():
    teashi("config set --project data 'mysql://${env:ME}:${env:PW}@db/shop' mysql://me@db:3306/shop")
    for rest in ("https://host/mcp --header X-Tenant:abc", f"x --env STRIPE=live_{'a1' * 12}"):
        assert "holds a secret" in teashi(f"servers add --project {rest}", 2).stderr
    teashi("servers add --project https://host/mcp --header X-Api-Version:2")
    assert "holds a secret" in teashi("servers add --project x --env API_KEY_2=s3cr", 2).stderr


@pytest.mark.parametrize("layout", ["%s", '{"servers": %s}', '{"mcp": {"servers": %s}}'])
@pytest.mark.parametrize("line", ["add --project weather", "export weather --to teashi.json"])
def test_a_server_is_written_beside_those_in_the_file(layout, line):
    file = write("teashi.json", layout % '{"old": {"command": "x"}}')
    keys = list(read_document(file))
    teashi(f"servers {line}")
    assert [spec.name for spec in load_settings(config=file).servers] == ["old", "weather"]
    teashi("servers remove --project weather")
    assert list(read_document(file)) == keys


def test_a_setting_does_not_hide_the_servers_of_a_bare_mapping():
    write("teashi.json", '{"old": {"command": "x"}}')
    assert "mcpServers" in teashi("config set --project max_steps 3", 2).stderr


def test_trust():
    write("teashi.json", '{"servers": ["weather"]}')
    assert "not trusted" in teashi("servers list").stderr
    assert "server weather" in teashi("config trust").stdout
    assert load_settings().servers


def test_added_servers_work_from_another_folder(monkeypatch, tmp_path):
    script, here = shop(), Path.cwd()
    teashi("servers add shop.py")
    teashi("servers add mine -- python -u shop.py")
    teashi("servers add -- uvx mcp-server-git --repository .")
    teashi("servers add https://example.com/mcp --transport sse")
    assert "already saved" in teashi("servers add shop.py", 2).stderr
    assert "does not apply" in teashi("servers add weather --header A:b", 2).stderr
    monkeypatch.chdir(tmp_path)
    saved = load_settings().servers
    assert saved[0].path == script
    assert saved[1:] == (
        StdioSpec(name="mine", command="python", args=("-u", "shop.py"), cwd=here),
        StdioSpec(name="git", command="uvx", args=("mcp-server-git", "--repository", "."), cwd=here),
        HttpSpec(name="example", url="https://example.com/mcp", transport="sse"),
    )
    teashi("servers remove shop")
    teashi("servers remove shop", 2)
    assert len(load_settings().servers) == 3


def test_a_project_server_is_saved_with_a_relative_path():
    shop()
    teashi("servers add --project shop.py")
    assert read_document(Path("teashi.json")) == {"mcpServers": {"shop": {"script": "shop.py"}}}
    assert load_settings().servers[0].path == Path("shop.py").absolute()


def test_import_finds_the_users_files_and_leaves_a_projects_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("KEY", "0123456789")
    write(apps()["claude-desktop"].file, '{"mcpServers": {"a": {"command": "x"}, "bad": {}}}')
    write(apps()["windsurf"].file, '{"mcpServers": {"a": {"command": "loses"}}}')
    project = write(
        ".vscode/mcp.json",
        '{"servers": {"p": {"command": "x", "args": ["${workspaceFolder}", "${env:KEY}"]}}}',
    )
    teashi("servers import --dry-run")
    assert load_settings().servers == ()
    said = teashi("servers import").stderr
    assert all(part in said for part in ("bad was not imported", "--replace", "import .vscode/mcp.json"))
    assert load_settings().servers == (StdioSpec(name="a", command="x"),)

    direct = load_settings(config=project).servers
    teashi("servers import .vscode/mcp.json")
    monkeypatch.chdir(tmp_path)
    assert load_settings().servers == direct
    assert "${env:KEY}" in teashi("servers list").stdout


@pytest.mark.parametrize(
    ("spec", "tool", "arguments", "answer"),
    [
        ("shop.py", "add", {"a": 88, "b": 102}, "190"),
        ("data --data sales.csv", "query", {"sql": "select sum(yen) from sales"}, "300"),
    ],
)
async def test_an_exported_server_works_from_the_app(spec, tool, arguments, answer):
    shop()
    write("sales.csv", "yen\n100\n200\n")
    before = '{\n  // mine\n  "theme": "dark",\n  "mcpServers": {"old": {"command": "x"}}\n}\n'
    target = write(apps()["claude-desktop"].file, before)
    teashi(f"servers export {spec} --to claude-desktop")
    teashi(f"servers export {spec} --to claude-desktop")
    assert [backup.read_text() for backup in target.parent.glob("*.bak")] == [before]
    assert target.read_text().startswith(before.partition("}}")[0])

    entry = list(read_document(target)["mcpServers"].values())[1]
    bare = {"PATH": os.defpath, "TEASHI_HOME": os.environ["TEASHI_HOME"]}
    server = mcp.StdioServerParameters(command=entry["command"], args=entry["args"], env=bare, cwd="/")
    async with mcp.Client(mcp.stdio_client(server, errlog=sys.__stderr__)) as client:
        assert answer in await text_of(client, tool, **arguments)


def test_export_never_writes_over_what_it_cannot_read():
    target = write("app.json", '{"mcpServers": {')
    assert "line 1" in teashi("servers export weather --to app.json", 2).stderr
    target.write_text(taken := '{"mcpServers": {"weather": {"command": "theirs"}}}')
    assert "--replace" in teashi("servers export weather --to app.json", 2).stderr
    assert (target.read_text(), list(Path().iterdir())) == (taken, [Path("app.json")])


def test_export_spells_each_apps_way(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "0123456789")
    teashi("servers add r https://example.com/mcp --header 'Authorization: Bearer ${MY_TOKEN}'")
    expected = load_settings().servers
    for app in apps().keys() - {"claude-desktop"}:
        teashi(f"servers export r --to {app}")
        assert "0123456789" not in apps()[app].file.read_text()
        (server,) = load_settings(config=apps()[app].file, servers=[]).servers
        assert (server.url, server.headers) == (expected[0].url, expected[0].headers)
    assert read_document(apps()["vscode"].file)["servers"]["r"]["type"] == "http"
    assert "serverUrl" in apps()["windsurf"].file.read_text()
    assert "no remote servers" in teashi("servers export r --to claude-desktop", 2).stderr


def test_export_of_a_command_finds_it_and_asks_before_writing_a_key(monkeypatch):
    for name, text in (("bin/npx", "#!/usr/bin/env node\n"), ("other/node", "")):
        write(name, text).chmod(0o755)
    here = Path.cwd()
    monkeypatch.setenv("PATH", f"{here}/bin:{here}/other")
    monkeypatch.setenv("MY_KEY", "0123456789")
    teashi("servers add t 'npx -y tavily-mcp' --env 'K=${MY_KEY}'")
    assert "--with-secrets" in teashi("servers export t --to app.json", 2).stderr
    write("app.json", "{}").chmod(0o644)
    teashi("servers export t --to app.json --with-secrets")
    assert Path("app.json").stat().st_mode & 0o777 == 0o600
    entry = read_document(Path("app.json"))["mcpServers"]["t"]
    assert (entry["command"], entry["env"]["K"]) == (f"{here}/bin/npx", "0123456789")
    assert entry["env"]["PATH"].startswith(f"{here}/other:{here}/bin:")


def test_check():
    write("shop.py", RAW_SERVER.read_text().replace("sys.argv[1]", "'{}'"))
    teashi("servers add unset 'x ${NOT_SET}'")
    result = teashi("servers check --json --server shop.py --server weather --server 'no-such-program x'", 1)
    found = {status["name"]: status for status in json.loads(result.stdout)}
    states = {name: status["state"] for name, status in found.items()}
    assert states == {"shop": "ready", "weather": "ready", "no-such-program": "failed", "unset": "failed"}
    assert (found["shop"]["tool_count"], found["shop"]["protocol_version"]) == (len(OWN_TOOLS), "2025-11-25")
    assert "NOT_SET" in found["unset"]["error"]
    assert teashi("servers check weather --server weather").stdout.startswith("weather\tready")


def test_check_waits_for_a_server_that_a_question_would_leave_behind(monkeypatch):
    monkeypatch.setattr("teashi.hub.server.START_WAIT_SECONDS", 0.001)
    write("raw.json", json.dumps({"mcpServers": {"calc": raw_calc()}}))
    assert teashi("servers check --config raw.json").stdout.startswith("calc\tready")


def test_wrong_arguments_of_a_call_get_its_parameters():
    said = teashi("call get_forecast {} --server weather", 1).stderr
    assert "It takes (place: string, days?: integer)" in " ".join(said.split())


def test_a_command_with_a_relative_path_is_not_continued_from_another_folder(home):
    had = {"folder": str(home), "servers": ["uvx mcp-server-time", "uvx mcp-server-git --repository ."]}
    with pytest.raises(ConfigError, match=r"--repository \.` names a path from"):
        restored(had, {})
    assert restored(had | {"folder": str(Path.cwd())}, {}) == {"servers": had["servers"]}


def test_login_is_for_remote_servers():
    teashi("servers add mine 'x y'")
    assert "has no login" in teashi("servers login mine", 2).stderr


def test_an_agent_is_exported_with_the_file_that_defines_it():
    config = write("teashi.json", '{"agents": {"analyst": {"servers": ["data"]}}}')
    sales = write("sales.csv", "a\n1\n")
    teashi("config trust")
    assert "--config teashi.json" in teashi("servers export --agent analyst --to app.json", 2).output
    line = "servers export --config teashi.json --data sales.csv --to app.json --agent"
    assert "no agent named" in teashi(f"{line} analist", 2).output
    teashi(f"{line} analyst")
    words = read_document(Path("app.json"))["mcpServers"]["analyst"]["args"]
    assert words[3:] == [
        "serve",
        "agent",
        "--agent",
        "analyst",
        "--config",
        str(config),
        "--data",
        str(sales),
    ]


def test_revoke_withdraws_always_and_names_what_is_still_allowed():
    teashi("config set allow calc__add")
    with closing(open_store()) as store:
        store.grant("a tool")
        told = teashi("config revoke").stderr
        assert not store.is_granted("a tool")
    assert ("Withdrew 1 " in told, "calc__add" in told) == (True, True)


def test_call_prints_the_result_as_it_was_sent():
    spec = raw()
    server = shlex.quote(shlex.join([spec.command, *spec.args]))
    sent = '{"content":"bare","price":1.10,"_meta":{"k":null}}'
    arguments = shlex.quote(json.dumps({"line": '{"jsonrpc":"2.0","id":ID,"result":' + sent + "}"}))
    assert "".join(teashi(f"call raw {arguments} --server {server} --json").stdout.split()) == sent
    assert json.loads(teashi(f"call crash --server {server} --json", 1).stdout)["isError"] is True


def test_json_output_hides_a_key_that_a_server_repeats():
    key = "0123456789"
    spec = raw(tools=[{"name": "t", "description": f"Uses {key}."}])
    entry = {"command": spec.command, "args": spec.args, "env": {"API_KEY": key}}
    write("app.json", json.dumps({"raw": entry}))
    [tool] = json.loads(teashi("tools --json --config app.json").stdout)
    assert tool["description"] == "Uses [hidden]."


def test_login_lets_later_commands_in(monkeypatch):
    monkeypatch.setattr(webbrowser, "open", partial(httpx2.get, follow_redirects=True, trust_env=False))
    with http_server() as site:
        site.tokens = {}
        teashi(f"servers add web {site.url}")
        assert "teashi servers login web" in teashi("servers check", 1).stderr
        teashi("servers login web --wire-log wire.log")
        assert "release done" in teashi("call release").stdout
    assert "tools/list" in Path("wire.log").read_text()


def test_a_saved_command_finds_its_folder_from_elsewhere(monkeypatch):
    here = Path.cwd()
    (here / "repo").mkdir()
    teashi("servers add git 'mcp-server-git --repository repo'")
    teashi("servers add time 'mcp-server-time --local-timezone UTC'")
    monkeypatch.chdir(here / "repo")
    assert {spec.name: spec.cwd for spec in load_settings().servers} == {"git": here, "time": None}


@pytest.mark.parametrize("command", ["servers add", "tools --server"])
@pytest.mark.parametrize(("path", "cause"), [("my_servers", "is a folder"), ("sales.csv", "with --data")])
def test_a_folder_or_a_data_file_is_no_server(command, path, cause):
    Path("my_servers").mkdir()
    write("sales.csv", "yen\n100\n")
    assert cause in teashi(f"{command} {path}", 2).stderr
    assert not load_settings().servers


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("npx -y files docs", ["-y", "files", "{here}/docs"]),
        ("npx files --root docs other", ["files", "--root", "{here}/docs", "other"]),
        ("npx run files", ["run", "files"]),
    ],
)
def test_export_makes_a_folder_absolute_but_not_the_package_of_its_name(monkeypatch, line, expected):
    here = Path.cwd()
    write("bin/npx", "").chmod(0o755)
    monkeypatch.setenv("PATH", f"{here}/bin")
    for folder in ("docs", "files"):
        (here / folder).mkdir()
    teashi(f"servers export '{line}' --name it --to app.json")
    written = read_document(Path("app.json"))["mcpServers"]["it"]
    assert (written["args"], written["cwd"]) == ([word.format(here=here) for word in expected], str(here))


def test_counts_are_worded_alike():
    write("two.json", '{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}')
    assert "Saved 2 servers in" in teashi("servers import two.json").stderr
    assert "Withdrew 0 standing approvals." in teashi("config revoke").stderr
    assert "Deleted 0 runs." in teashi("runs delete --older-than 1d").stderr
