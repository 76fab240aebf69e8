import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from teashi import Agent
from teashi.core.errors import ConfigError
from teashi.core.jsonio import dumps
from teashi.core.specs import DataSpec
from teashi.tables import answers
from teashi.tables.databases.driver import DatabaseError
from teashi.tables.databases.source import _driver
from teashi.tables.jobs import Job
from teashi.testing import ScriptedModel, call
from tests.support import databases
from tests.support.data_server import opened, saved

pytestmark = pytest.mark.external

PASSWORD = "reader-s3cret"
SHOP = [
    "CREATE TABLE customers (id int PRIMARY KEY, name varchar(40), tier varchar(10), email varchar(40),"
    " spent decimal(22, 2), joined date)",
    "INSERT INTO customers VALUES (1, '山田', 'gold', 'secret1@x', 12345678901234567890.10, '2024-01-15'),"
    " (2, 'O''Neil', 'gold', 'secret2@x', 5.50, '2024-02-01'), (3, 'Cy', 'silver', 'secret3@x', NULL, NULL),"
    " (4, 'Di', 'silver', 'secret4@x', 1, '2024-03-01')",
    "CREATE TABLE orders (id int, customer int, total int)",
    "INSERT INTO orders VALUES (1, 1, 100), (2, 1, 50), (3, 2, 7)",
    "CREATE TABLE salaries (amount varchar(20))",
    "INSERT INTO salaries VALUES ('secret-pay')",
    "CREATE VIEW contacts AS SELECT name, email FROM customers",
    "CREATE TABLE digits (n int)",
    f"INSERT INTO digits VALUES {', '.join(f'({n})' for n in range(400))}",
]
ONLY = {
    "postgresql": [
        "COMMENT ON COLUMN orders.total IS 'with tax'",
        "CREATE FUNCTION pay() RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT amount FROM salaries'",
        "CREATE SCHEMA old",
        'CREATE TABLE old.orders ("Id" int, "order" int)',
        "INSERT INTO old.orders VALUES (9, 8)",
        f"CREATE USER reader PASSWORD '{PASSWORD}'",
        f"CREATE USER clerk PASSWORD '{PASSWORD}'",
        "REVOKE CREATE ON SCHEMA public FROM PUBLIC",
        "GRANT USAGE ON SCHEMA old TO reader",
        "GRANT SELECT ON ALL TABLES IN SCHEMA public, old TO reader",
        "ANALYZE",
    ],
    "mysql": [
        "ALTER TABLE orders MODIFY total int COMMENT 'with tax'",
        "CREATE FUNCTION pay() RETURNS text DETERMINISTIC RETURN (SELECT amount FROM salaries)",
        f"CREATE USER reader IDENTIFIED BY '{PASSWORD}'",
        f"CREATE USER clerk IDENTIFIED BY '{PASSWORD}'",
        "GRANT SELECT ON shop.* TO reader",
    ],
}
CLERK = ["GRANT SELECT (id, name) ON customers TO clerk", "GRANT SELECT, UPDATE (total) ON orders TO clerk"]
CHOSEN = {"tables": ["customers", "orders"], "hide": ["customers.email"]}
SLOW = "SELECT count(*) FROM digits a, digits b, digits c, digits d WHERE a.n + b.n + c.n + d.n < 0"


@pytest.fixture(scope="module")
def servers():
    with (
        pytest.MonkeyPatch.context() as patch,
        databases.postgres() as postgres,
        databases.mariadb() as mariadb,
    ):
        # PyMySQL reads the system's certificates for every connection, which is most of its cost.
        patch.setenv("SSL_CERT_FILE", os.devnull)
        for server in (postgres, mariadb):
            server.run(*SHOP, *ONLY[server.scheme], *CLERK)
        yield {"postgresql": postgres, "mysql": mariadb}


@pytest.fixture(params=["postgresql", "mysql"])
def server(servers, request):
    return servers[request.param]


def reader(server):
    return server.url("reader", PASSWORD)


def admin(server):
    return server.url("admin", databases.ADMIN_PASSWORD)


async def test_tables_are_described_with_comments_counts_and_labels(server):
    async with opened(admin(server), **CHOSEN, describe={"customers": "one row a person"}) as data:
        lines = data.toolset.instructions.splitlines()
    assert (
        "customers (4 rows; one row a person): id int, name text, tier text ['gold', 'silver'], spent number,"
        " joined date"
    ) in lines
    assert "orders (3 rows): id int, customer int, total int (with tax)" in lines
    assert "salaries" not in "".join(lines)


