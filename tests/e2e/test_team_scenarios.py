"""The examples S8 to S11, run as a user runs them, in both languages, with a scripted model."""

import re
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.commands import endpoint, printed_json, rest_of, shell, teashi, terminal
from tests.support.fork_server import send_signal
from tests.support.providers import Say

pytestmark = pytest.mark.usefixtures("examples")

EXAMPLES = Path("examples")


def in_both_languages(english, japanese):
    return pytest.mark.parametrize(("question", "answer"), [english, japanese], ids=["en", "ja"])


def calling(name, **arguments):
    return Say(calls=[(name, arguments)])


def plan(*states):
    tasks = zip(["Find the cause", "Write the advice"], states, strict=True)
    return "update_plan", {"tasks": [{"task": task, "state": state} for task, state in tasks]}


BY_MONTH = """SELECT monthname(date) AS month, sum(amount) AS sales,
sum(amount) FILTER (product = 'Hand Grinder') AS grinder FROM sales GROUP BY ALL"""


@in_both_languages(
    ("Why did sales rise, and what next?", "Sales rose from ¥23,600 to ¥60,600; the grinder sold ¥42,000."),
    ("売上が伸びた理由と次の一手は？", "売上は23,600円から6万600円に伸び、ミルが4万2,000円を占めました。"),
)
def test_s8_a_poor_report_is_sent_back_and_then_accepted(question, answer):
    script = [
        Say(calls=[plan("doing", "todo"), ("delegate", {"agent": "analyst", "task": "Why did sales rise?"})]),
        Say("Sales rose 87% because of the weather."),
        calling("delegate", agent="analyst", task="That is a guess. Query the data.", send_back="r2"),
        calling("data__query", sql=BY_MONTH),
        Say("The grinder brought ¥42,000 in June. See r4."),
        Say(calls=[plan("done", "doing"), ("delegate", {"agent": "writer", "task": "Advise, from r4."})]),
        Say("Keep the grinder in stock."),
        Say(answer),
    ]
    with endpoint(*script) as model:
        run = printed_json(shell("sh", EXAMPLES / "s8_team.sh", question, "--json"))

    lead, analyst, writer = model.requests[-1], model.requests[3], model.requests[6]
    assert "Unsourced figures: 87%" in lead.results[1]
    assert "No unsourced figures" in lead.results[2]
    assert ["Why did sales rise?" in analyst.questions[0], "a guess" in analyst.questions[1]] == [True, True]
    assert "60600" in writer.questions[0]
    assert ["data__query" in request.tools for request in (lead, analyst, writer)] == [False, True, False]
    assert (run["status"], run["answer"]) == ("completed", answer)
    sources = [re.sub(r"/\d+/", "/*/", figure["source"]) for figure in run["figures"]]
    assert sources == ["r4/rows/*/sales", "r4/rows/*/sales", "r4/rows/*/grinder"]

    shown = teashi("runs", "show", run["id"], COLUMNS="200").stdout
    assert re.search("☑ Find the cause\n *▸ Write the advice", shown)
    assert "! Unsourced figures: 87%\n" in shown
    assert "│ analyst ✓ r4 data__query" in shown
    assert re.search(r"tokens \(lead [\d,]+, analyst [\d,]+, writer [\d,]+\)", shown)


@in_both_languages(
    ("Who may buy the grinder?", "Likely buyers"), ("ミルを買いそうな顧客は？", "ミルの見込み客")
)
def test_s9_a_local_tool_puts_a_servers_result_on_the_dashboard(question, answer):
    script = [
        calling("sample_crm__find_likely_buyers", product="Hand Grinder", owns="Drip Kettle"),
        calling("add_to_dashboard", result="r1", x="name", y="spent", title=answer),
        Say("OK"),
    ]
    with endpoint(*script) as model:
        output = shell(sys.executable, EXAMPLES / "s9_likely_buyers.py", question).stdout

    assert "context" not in model.requests[0].tools["add_to_dashboard"]["properties"]
    assert f"Dashboard: {answer}" in output
    assert set(re.findall("'name': '(.*?)'", output)) == {
        "佐々木 凛",
        "伊藤 さくら",
        "小林 陽菜",
        "山田 悠真",
    }
    assert Path(re.search("Chart: (.*)", output)[1]).read_bytes().startswith(b"\x89PNG")


