import pickle

import pytest

from teashi.core.errors import ToolError
from teashi.tables import answers, apart, duck
from teashi.tables.records import query_records
from teashi.tables.sql import query_rows
from tests.support.data_server import opened, saved

TABLES = {"t": [{"v": 1}]}
COPIED_BY_THE_PARSER = "SELECT " + "CASE " * 20 + "v" + " WHEN 1 THEN 1 WHEN 2 THEN 2 END" * 20 + " FROM t"
COPIED_BY_THE_PLANNER = "SELECT " + "nullif(" * 30 + "v" + ", 1)" * 30 + " FROM t"
NESTED_ROWS = "SELECT r AS a, r AS b, r AS c FROM (" * 30 + "FROM t" + ") r" * 30


@pytest.mark.limit("Memory for a query of files or results")
async def test_short_sql_that_multiplies_itself_is_stopped(monkeypatch):
    monkeypatch.setattr(duck, "QUERY_BYTES", 30_000_000)
    with pytest.raises(ToolError, match=r"more than 0\.03 GB"):
        await query_rows(TABLES, COPIED_BY_THE_PARSER)
    async with opened(saved("v\n1\n")) as data:
        assert "more than 0.03 GB" in await data.refusal(COPIED_BY_THE_PLANNER)


@pytest.mark.limit("A query's time")
async def test_planning_that_never_ends_is_stopped(monkeypatch):
    async with opened(saved("v\n1\n")) as data:
        monkeypatch.setattr(answers, "QUERY_SECONDS", 0.1)
        assert "stopped after 0.1 seconds" in await data.refusal(NESTED_ROWS)


async def test_a_worker_is_used_again_and_ends_in_mid_query_when_teashi_does():
    await query_rows(TABLES, "FROM t")
    worker = apart._idle[-1]
    with pytest.raises(ToolError, match="no table u"):
        await query_rows(TABLES, "FROM u")
    assert apart._idle[-1] is worker

    endless = "SELECT count(*) FROM range(1000000) a, range(1000000) b WHERE a.range + b.range < 0"
    apart._send((duck.QUERY_BYTES, 600, query_records, (TABLES, endless)), worker.process.stdin)
    assert pickle.load(worker.process.stdout) == worker.process.pid
    worker.process.stdin.close()
    assert worker.process.wait(30) == 1
    assert (await query_rows(TABLES, "FROM t"))["rows"] == [{"v": 1}]
