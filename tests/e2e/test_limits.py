"""Limits of docs/limits.md, passed at their real size. Others are marked `limit` among their areas' tests."""

import http.client
import json
import os
import re
from contextlib import aclosing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from nicegui import Client
from nicegui.page import page
from starlette.requests import Request

from teashi import Agent, ConfigError, ToolError
from teashi.agent.evals import load_suite
from teashi.agent.rendering.markup import table_html
from teashi.agent.rendering.report import report_html
from teashi.core.calls import File
from teashi.core.events import Shown
from teashi.hub import WireRecord
from teashi.models.draft import Draft
from teashi.models.schemas import InexpressibleError, portable
from teashi.models.service import StuckError
from teashi.models.small import SmallModel
from teashi.models.small.data import Column, Table, best_fitting
from teashi.results.charts.series import chart_for
from teashi.results.copies import retyped_numbers
from teashi.tables.recognise import find_table
from teashi.testing import ScriptedModel, call
from teashi.web.views.charts import chart_view
from teashi.web.views.tables import TableView
from teashi.web.workspace import Workspace
from tests.support.agents import add, results_seen, scripted_run, statuses
from tests.support.commands import endpoint, teashi, teashi_here
from tests.support.data_server import opened, read, saved
from tests.support.embedded import Scripted
from tests.support.providers import Raw
from tests.support.results import calls_of
from tests.support.services import call_bundled
from tests.support.serving import served

limit = pytest.mark.limit


def sparse(name, size, start=b""):
    """A file that takes no time to write."""
    os.truncate(path := saved(start, name), size)
    return path


@limit("A config file or eval suite")
def test_a_config_or_suite_of_over_64_mib():
    with pytest.raises(ConfigError, match="over 64 MB"):
        Agent(config=sparse("teashi.json", 10**10))
    with pytest.raises(ConfigError, match="over 64 MB"):
        load_suite(sparse("suite.yaml", 64 * 2**20 + 1))


