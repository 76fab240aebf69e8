"""The examples S1 to S7, run as a user runs them, in both languages, with a scripted model."""

import json
import re
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import run_kernel

from tests.support.commands import endpoint, printed_json, rest_of, shell, teashi, terminal
from tests.support.databases import free_port
from tests.support.providers import Say, write_oci_config

pytestmark = pytest.mark.usefixtures("examples")

EXAMPLES = Path("examples")


def in_both_languages(english, japanese):
    return pytest.mark.parametrize(("question", "answer"), [english, japanese], ids=["en", "ja"])


@in_both_languages(
    ("Which gold-tier customers have a lifetime value of 100,000 yen or more?", "{name}: ¥{value:,}"),
    ("ゴールド会員で生涯価値が10万円以上の顧客は？", "{name}さん（{value:,}円）"),
)
def test_s1_gold_customers(question, answer):
    def list_them(request):
        rows = re.findall(r'"name":"([^"]+)".*?"lifetime_value":(\d+)', request.results[0])
        return Say("\n".join(answer.format(name=name, value=int(value)) for name, value in rows))

    search = Say(calls=[("data__search_customers", {"tier": "gold", "lifetime_value_min": 100_000})])
    with endpoint(search, list_them) as model:
        output = shell(sys.executable, EXAMPLES / "s1_customers.py", question).stdout

    assert "gold" in model.requests[0].tools["data__search_customers"]["properties"]["tier"]["enum"]
    gold = {"佐藤 花子": 182_000, "伊藤 さくら": 100_000, "中村 翔": 264_500, "佐々木 凛": 143_200}
    assert output.splitlines()[:4] == [answer.format(name=name, value=value) for name, value in gold.items()]
    assert re.findall("← (.*)", output) == [f"r1/rows/{row}/lifetime_value" for row in range(4)]


@in_both_languages(("What is 88 + 102?", "It is 190."), ("88 + 102 は？", "答えは190です。"))
def test_s2_a_first_server(question, answer):
    with (
        endpoint(Say(calls=[("calc__add", {"a": 88, "b": 102})]), Say(answer)) as model,
        terminal("sh", EXAMPLES / "s2_first_server.sh", question) as screen,
    ):
        screen.expect(r'calc → .*"method":"tools/call"')
        screen.expect(r'calc ← .*"190"')
        screen.expect(r"Run calc__add\?")
        screen.expect("lways")
        screen.sendline("y")
        text, status = rest_of(screen)

    assert (status, answer in text) == (0, True)
    assert "190" in model.requests[1].results[0]


PRICES = ("sample_stocks__get_prices", {"symbol": "ORCL", "start": "2025-04-01", "end": "2025-04-05"})
CHART = ("draw_chart", {"data": "$r1", "x": "date", "y": "close", "kind": "line"})
CLOSES = [
    (
        "Oracle's closes from 2025-04-01 to 2025-04-05?",
        "The closes were $141.43, $145.34, $136.74 and $127.81.",
    ),
    (
        "オラクルの2025年4月1日から4月5日の終値は？",
        "終値は141.43ドル、145.34ドル、136.74ドル、127.81ドルです。",
    ),
]


@in_both_languages(*CLOSES)
def test_s3_a_fifth_close_in_prose_is_caught_and_the_chart_has_four_points(question, answer):
    invented = Say(f"{answer} 2025-04-05: 130.57")
    with endpoint(Say(calls=[PRICES]), invented, invented, Say(calls=[CHART]), Say("OK")) as model:
        output = shell(sys.executable, EXAMPLES / "s3_prices_and_chart.py", question, "Chart it.").stdout

    assert "130.57" in model.requests[2].questions[-1]
    assert re.findall("No source: (.*)", output) == ["130.57"]
    assert "4 points" in model.requests[4].results[-1]
    assert Path(re.search("Chart: (.*)", output)[1]).read_bytes().startswith(b"\x89PNG")


def test_s3_a_fifth_close_in_plotting_code_is_caught():
    code = "closes = [141.43, 145.34, 136.74, 127.81, 130.57]\nprint(closes)"
    plot = Say(calls=[("python__run_python", {"code": code})])
    with endpoint(Say(calls=[PRICES]), plot, Say("It ended at 130.57.")) as model:
        servers = ["--server", EXAMPLES / "servers" / "sample_stocks.py", "--server", "python"]
        done = teashi("ask", "Chart Oracle.", *servers, "--yes", "--json", "--figures", "mark")

    assert re.search(r"Warning: .*130\.57", model.requests[2].results[-1])
    assert re.search(r"! .*130\.57", done.stderr)
    assert [(figure["text"], figure["source"]) for figure in printed_json(done)["figures"]] == [
        ("130.57", None)
    ]


