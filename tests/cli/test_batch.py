import json
import signal
import subprocess
from pathlib import Path

import pytest

from teashi.agent.history import open_history
from tests.support.cluster import process, wait_for_line
from tests.support.commands import endpoint, printed_json, rest_of, teashi_here, teashi_path, terminal
from tests.support.fork_server import send_signal
from tests.support.ledger import Ledger, buyer_at_endpoint, wait_until
from tests.support.providers.script import Say

pytestmark = pytest.mark.usefixtures("forks")


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_batch_that_is_stopped_and_then_killed_ends_with_no_write_doubled(tmp_path):
    ledger = Ledger(tmp_path)
    Path("rows.csv").write_text("item,wait\n007,0\ntea,99\n,0\nrice,0\n")
    command = ["batch", "rows.csv", "-p", "Order {item}:{wait}", "--config", ledger.config, "--yes"]
    command += ["--concurrency", 1, "-o", "out.jsonl"]
    with endpoint(otherwise=buyer_at_endpoint):
        ledger.hold.touch()
        with process([teashi_path(), *command], tmp_path / "log") as batch:
            wait_until(ledger.writes)
            batch.send_signal(signal.SIGINT)
            wait_for_line(batch, "Ending the rows that have begun.")
            ledger.hold.unlink()
            wait_for_line(batch, "4 rows: 1 completed, 3 not reached.")
            assert batch.wait() == 130
        with process([teashi_path(), *command], tmp_path / "log") as batch:
            wait_until(lambda: "tea" in ledger.writes())
            send_signal(batch, signal.SIGKILL)
        done = teashi_here(*command)

    assert (done.returncode, done.stdout) == (1, "")
    assert "3 completed, 1 failed" in done.stderr
    assert "Row 2: r1 order may have run" in done.stderr
    found = lines(Path("out.jsonl").read_text())
    assert [[call["status"] for call in line["calls"]] for line in found] == [
        ["ok"],
        ["unknown", "denied"],
        [],
        ["ok"],
    ]
    assert found[0]["input"] == {"item": "007", "wait": "0"}
    assert found[2].keys() == found[0].keys()
    assert ledger.writes() == {"007": 1, "tea": 1, "rice": 1}


def test_in_a_terminal_it_prints_whole_lines_and_never_overwrites_its_rows():
    Path("rows.csv").write_text("質問\n一つ目\n")
    with endpoint(Say("はい\x9b")), terminal("teashi", "batch", "rows.csv") as child:
        text, status = rest_of(child)
    assert ('"answer":"はい\\u009b"' in text, "1 row: 1 completed." in text, status) == (True, True, 0)
    assert teashi_here("batch", "rows.csv", "-o", "./rows.csv").returncode == 2
    assert (
        "batch reads" in teashi_here("batch", "x.csv", "--data", "rows.csv#name=a", "-o", "rows.csv").stderr
    )
    assert Path("rows.csv").read_text() == "質問\n一つ目\n"


def test_a_killed_run_is_resumed_with_its_set_up_and_limits(tmp_path, home):
    ledger, secret = Ledger(tmp_path), "X-Team: s3cret-of-the-team"
    ask = ["ask", "Order tea:99 rice miso", "--config", ledger.config, "--max-steps", 3, "--header", secret]
    with endpoint(otherwise=buyer_at_endpoint) as model:
        with process([teashi_path(), *ask, "--yes"], tmp_path / "log") as run:
            wait_until(ledger.writes)
            send_signal(run, signal.SIGKILL)
        (listed,) = printed_json(teashi_here("runs", "list", "--json"))
        assert listed["status"] == "interrupted"
        assert "Give --header again" in teashi_here("runs", "resume", listed["id"]).stderr
        done = teashi_here("runs", "resume", listed["id"], "--header", secret, "--yes", "--json")
    assert "Resuming: Order tea:99 rice miso" in done.stderr
    assert "limit of 3 steps" in printed_json(done)["error"]
    assert ledger.writes() == {"tea": 1, "rice": 1}
    assert model.requests[-1].headers["x-team"] == "s3cret-of-the-team"
    assert not any(b"s3cret" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_when_its_reader_leaves_the_rows_that_have_begun_still_end(tmp_path):
    ledger = Ledger(tmp_path)
    Path("rows.csv").write_text("prompt\nOrder tea:0.1\nOrder rice:0.5\n")
    command = [teashi_path(), "batch", "rows.csv", "--config", ledger.config, "--yes"]
    with endpoint(otherwise=buyer_at_endpoint), subprocess.Popen(command, stdout=subprocess.PIPE) as batch:
        batch.stdout.close()
    with open_history() as history:
        assert [run.status for run in history.list()] == ["completed"] * 2
