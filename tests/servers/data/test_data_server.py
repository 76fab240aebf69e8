import asyncio
from pathlib import Path

import duckdb
import pytest

from teashi import Agent
from teashi.core.errors import ToolError
from teashi.tables import answers, duck
from teashi.tables.sql import query_rows
from teashi.testing import ScriptedModel, call
from tests.support.data_server import opened, saved

CUSTOMERS = """name,tier,spent,joined
Ann,gold,150000,2024-01-15
Bob,gold,90000,2024-02-01
O'Neil,silver,200000,2024-03-01
Di,gold,100000,2024-04-01
"""
ENDLESS = "SELECT count(*) FROM range(1000000) a, range(1000000) b WHERE a.range + b.range < 0"
OUTSIDE = [
    "SELECT * FROM read_csv('private.csv')",
    "SELECT * FROM 'private.csv'",
    "SELECT * FROM read_text('private.csv')",
    "SELECT * FROM glob('*')",
    "COPY (SELECT 1) TO 'written.csv'",
    "WITH a AS (COPY (SELECT 1) TO 'written.csv') SELECT * FROM a",
    "ATTACH 'written.db'",
    "EXPORT DATABASE 'written'",
    "LOAD 'private.csv'",
    "SET enable_external_access = true",
    "DELETE FROM customers",
    "WITH a AS (INSERT INTO customers (name) VALUES ('x') RETURNING *) SELECT * FROM a",
]


@pytest.fixture
def customers():
    return saved(CUSTOMERS, "customers.csv")


async def test_the_model_knows_the_tables_before_its_first_step(customers):
    search = call("data__search_customers", tier="gold", spent_min=100_000)
    model = ScriptedModel([search, "Ann and Di."])
    async with Agent(model, data=[customers]) as agent:
        run = await agent.run("Which gold customers spent 100000 or more?")
    line = "customers (4 rows): name text, tier text ['gold', 'silver'], spent int, joined date"
    assert line in model.prompts[0].system
    assert "Ann" not in model.prompts[0].system
    assert [row["name"] for row in run.calls[0].result.value["rows"]] == ["Ann", "Di"]


async def test_search(customers):
    async with opened(customers) as data:
        assert data.tool("search_customers").input_schema["properties"]["tier"]["enum"] == ["gold", "silver"]
        top = await data.call(
            "search_customers", joined_to="2024-03-01", sort_by="spent", descending=True, limit=1
        )
        assert (top["rows"][0]["name"], top["total_row_count"]) == ("O'Neil", 3)
        assert (await data.call("search_customers", name_contains="o'n"))["row_count"] == 1
        with pytest.raises(ToolError, match="Write YYYY-MM-DD"):
            await data.call("search_customers", joined_from="' OR true --")


async def test_a_cut_result_says_so_with_the_full_count(customers, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ROWS", 3)
    async with opened(customers) as data:
        result = await data.call("query", sql="SELECT * FROM customers")
    assert (result["row_count"], result["note"]) == (3, "Cut to the first 3 of 4 rows.")


async def test_errors_tell_the_model_what_there_is(customers):
    async with opened(customers) as data:
        assert "The tables are: customers." in await data.refusal("SELECT * FROM clients")
        assert "customers has: name, tier, spent, joined." in await data.refusal("SELECT age FROM customers")


async def test_sql_reaches_nothing_but_the_tables(customers):
    saved("secret\nswordfish\n", "private.csv")
    async with opened(customers) as data:
        for sql in [*OUTSIDE, "CREATE TEMP TABLE t AS SELECT 1", "SELECT 1; DROP TABLE customers"]:
            assert "swordfish" not in await data.refusal(sql)
        assert await data.value("SELECT count(*) FROM customers") == 4
    assert sorted(path.name for path in Path().iterdir()) == ["customers.csv", "private.csv"]


def test_the_connection_holds_without_the_statement_check():
    saved("secret\nswordfish\n", "private.csv")
    with duckdb.connect("tables.duckdb") as db:
        db.execute("CREATE TABLE customers (name text)")
    with duck.connect_locked("tables.duckdb") as db, db.cursor() as cursor:
        for sql in [*OUTSIDE, "INSTALL './private.csv'"]:
            with pytest.raises(duckdb.Error, match=r"(?i)disabled|read-only|locked"):
                cursor.execute(sql)
    assert not list(Path().glob("written*"))


async def test_a_url_in_sql_is_not_fetched(customers):
    visits = []
    async with await asyncio.start_server(lambda *streams: visits.append(streams), "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with opened(customers) as data:
            for sql in [
                f"SELECT * FROM '{url}/a.csv'",
                f"INSTALL httpfs FROM '{url}'",
                f"ATTACH '{url}/a.db'",
            ]:
                await data.refusal(sql)
    assert visits == []


@pytest.mark.limit("A query's time")
async def test_a_slow_query_is_stopped(customers, monkeypatch):
    async with opened(customers) as data:
        monkeypatch.setattr(answers, "QUERY_SECONDS", 0.2)
        assert "stopped after 0.2 seconds" in await data.refusal(ENDLESS)


async def test_a_cancelled_query_ends_and_the_next_one_runs(customers):
    async with asyncio.timeout(20), opened(customers) as data:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(data.rows(ENDLESS), 0.1)
        assert await data.value("SELECT 1") == 1


async def test_values_come_back_from_the_querys_process_as_they_were_written():
    tables = {"r1": [{"v": "1.50", "name": "東京"}]}
    assert (await query_rows(tables, "SELECT v, v * 1.1 AS w, repeat(name, 2) AS n FROM r1"))["rows"] == [
        {"v": "1.50", "w": 1.65, "n": "東京東京"}
    ]


async def test_a_wide_table_is_searched_and_not_sent_whole():
    names = [f"field{n}" for n in range(400)] + ["売上金額"]
    async with opened(saved(",".join(names), "wide.csv")) as data:
        assert "field1" not in data.toolset.instructions
        assert "売上金額 text" in await data.call("find_tables", query="今月の売上")


async def test_sql_over_results_is_locked_too():
    saved("secret\nswordfish\n", "private.csv")
    tables = {"r1": [{"day": "2024-01-05", "v": "1.50"}, {"day": "2024-02-05", "v": "2"}]}
    result = await query_rows(tables, "SELECT v, v * 2 AS twice FROM r1 WHERE month(day) = 1")
    assert result["rows"] == [{"v": "1.50", "twice": 3}]
    for sql in OUTSIDE[:2]:
        with pytest.raises(ToolError):
            await query_rows(tables, sql)