@in_both_languages(
    ("My kettle shows error E3.", "let it cool for 15 minutes"), ("ケトルにエラーE3が出ます。", "15分冷まし")
)
def test_s10_a_reply_is_drafted_from_a_past_ticket(question, answer):
    script = [
        calling("sample_crm__search_tickets", query=question),
        calling("draft_reply", subject="E3", body="$r1/rows/0/resolution"),
        Say("OK"),
    ]
    with endpoint(*script):
        output = shell(sys.executable, EXAMPLES / "s10_support.py", question).stdout

    assert answer in output.partition("Draft: E3\n")[2]


S11 = EXAMPLES / "s11_inventory.py"
RESEARCH = [
    calling("sample_inventory__search_stock"),
    calling(
        "data__query", sql="SELECT product, sum(quantity) AS units FROM sales GROUP BY 1 ORDER BY 2 DESC"
    ),
]
RESTOCK = calling("sample_inventory__adjust_stock", product="$r2/rows/0/product", change=30)


@pytest.fixture
def inventory(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path / "teashi-sample-inventory" / "inventory.db"


def adjustments(inventory):
    with closing(sqlite3.connect(inventory)) as database:
        return database.execute("SELECT product, change FROM adjustments").fetchall()


def asked_to_restock(screen, reason=""):
    screen.expect(rf'Run sample_inventory__adjust_stock\? *{reason}.*product: "Coffee Beans".*\[n\]o')


def until(condition):
    """Another process's files give no event to wait on."""
    while not condition():
        time.sleep(0.01)


def test_s11_killed_while_it_waits_for_approval_it_asks_again_and_writes_once(inventory):
    with endpoint(*RESEARCH, RESTOCK, Say("コーヒー豆の在庫は42個になりました。")):
        with terminal(sys.executable, S11, "人気の商品の在庫を30個増やして") as screen:
            asked_to_restock(screen)
            send_signal(screen, signal.SIGKILL)
            screen.wait()
        with terminal(sys.executable, S11) as screen:
            asked_to_restock(screen)
            assert adjustments(inventory) == []
            screen.sendline("y")
            text, status = rest_of(screen)

    assert adjustments(inventory) == [("Coffee Beans", 30)]
    assert (status, "在庫は42個" in text, "Coffee Beans: 42 in stock" in text) == (0, True, True)


def test_s11_killed_between_the_write_and_its_result_it_does_not_write_again(inventory):
    with endpoint(*RESEARCH, RESTOCK, RESTOCK, Say("The stock may have been adjusted.")) as model:
        with terminal(sys.executable, S11, "Add 30 to the stock of the most popular product.") as screen:
            asked_to_restock(screen)
            # A reader holds up the server's commit, so that teashi can be frozen with the call in flight.
            with closing(sqlite3.connect(inventory)) as reader:
                reader.executescript("BEGIN; SELECT * FROM stock")
                screen.sendline("y")
                until(inventory.with_name("inventory.db-journal").exists)
                send_signal(screen, signal.SIGSTOP)
            until(lambda: adjustments(inventory))
            send_signal(screen, signal.SIGKILL)
            screen.wait()
        with terminal(sys.executable, S11) as screen:
            asked_to_restock(screen, "The same call was sent before")
            screen.sendline("n")
            text, status = rest_of(screen)

    assert "The outcome is unknown" in model.requests[3].results[-1]
    assert adjustments(inventory) == [("Coffee Beans", 30)]
    assert (status, re.findall(r"adjust_stock: (\w+)", text)) == (0, ["unknown", "denied"])