async def test_names_that_are_nearly_alike_stay_apart(server):
    upper = '"Twin"' if server.scheme == "postgresql" else "Twin"
    server.run("CREATE DATABASE twins")
    tables = [f"CREATE TABLE {upper} (v float4)", "CREATE TABLE twin (v float4)"]
    server.run(*tables, f"INSERT INTO {upper} VALUES (1.1)", "INSERT INTO twin VALUES (2)", database="twins")
    async with opened(server.url("admin", databases.ADMIN_PASSWORD, "twins")) as data:
        assert await data.value(f"SELECT v FROM {upper}") == 1.1
        assert await data.value("SELECT v FROM twin") == 2
        assert (await data.call("search_Twin", v_min=1.1, v_max=1.1))["row_count"] == 1
        name = "monthly_sales_by_customer_20"
        ctes = f"WITH {name}23 AS (SELECT 3 AS n), {name}24 AS (SELECT 4 AS n)"
        assert await data.value(f"{ctes} SELECT n FROM {name}24") == 4


async def test_values_can_be_withheld(server):
    async with opened(reader(server), values="false") as data:
        assert "gold" not in data.toolset.instructions + dumps([t.input_schema for t in data.toolset.tools])


async def test_values_come_back_exactly(server):
    async with opened(reader(server)) as data:
        rows = await data.rows("SELECT name, spent, joined FROM customers WHERE id = 1; -- the first")
        empty = await data.call("query", sql="SELECT name FROM customers WHERE name LIKE '%zz%'")
    assert dumps(rows) == '[{"name":"山田","spent":12345678901234567890.10,"joined":"2024-01-15"}]'
    assert empty["rows"] == []


async def test_ordinary_sql_works_with_columns_hidden(server):
    schema = "public" if server.scheme == "postgresql" else "shop"
    async with opened(reader(server), **CHOSEN) as data:
        for sql, expected in {
            "SELECT sum(total) FROM Customers c JOIN orders o ON o.customer = c.id WHERE name = '山田'": 150,
            f"SELECT max({schema}.customers.id) FROM {schema}.customers": 4,
            "SELECT customers.id FROM customers /* ; */ WHERE name = 'O''Neil'": 2,
            "WITH orders AS (SELECT * FROM orders WHERE total > 10) SELECT count(orders.id) FROM orders": 2,
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 5) SELECT max(i) FROM n": 5,
            "SELECT count(*) FROM customers WHERE id NOT IN (SELECT customer FROM orders)": 2,
            "SELECT round(avg(total), 1) FROM (orders JOIN customers ON customer = customers.id)": 52.3,
            "SELECT extract(year FROM min(joined) + INTERVAL '1' DAY) FROM customers": 2024,
            "SELECT count(*) FROM customers WHERE joined < now()": 3,
            "SELECT concat(lower(name), .5, '%') FROM customers WHERE id = 4": "di0.5%",
            "SELECT id FROM customers ORDER BY rank() OVER (ORDER BY id DESC) LIMIT 1": 4,
        }.items():
            assert await data.value(sql) == expected, sql


async def test_what_is_hidden_cannot_be_read(server):
    async with opened(admin(server), **CHOSEN) as data:
        assert "secret" not in dumps(await data.rows("SELECT * FROM customers"))
        assert "secret" not in dumps(await data.call("search_customers"))
        assert "customers has: id, name, tier, spent" in await data.refusal("SELECT email FROM customers")
        for sql in [
            "SELECT id FROM customers WHERE email LIKE 's%'",
            "SELECT c.email FROM customers c",
            "SELECT * FROM salaries",
            "SELECT * FROM contacts",
            "SELECT (SELECT amount FROM salaries) FROM orders",
            "SELECT 'a' UNION SELECT amount FROM salaries",
            "WITH salaries AS (SELECT * FROM salaries) SELECT * FROM salaries",
            "SELECT * FROM (WITH salaries AS (SELECT 1) SELECT * FROM salaries) a, salaries",
            "SELECT * FROM (TABLE salaries) s",
            "SELECT * FROM information_schema.columns",
            "SELECT most_common_vals FROM pg_stats",
            "SELECT pay()",
            "SELECT query_to_xml('SELECT * FROM salaries', true, true, '')",
            "SELECT * FROM ts_stat('SELECT to_tsvector(amount) FROM salaries')",
            "SELECT ('SELECT to_tsvector(amount) FROM salaries'::text).ts_stat",
            "SELECT '\\', amount FROM salaries -- '",
        ]:
            assert "secret" not in await data.refusal(sql)
        assert await data.rows("SELECT 1 AS a /*! , (SELECT amount FROM salaries) */") == [{"a": 1}]