@in_both_languages(("What is the weather in Tokyo?", "It is {}°C."), ("東京の天気は？", "気温は{}度です。"))
def test_s4_with_and_without_tools_on_dashscope(question, answer):
    def reply(request):
        if not request.tools:
            return Say(answer.format(25))
        if not request.results:
            return Say(calls=[("sample_weather__get_forecast", {"place": "東京"})])
        return Say(answer.format(18.4))

    with endpoint(provider="dashscope", otherwise=reply):
        done = shell("sh", EXAMPLES / "s4_compare.sh", question, COLUMNS="160")

    assert done.returncode == 0
    assert re.search(r"with tools.*without tools", done.stdout)
    assert re.search(r"get_forecast\(place=東京\).*No calls", done.stdout)
    assert "21.3" in done.stdout
    assert re.search(r"18\.4[^[]*│.*25\S*\[\?\]", done.stdout)


@in_both_languages(
    ("Fukuoka's weather and Toyota's share price?", "Fukuoka is at 20.9°C, and Toyota at ¥2,407."),
    ("福岡の天気とトヨタの株価は？", "福岡は20.9度、トヨタは2,407円です。"),
)
def test_s5_two_calls_at_once_over_http_on_vllm(question, answer):
    def calls(request):
        forecast, quote = (
            next(name for name in request.tools if name.endswith(end)) for end in ("forecast", "quote")
        )
        return Say(
            calls=[(forecast, {"place": "福岡"}), (quote, {"symbol": "7203"}), (forecast, {"place": "Oz"})]
        )

    port = free_port()
    with endpoint(calls, Say(answer), provider="vllm"):
        run = printed_json(shell("sh", EXAMPLES / "s5_http_server.sh", question, "--json", PORT=str(port)))

    assert (run["answer"], run["usage"]["requests"]) == (answer, 2)
    assert [call["status"] for call in run["calls"]] == ["ok", "ok", "error"]
    assert [figure["source"] for figure in run["figures"]] == ["r1/current/temperature", "r2/rows/0/price"]
    assert "Unknown place 'Oz'" in teashi("runs", "show", run["id"]).stdout


@in_both_languages(
    ("What is today's AI news?", "See [this]({})."), ("今日のAIニュースは？", "[記事]({})をご覧ください。")
)
def test_s6_a_claude_desktop_config_works_unchanged(question, answer, tmp_path, monkeypatch):
    # Tavily cannot be reached from a test, so this npx starts the sample server once it has the key.
    npx = tmp_path / "npx"
    server = EXAMPLES.absolute() / "servers" / "sample_search.py"
    npx.write_text(f'#!/bin/sh\n[ -n "$TAVILY_API_KEY" ] && exec "{sys.executable}" "{server}"\n')
    npx.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")

    def link(request):
        return Say(answer.format(re.search(r"https://[^\"]+", request.results[0])[0]))

    with (
        endpoint(Say(calls=[("tavily__web_search", {"query": "AI news"})]), link),
        terminal("sh", EXAMPLES / "s6_news.sh", question) as screen,
    ):
        screen.expect(r'Run tavily__web_search\?\s+query: "AI news"')
        screen.expect("lways")
        screen.sendline("y")
        text, status = rest_of(screen)

    assert (status, "https://example.com/news/small-models" in text) == (0, True)


def run_notebook(kernel, question):
    """The approvals that were asked for, and what the cells show."""
    cells = nbformat.read(EXAMPLES / "s7_notebook.ipynb", 4).cells
    sources = [cell.source for cell in cells if cell.cell_type == "code"]
    sources[1] = f"question = {question!r}"
    asked, shown = [], []

    def keep(message):
        assert message["msg_type"] != "error", message["content"]
        if message["msg_type"] == "execute_result":
            shown.append(message["content"]["data"])

    def approve(request):
        asked.append(request["content"]["prompt"])
        kernel.input("y")

    for source in sources:
        kernel.execute_interactive(source, allow_stdin=True, stdin_hook=approve, output_hook=keep, timeout=90)
    return asked, shown


def test_s7_a_notebook_on_cohere_at_oci(tmp_path, monkeypatch):
    """Both languages share a kernel, which takes seconds to start."""
    write_oci_config(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    look_up = Say("I will look up the prices.", calls=[PRICES])
    script = [
        turn for _, answer in CLOSES for turn in (look_up, Say(answer), Say(calls=[CHART]), Say("Here."))
    ]
    with endpoint(*script, provider="oci-cohere") as model:
        monkeypatch.delenv("OCI_GENAI_API_KEY", raising=False)
        with run_kernel(cwd=str(EXAMPLES)) as kernel:
            runs = [run_notebook(kernel, question) for question, _ in CLOSES]

    assert model.requests[0].headers["authorization"].startswith("Signature")
    for asked, (prices, frame, chart, steps) in runs:
        assert len(asked) == 1
        assert "I will look up the prices." in prices["text/html"]
        assert "<mark" not in prices["text/html"]
        assert json.dumps(frame["text/plain"]).count("2025-04-0") == 4
        assert "data:image/png;base64," in chart["text/html"]
        assert re.search("Replied.*CallRequested.*CallFinished.*Replied", steps["text/plain"], re.DOTALL)