@limit("Values in a YAML suite, with aliases written out")
def test_a_suite_whose_aliases_multiply():
    levels = [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    text = "\n".join(["cases: [{ask: Hello}]", "context:", "  a0: &a0 [1]", *levels])
    with pytest.raises(ConfigError, match="over 1,000,000 values"):
        load_suite(saved(text, "suite.yaml"))


@limit("A workbook", "A JSON document (not JSON Lines)")
async def test_a_workbook_or_json_document_of_over_200_mb():
    with pytest.raises(ConfigError, match=r"200 MB\. Save it as CSV"):
        await read(sparse("t.xlsx", 200_000_001, b"PK\x03\x04"))
    with pytest.raises(ConfigError, match=r"200 MB\. Use JSON Lines"):
        await read(sparse("t.json", 200_000_001, b"[\n" + b'{"a": 1},\n' * 300_000))


@limit("Columns in a CSV, sheet, JSON or SQLite table")
async def test_a_json_record_of_over_4000_fields():
    with pytest.raises(ConfigError, match="the limit is 4,000"):
        await read(saved(json.dumps([{f"c{n}": n for n in range(4001)}]), "t.json"))


@limit("A value in a CSV")
async def test_a_csv_value_of_over_16_million_characters():
    with pytest.raises(ConfigError, match="line 3 has a value of over 16,000,000 characters"):
        await read(saved(f"id,note\n1,short\n2,{'x' * 16_000_001}\n"))


@limit("A query's text", "A query's result")
async def test_a_query_that_is_too_long_or_gives_too_much():
    async with opened(saved("a\n1\n")) as data:
        assert "longer than 100,000 characters" in await data.refusal("SELECT 1".ljust(100_001))
        assert "nested too deeply" in await data.refusal(f"SELECT {'(' * 40_000}1{')' * 40_000}")
        result = await data.call("query", sql="SELECT repeat('x', 100000) AS x FROM range(600)")
        assert (result["row_count"], result["total_row_count"]) == (499, 600)
        result = await data.call("query", sql="SELECT range FROM range(300000)")
        assert (result["row_count"], result["total_row_count"]) == (100_000, 300_000)


@limit("Python's `str(rows)`", "Growth of ragged text to fill a rectangle")
def test_text_that_is_too_costly_to_read_as_a_table():
    assert find_table(str([{"note": "x" * 1000}] * 3))
    assert not find_table(str([{"note": "x" * 1000}] * 2000))
    assert not find_table("  ".join(f"c{n}" for n in range(20_000)) + "\n1  2" * 20_000)


@limit("Points")
def test_a_chart_of_over_a_million_points():
    names = [f"y{n}" for n in range(100)]
    calls = calls_of([dict.fromkeys(["x", *names], 1)] * 10_001)
    with pytest.raises(ToolError, match="1,000,000 points at most"):
        chart_for({"data": "$r1", "x": "x", "y": names, "kind": "line"}, calls)


@limit("Digits of a figure")
def test_a_number_of_over_100_digits():
    assert calls_of(int("7" * 100)).source("7" * 100) == "r1"
    assert calls_of("7" * 1_000_000).sources("7" * 1_000_000) == {}


@limit("Numbers in one call's lists")
def test_a_call_that_retypes_over_2000_numbers():
    closes = [n * n + 0.17 for n in range(1, 4000)]
    calls = calls_of(closes[:200])
    copied = [*closes[:200], 999.93]
    assert "999.93" in retyped_numbers({"code": f"a = {closes[200:300]}\nb = {copied}"}, calls)
    assert not retyped_numbers({"code": f"a = {closes[200:]}\nb = {copied}"}, calls)


@limit("Calls in a turn")
async def test_a_turn_of_over_256_calls():
    run, _ = await scripted_run([[call("add", a=n, b=1) for n in range(257)], "Done."], tools=[add])
    assert statuses(run) == ["ok"] * 256 + ["error"]
    assert "at most 256 calls" in run.calls[-1].result.text


@limit("A sub-agent's report", "Results, and failed calls, in a report")
async def test_a_report_of_over_8000_characters_and_20_results():
    member = ScriptedModel([[call("add", a=n, b=1) for n in range(21)], "word " * 1999 + "done."])
    turns = [call("delegate", agent="clerk", task="Add."), "Done."]
    _, lead = await scripted_run(turns, agents={"clerk": {"model": member, "tools": [add]}})
    (report,) = results_seen(lead.prompts[1])
    assert "2,000 more characters are in r1" in report
    assert report.count(" add(") == 20


@limit("Results, and failed calls, in a report")
async def test_a_report_of_over_20_failed_calls():
    member = ScriptedModel([[call("add", a=n) for n in range(21)], "It failed."])
    turns = [call("delegate", agent="clerk", task="Add."), "Done."]
    _, lead = await scripted_run(turns, agents={"clerk": {"model": member, "tools": [add]}})
    assert results_seen(lead.prompts[1])[0].count("Failed call") == 20


@limit("A table in the report")
async def test_a_pinned_table_of_over_1000_rows():
    run, _ = await scripted_run(["Hello."])
    report = report_html([run], [Shown("table", "Pinned", [{"a": "cell"}] * 1001)])
    assert report.count(">cell<") == 1000


@limit("A table on the screen")
def test_a_long_table_shows_50_rows():
    with Client(page("/"), request=Request({"type": "http", "headers": [], "path": "/"})) as client:
        view = TableView(find_table([{"a": "cell"}] * 10_000), "t")
    assert view._body.content.count(">cell<") == 50
    client.delete()


@limit("A row's prompt", "`--concurrency`")
async def test_a_batch_with_too_long_a_prompt_or_too_many_rows_at_once():
    async with Agent(ScriptedModel(["Hello."])) as agent:
        long, short = [outcome async for outcome in agent.batch(["x" * 2_000_001, "Hi"])]
        assert "over 2,000,000 characters" in long.error
        assert short.status == "completed"
        with pytest.raises(ConfigError, match="from 1 to 1,000"):
            await anext(agent.batch(["Hi"], concurrency=1001))


@limit("A reply's text, its reasoning, or one call's arguments")
def test_a_reply_of_over_2_million_characters_in_large_pieces():
    draft, piece = Draft("m", lambda event: None), " ".join(map(str, range(200_000)))
    for grow in (draft.add_text, draft.add_reasoning, draft.add_call().arguments.add):
        grow(piece)
        with pytest.raises(StuckError, match="2,000,000 characters"):
            grow(piece)


@limit("One streamed event, or a reply that is not streamed")
async def test_a_models_event_or_unstreamed_reply_of_over_32_mib():
    for status, kind in [(200, "text/event-stream"), (200, "application/json"), (400, "application/json")]:
        with endpoint(Raw(b"{" + b" " * 33 * 2**20, status, {"Content-Type": kind})):
            async with Agent(model_options={"retries": 0}) as agent:
                assert "over 32 MB" in (await agent.run("Hi")).error


@limit("A schema")
def test_a_schema_of_over_40_levels():
    schema = {"type": "string"}
    for _ in range(42):
        schema = {"type": "object", "properties": {"a": schema}}
    with pytest.raises(InexpressibleError, match="more than 40 deep"):
        portable(schema)


@limit("The name of a place or company")
async def test_a_name_of_over_100_characters():
    with pytest.raises(ToolError, match="one town or city"):
        await call_bundled("weather", "get_forecast", {"place": "x" * 101})


@limit("Its working folder, in a sandbox", "Its files")
async def test_python_that_fills_its_folder_or_leaves_too_large_a_file():
    async def run(code):
        return await call_bundled("python", "run_python", {"code": code}, options={"sandbox": "bubblewrap"})

    filling = "import os\nfor n in 'ab': os.posix_fallocate(os.open(n, os.O_CREAT | os.O_RDWR), 0, 129 << 20)"
    assert "No space left" in (await run(filling)).text
    large = await run("open('big', 'wb').truncate(32 * 2**20 + 1)")
    assert large.value["files_over_the_limit"] == ["big"]


@limit("Text piped to `ask`")
def test_over_2_mb_piped_in():
    done = teashi("ask", "Summarise this.", "--model", "vllm:unused", stdin="x" * 2_000_001)
    assert (done.returncode, "More than 2 MB" in done.stderr) == (2, True)


@limit("A request to `teashi serve` over HTTP")
async def test_a_request_of_over_64_mib_to_a_served_server(forks):
    async with served("weather") as url:
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        headers = {"Content-Type": "application/json", "Content-Length": str(64 * 2**20 + 1)}
        connection.request("POST", urlsplit(url).path, headers=headers)
        assert connection.getresponse().status == 413
        connection.close()


@limit("A sheet or CSV that is searched for several tables")
async def test_a_second_header_in_a_csv_too_large_to_divide():
    with pytest.raises(ConfigError, match=r"line 5003 \(name, age\) looks like the header"):
        await read(saved("item,qty\n" + f"{'x' * 1100},1\n" * 5000 + "\nname,age\nAnn,30\nBob,40\n"))


@limit("Lines above a header")
async def test_a_header_below_line_200():
    path = saved("A title\n" * 200 + "name,age\nAnn,30\n")
    with pytest.raises(ConfigError, match=r"line 201 has 2 values.*#header=LINE"):
        await read(path)
    assert (await read(path, header=201, separator=","))[0] == [{"name": "Ann", "age": 30}]


@limit("Objects in a JSON record that become columns", "Digits of an exact number")
async def test_deep_objects_stay_json_and_long_numbers_text():
    rows, _ = await read(saved(f'[{{"a": {{"b": {{"c": {{"d": 1}}}}}}, "n": {"7" * 39}}}]', "t.json"))
    assert rows == [{"a_b_c": {"d": 1}, "n": "7" * 39}]


@limit("The envelope around a table")
def test_a_table_in_too_deep_or_wide_an_envelope():
    table = {"a": {"b": {"c": {"d": [{"v": 1}, {"v": 2}]}}}}
    assert find_table(table).count == 2
    assert not find_table({"outer": table})
    assert not find_table(table | dict.fromkeys(map(str, range(200)), 0))


@limit("Calls in a reply")
def test_a_reply_of_over_1000_calls():
    draft = Draft("m", lambda event: None)
    for _ in range(1000):
        draft.add_call()
    with pytest.raises(StuckError, match="over 1,000 calls"):
        draft.add_call()


@limit("Columns shown for a query")
def test_the_embedded_model_is_shown_60_columns():
    columns = [*(Column(f"field{n}", "int") for n in range(3999)), Column("revenue", "int")]
    (shown,) = best_fitting([Table("t", columns)], "What was the revenue?")
    assert (len(shown.columns), shown.columns[-1].name) == (60, "revenue")


@limit("Earlier questions behind a follow-up query")
async def test_the_embedded_model_is_shown_3_earlier_queries():
    texts = [text for n in range(5) for text in (f"SELECT sum(sales) AS step{n} FROM t", "It is 5.")]
    inner, conversation = Scripted(*texts), None
    async with Agent(SmallModel(inner), data=[saved("sales\n5\n")]) as agent:
        for question in ["What are the total sales?", *["And what about their total sales?"] * 4]:
            asked = len(inner.requests)
            conversation = (await agent.run(question, conversation=conversation)).conversation
    assert re.findall(r"step\d", inner.read(asked)) == ["step1", "step2", "step3"]


@limit("Steps for one question")
async def test_the_embedded_model_stops_after_3_failures():
    inner = Scripted(*(f"SELECT max(profit{n}) FROM t" for n in range(9)))
    async with Agent(SmallModel(inner), data=[saved("sales\n5\n")]) as agent:
        assert statuses(await agent.run("Median sales?")) == ["error"] * 3


@limit("`eval --jobs`")
def test_over_64_jobs():
    assert "1<=x<=64" in teashi_here("eval", "suite.yaml", "--jobs", "65").stderr


@limit("Days of a forecast; results of a search")
async def test_asking_a_service_for_too_much():
    with pytest.raises(ToolError, match="16"):
        await call_bundled("weather", "get_forecast", {"place": "Tokyo", "days": 17})
    with pytest.raises(ToolError, match="20"):
        await call_bundled("search", "web_search", {"query": "x", "max_results": 21})


@limit("Its processes and threads, under bubblewrap")
async def test_python_may_start_64_processes():
    code = "import resource\nresource.setrlimit(resource.RLIMIT_NPROC, (65, 65))"
    result = await call_bundled("python", "run_python", {"code": code}, options={"sandbox": "bubblewrap"})
    assert "not allowed to raise maximum limit" in result.text


@limit("A table on the screen")
def test_a_wide_table_of_long_cells():
    html = table_html(find_table([dict.fromkeys(map(str, range(4000)), "x" * 100_000)]), [0])
    assert re.findall("x+…", html) == ["x" * 299 + "…"] * 200


@limit("An interactive chart")
def test_a_chart_of_over_20000_points_is_a_picture():
    picture = File(str(saved(b"png", "c.png")), "image/png")
    for count, kind in [(20_000, "nicegui-echart"), (20_001, "img")]:
        calls = calls_of([{"x": n, "y": n} for n in range(count)])
        with Client(page("/"), request=Request({"type": "http", "headers": [], "path": "/"})) as client:
            chart_view(chart_for({"data": "$r1", "x": "x", "y": "y", "kind": "line"}, calls), picture)
        assert kind in [element.tag for element in client.elements.values()]
        client.delete()


@limit("The wire log")
async def test_the_page_keeps_the_latest_1000_messages():
    async with aclosing(Workspace({"model": ScriptedModel([])})) as workspace:
        for n in range(1001):
            workspace._log(WireRecord(0, "s", "sent", f"{n:<30000}"))
        kept = [line.record.message for line in workspace.wire]
    assert (len(kept), kept[0]) == (1000, f"{1:<20000} …")


def test_every_listed_limit_is_tried():
    root = Path(__file__).parents[2]
    listed = re.findall(r"(?m)^\| (?!Limit )(.+?) \|", (root / "docs/limits.md").read_text("utf-8"))
    marks = (
        re.findall(r"(?s)@(?:pytest\.mark\.)?limit(\(.*?\))\n", path.read_text("utf-8"))
        for path in root.glob("tests/**/test_*.py")
    )
    tried = {name for found in marks for mark in found for name in re.findall(r'"(.+?)"', mark)}
    assert sorted(listed) == sorted(tried)