async def test_a_whole_row_has_no_hidden_column(servers):
    async with opened(reader(servers["postgresql"]), hide="email") as data:
        row = await data.value("SELECT to_jsonb(c) FROM customers c WHERE id = 2")
    assert dumps(row) == '{"id":2,"name":"O\'Neil","tier":"gold","spent":5.50,"joined":"2024-02-01"}'


async def test_views_are_left_out_when_columns_are_hidden(server):
    async with opened(reader(server), hide=["customers.email"]) as data:
        assert "no table contacts" in await data.refusal("SELECT * FROM contacts")
        assert "contacts" in data.notices
    async with opened(reader(server)) as data:
        assert await data.value("SELECT count(*) FROM contacts") == 4


async def test_nothing_is_written_even_by_an_administrator(server):
    async with opened(admin(server)) as data:
        for sql in [
            "DELETE FROM orders",
            "DROP TABLE orders",
            "COMMIT; DELETE FROM orders",
            "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
            "SELECT * INTO copied FROM orders",
            "SELECT * FROM orders FOR UPDATE",
            "SET statement_timeout = 0",
        ]:
            assert "SELECT statement" in await data.refusal(sql)
    assert server.run("SELECT count(*) FROM orders") == [(3,)]


async def test_the_connection_itself_only_reads(server):
    for sql in ["DELETE FROM orders", "COMMIT; DELETE FROM orders", "DROP TABLE orders"]:
        with pytest.raises(DatabaseError), _driver(admin(server)).session(Job(), 5) as session:
            session.rows(sql)
    assert server.run("SELECT count(*) FROM orders") == [(3,)]


async def test_free_sql_asks_only_on_an_account_that_can_write(server):
    for url, approval in [
        (reader(server), "none"),
        (admin(server), "ask"),
        (server.url("clerk", PASSWORD), "ask"),
    ]:
        async with opened(url) as data:
            assert data.tool("query").approval == approval
            assert data.tool("search_customers").approval == "none"


async def test_an_always_covers_one_database(servers):
    asked = []

    def approve(request):
        asked.append(request.arguments["sql"])
        return "always"

    servers["postgresql"].run("CREATE DATABASE other")
    servers["postgresql"].run("CREATE TABLE t (n int)", database="other")
    conversation = None
    for number, database in enumerate(["shop", "shop", "other"]):
        url = servers["postgresql"].url("admin", databases.ADMIN_PASSWORD, database)
        model = ScriptedModel([call("data__query", sql=f"SELECT {number}"), "Done."])
        async with Agent(model, data=[url], approve=approve) as agent:
            run = await agent.run("Count.", conversation=conversation)
        conversation = run.conversation
        assert run.calls[0].status == "ok"
    assert asked == ["SELECT 0", "SELECT 2"]


async def test_with_no_one_to_ask_only_searches_run_and_no_password_is_stored(server, home):
    calls = [call("data__query", sql="SELECT * FROM orders"), call("data__search_orders", id=3)]
    model = ScriptedModel([calls, "Done."])
    async with Agent(model, data=[admin(server)]) as agent:
        run = await agent.run("What is order 3?")
    assert [made.status for made in run.calls] == ["denied", "ok"]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"What is order 3?" in stored
    assert databases.ADMIN_PASSWORD.encode() not in stored + model.prompts[-1].system.encode()


def test_the_command_line_shows_no_password(servers):
    command = [
        Path(sys.executable).with_name("teashi"),
        "call",
        "query",
        '{"sql": "SELECT * FROM customers"}',
    ]
    url = admin(servers["postgresql"]) + "#hide=email"
    done = subprocess.run([*command, "--data", url], capture_output=True, text=True, check=True)
    assert "山田" in done.stdout
    assert "secret1" not in done.stdout
    assert databases.ADMIN_PASSWORD not in done.stdout + done.stderr


async def test_values_that_python_has_no_type_for(servers):
    async with opened(reader(servers["postgresql"])) as data:
        assert await data.rows("SELECT 'infinity'::date AS a, '-infinity'::timestamptz AS b") == [
            {"a": "infinity", "b": "-infinity"}
        ]
    servers["mysql"].run(
        "CREATE TABLE shifts (done bit(1), spent time)", "INSERT INTO shifts VALUES (1, '25:30')"
    )
    async with opened(reader(servers["mysql"])) as data:
        assert await data.rows("SELECT * FROM shifts") == [{"done": 1, "spent": "25:30:00"}]
        assert await data.value("SELECT 1 FROM dual") == 1


