"""The manual's examples run, its commands exist, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from teashi import Agent, models
from teashi.cli.main import main
from teashi.config import load_settings
from teashi.core import specs
from tests.support.agents import EXAMPLES
from tests.support.commands import CALC, endpoint, shell, teashi
from tests.support.providers import Say

pytestmark = pytest.mark.usefixtures("forks")

ROOT = EXAMPLES.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *EXAMPLES.rglob("*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

BEST = "SELECT name, lifetime_value FROM customers ORDER BY lifetime_value DESC LIMIT 1"
MOVES = {
    "data__query": ("highest lifetime value", {"sql": BEST}, "中村 翔, with 264,500."),
    "calc__add": ("88 + 102", {"a": 88, "b": 102}, "It is 190."),
    "draft_reply": ("E3", {"subject": "E3", "body": "Let it cool."}, "Drafted."),
    "cancel_order": ("1042", {"order": 1042}, "It was refused."),
}


def blocks(page):
    """Each fenced block's language, the name to save it under if it has one, and its text."""
    for token in MarkdownIt().parse(page.read_text()):
        if token.type == "fence":
            language, _, title = token.info.partition(" title=")
            yield language, title.strip('"'), token.content


def save_files(page):
    shutil.copytree(EXAMPLES, "examples")
    for _, name, text in blocks(page):
        if name:
            Path(name).write_text(text)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    inline = (child for token in MarkdownIt().parse(page.read_text()) for child in token.children or ())
    for target in filter(None, (token.attrs.get("href") or token.attrs.get("src") for token in inline)):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            assert (linked := page.parent / name if name else page).exists(), target
            assert not anchor or anchor in anchors(linked), target


@each_page
def test_commands_and_their_options_exist(page):
    text = "".join(text for language, _, text in blocks(page) if language == "sh").replace("\\\n", " ")
    for line in re.findall(r"(?:^|\| )teashi (.*)", text, re.MULTILINE):
        command, words = main, shlex.split(re.split(r" [|>&]", line)[0], comments=True)
        while isinstance(command, click.Group) and not words[0].startswith("-"):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        command.make_parser(click.Context(command)).parse_args(words)


def passable_model(request):
    """Makes the call that an example's question needs, then answers."""
    for tool, (words, arguments, answer) in MOVES.items():
        if tool in request.tools and words in request.questions[-1]:
            if not request.results:
                return Say(calls=[(tool, arguments)])
            if "final_answer" in request.tools:
                return Say(calls=[("final_answer", {"name": "中村 翔", "lifetime_value": 264_500})])
            return Say(answer)
    return Say("Done.")


@pytest.mark.parametrize(
    ("page", "program"),
    [
        pytest.param(page, text, id=f"{page.name}:{index}")
        for page in PAGES
        for index, (language, name, text) in enumerate(blocks(page))
        if language == "python" and not name and page.name != "tutorial.md"
    ],
)
def test_python_examples_run_and_print_what_their_comments_say(page, program, capsys):
    save_files(page)
    Path("program.py").write_text(program)
    with endpoint(otherwise=passable_model):
        names = runpy.run_path("program.py", run_name="__main__")
    tests = [test() for name, test in names.items() if name.startswith("test_")]
    printed = capsys.readouterr().out
    assert printed.strip() or tests
    for promised in re.findall(r"print\(.*\)  # ([^a-z].*)", program):
        assert promised in printed


@pytest.mark.parametrize("name", ["configuration.md", "databases.md", "teams.md"])
def test_config_examples_load_without_a_complaint(name, monkeypatch):
    save_files(ROOT / "docs" / name)
    Path("calc.py").symlink_to(CALC)
    Path("sales.csv").symlink_to(EXAMPLES / "data" / "sales.csv")
    monkeypatch.setenv("WAREHOUSE_URL", "warehouse://sample")
    settings = load_settings(config="teashi.json")
    assert settings.servers
    assert not settings.notices
    Agent(config="teashi.json").close()


def test_a_file_of_functions_is_a_server():
    save_files(ROOT / "docs" / "writing-servers.md")
    assert teashi("call", "tax", '{"price": 1200}', "--server", "shop.py").stdout.strip() == "120"


def test_the_tutorial_from_top_to_bottom():
    save_files(page := ROOT / "docs" / "tutorial.md")
    monthly = "SELECT month, sum(units) AS units FROM sales GROUP BY month ORDER BY month"
    script = [
        *[Say(calls=[("shop__add", {"a": 88, "b": 102})]), Say("It is 190.")],
        *[Say(calls=[("data__query", {"sql": monthly})]), Say("165, then 219.")],
        *[Say(calls=[("draw_chart", {"data": "$r1", "x": "month", "y": "units", "kind": "bar"})]), Say("Ok")],
        *[Say(calls=[("reorder", {"tea": "matcha", "units": 50})]), Say("Drafted.")],
        Say(calls=[("delegate", {"agent": "keeper", "task": "What is in stock?"})]),
        *[Say(calls=[("shop__stock", {})]), Say("Matcha has 7 left."), Say("Matcha, with 7 left.")],
    ]
    screen = ""
    with endpoint(*script):
        for language, name, text in blocks(page):
            if not name:
                # A person would approve the first call.
                text = text.replace('102?" --server shop.py', '102?" --server shop.py --yes')
                Path("block").write_text(text, encoding="utf-8")
                done = shell(*(["sh", "-e"] if language == "sh" else [sys.executable]), "block")
                assert done.returncode == 0, done.stderr
                screen += done.stderr + done.stdout

    assert not re.search("✗|No source", screen)
    for shown in ["→ 190", "→ 165; 219", ".png", "r1 reorder", "→ 7"]:
        assert shown in screen


def register(monkeypatch, package, name):
    save_files(ROOT / "docs" / "contributing.md")
    module = type(sys)(name)
    vars(module).update(runpy.run_path(f"{name}.py"))
    monkeypatch.setitem(sys.modules, f"teashi.{package}.{name}", module)


async def test_a_provider_is_one_file_and_one_line(monkeypatch):
    register(monkeypatch, "models.providers", "example")
    monkeypatch.setitem(models._PROVIDERS, "example", "example")
    with endpoint(Say("Hello.")) as service:
        monkeypatch.setenv("EXAMPLE_API_KEY", os.environ["OPENAI_API_KEY"])
        async with Agent("example:any", base_url=service.url) as agent:
            assert (await agent.run("Hi")).answer == "Hello."


async def test_a_bundled_server_is_one_file_and_one_line(monkeypatch):
    register(monkeypatch, "servers", "units")
    before = specs.BUNDLED_SERVERS
    for module in [module for name, module in sys.modules.items() if name.startswith("teashi.")]:
        if vars(module).get("BUNDLED_SERVERS") is before:
            monkeypatch.setattr(module, "BUNDLED_SERVERS", (*before, "units"))
    async with Agent(servers=["units"]) as agent:
        assert (await agent.call("to_square_metres", {"tsubo": 121})).value == 400