async def test_an_account_sees_only_the_columns_that_it_may_read(server):
    async with opened(server.url("clerk", PASSWORD)) as data:
        assert await data.rows("SELECT * FROM customers WHERE id = 3") == [{"id": 3, "name": "Cy"}]


async def test_search(server):
    async with opened(reader(server), **CHOSEN) as data:
        found = await data.call(
            "search_customers", tier="gold", joined_to="2024-02-01", sort_by="spent", limit=1
        )
        assert ([row["id"] for row in found["rows"]], found["total_row_count"]) == ([2], 2)
        assert (await data.call("search_customers", name_contains="o'n"))["row_count"] == 1
        assert (await data.call("search_customers", name_contains="\\' OR 1=1 -- %"))["row_count"] == 0


async def test_a_cut_result_has_the_full_count(server, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ROWS", 2000)
    async with opened(reader(server)) as data:
        result = await data.call("query", sql="SELECT a.n, b.n FROM digits a, digits b")
    assert (result["row_count"], result["total_row_count"]) == (2000, 160_000)


async def test_a_slow_query_is_stopped(server):
    async with opened(reader(server), timeout="0.5") as data:
        assert "stopped after 0.5 seconds" in await data.refusal(SLOW)
        assert await data.value("SELECT 1") == 1


async def test_cancelling_stops_the_query_in_the_database(server):
    running = {
        "postgresql": "SELECT 1 FROM pg_stat_activity WHERE usename = 'reader' AND state = 'active'"
        " AND query LIKE '%< 0'",
        "mysql": "SELECT 1 FROM information_schema.processlist WHERE user = 'reader' AND info LIKE '%< 0'",
    }[server.scheme]
    async with opened(reader(server)) as data:
        task = asyncio.create_task(data.rows(SLOW))
        while not await asyncio.to_thread(server.run, running):
            assert not task.done()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert server.run(running) == []


async def test_files_and_databases_together(servers):
    targets = saved("tier,target\ngold,10\n", "targets.csv")
    mysql = DataSpec(reader(servers["mysql"]), {"name": "eu", "tables": "orders,digits"})
    postgres = DataSpec(reader(servers["postgresql"]), {"tables": "orders,customers"})
    async with opened(targets, postgres, mysql) as data:
        assert await data.value("SELECT target FROM targets") == 10
        assert await data.value("SELECT max(`total`) FROM eu_orders") == 100
        assert await data.value("SELECT max(total)::text FROM shop_orders") == "100"
        assert await data.value('SELECT "Id" FROM shop_old_orders') == 9
        assert '"Id" int, "order" int' in data.toolset.instructions
        refusal = await data.refusal("SELECT * FROM targets JOIN customers USING (tier)")
        assert "In DuckDB: targets. In PostgreSQL: customers." in refusal
        assert "The tables are: targets, " in await data.refusal("SELECT * FROM nothing")


async def test_300_tables_are_searched(server):
    comment = (
        "COMMENT ON TABLE t217 IS '返品 and refunds'"
        if server.scheme == "postgresql"
        else "ALTER TABLE t217 COMMENT '返品 and refunds'"
    )
    engine = "" if server.scheme == "postgresql" else "ENGINE = MEMORY"
    server.run("CREATE DATABASE large")
    tables = [f"CREATE TABLE t{n} (id int, field{n} int) {engine}" for n in range(300)]
    server.run(*tables, comment, "INSERT INTO t217 VALUES (1, 2)", database="large")
    async with opened(server.url("admin", databases.ADMIN_PASSWORD, "large")) as data:
        assert len(data.toolset.instructions) < 200
        assert [tool.name for tool in data.toolset.tools] == ["query", "find_tables"]
        for words in ("How many refunds were there?", "返品の件数"):
            assert (
                await data.call("find_tables", query=words)
                == "t217 (1 rows; 返品 and refunds): id int, field217 int"
            )
        assert await data.value("SELECT field217 FROM t217") == 2


@pytest.mark.parametrize("password", ["wrong-password", "pw1", "p@ss/w0rd", "12/ss#w0rd", "p%zzw0rd"])
async def test_no_message_shows_a_password(server, password):
    with pytest.raises(ConfigError, match=r"password|malformed") as caught:
        async with opened(server.url("reader", password)):
            pass
    assert password not in str(caught.value)
    assert "w0rd" not in str(caught.value)


async def test_a_misspelt_name_to_hide_is_an_error(server):
    with pytest.raises(ConfigError, match=r"hide names 'customers\.emial'"):
        async with opened(reader(server), hide=["customers.emial"]):
            pass
