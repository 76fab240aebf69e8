"""Plain questions, read without a model."""

import random

import duckdb
import pytest

from teashi.models.small.data import Column, Table
from teashi.models.small.plain.lookup import lookup_for
from teashi.models.small.plain.query import plain_query, sole_table

ORDERS = Table(
    "orders",
    [
        Column("order_id", "int"),
        Column("ordered", "date"),
        Column("customer", "text"),
        Column("region", "text", ("East", "West", "North")),
        Column("status", "text", ("Open", "Shipped")),
        Column("express", "text", ("No", "Yes")),
        Column("quantity", "int"),
        Column("unit_price", "number"),
        Column("weight_kg", "number"),
    ],
)
STAFF = Table(
    "社員",
    [
        Column("社員番号", "int"),
        Column("氏名", "text"),
        Column("部署", "text", ("営業部", "開発部")),
        Column("勤務地", "text", ("東京都", "京都府")),
        Column("年", "int"),
        Column("年齢", "int"),
        Column("売上", "int"),
    ],
)


async def never(start, options):
    raise AssertionError(f"The model was asked: {start} {options}")


async def first(start, options):
    return 0


@pytest.mark.parametrize(
    ("question", "select", "rest"),
    [
        ("How many orders are there?", "COUNT(*)", ""),
        ("how many open orders in the east", "COUNT(*)", "WHERE region = 'East' AND status = 'Open'"),
        ("How many express orders?", "COUNT(*)", "WHERE express = 'Yes'"),
        ("How many customers are in the West?", "COUNT(DISTINCT customer)", "WHERE region = 'West'"),
        ("Total quantity in East and West", "SUM(quantity)", "WHERE region IN ('East', 'West')"),
        ("Average unit price with a quantity of at least five", "AVG(unit_price)", "WHERE quantity >= 5"),
        ("How many orders weigh more than 2.5 kg?", "COUNT(*)", "WHERE weight_kg > 2.5"),
        ("Count orders with a price between 10 and 20", "COUNT(*)", "WHERE unit_price BETWEEN 10 AND 20"),
        ("How many orders on July 4, 2024?", "COUNT(*)", "WHERE ordered = '2024-07-04'"),
        ("How many orders after 2023?", "COUNT(*)", "WHERE ordered >= '2024-01-01'"),
        ("How many orders in May?", "COUNT(*)", "WHERE EXTRACT(MONTH FROM ordered) = 5"),
        (
            "How many orders in December 2024?",
            "COUNT(*)",
            "WHERE ordered >= '2024-12-01' AND ordered < '2025-01-01'",
        ),
        (
            "How many orders from Aug 5 through Aug 16, 2024?",
            "COUNT(*)",
            "WHERE ordered >= '2024-08-05' AND ordered < '2024-08-17'",
        ),
        ("Total quantity by region", "region, SUM(quantity)", "GROUP BY region ORDER BY region"),
        ("What is the highest unit price?", "MAX(unit_price)", ""),
        ("Which customer is order 2010 for?", "customer", "WHERE order_id = 2010"),
        ("Which customers have a quantity over 2000?", "customer, quantity", "WHERE quantity > 2000"),
        (
            "Which region has the fewest orders?",
            "region, COUNT(*)",
            "GROUP BY region ORDER BY COUNT(*) ASC LIMIT 1",
        ),
        (
            "Top three regions by quantity",
            "region, SUM(quantity)",
            "GROUP BY region ORDER BY SUM(quantity) DESC LIMIT 3",
        ),
        ("Which customer had the cheapest order?", "customer, unit_price", "ORDER BY unit_price ASC LIMIT 1"),
        ("How many orders prior to 2024?", "COUNT(*)", "WHERE ordered < '2024-01-01'"),
        ("How many units were sold in the East?", "SUM(quantity)", "WHERE region = 'East'"),
        ("Chart of orders by status", "status, COUNT(*)", "GROUP BY status ORDER BY status"),
        (
            "Which customer has the highest quantity?",
            "customer, SUM(quantity)",
            "GROUP BY customer ORDER BY SUM(quantity) DESC LIMIT 1",
        ),
        ("Westの数量の合計は？", "SUM(quantity)", "WHERE region = 'West'"),
    ],
)
async def test_the_words_settle_the_query(question, select, rest):
    assert await plain_query(question, ORDERS, never) == f"SELECT {select} FROM orders {rest}".strip()


@pytest.mark.parametrize(
    ("question", "select", "rest"),
    [
        ("東京都の社員は何人ですか？", "COUNT(*)", "WHERE 勤務地 = '東京都'"),
        ("京都の社員は何人ですか？", "COUNT(*)", "WHERE 勤務地 = '京都府'"),
        ("年齢が40歳以上の社員は誰？", "氏名, 年齢", "WHERE 年齢 >= 40"),
        ("2024年の営業部の売上はいくら？", "SUM(売上)", "WHERE 部署 = '営業部' AND 年 = 2024"),
        ("部署ごとの平均年齢は？", "部署, AVG(年齢)", "GROUP BY 部署 ORDER BY 部署"),
        ("部署別の売上を棒グラフにして", "部署, SUM(売上)", "GROUP BY 部署 ORDER BY 部署"),
        ("一番年齢が低いのは誰？", "氏名, 年齢", "ORDER BY 年齢 ASC LIMIT 1"),
        ("売上が最も多い部署は？", "部署, SUM(売上)", "GROUP BY 部署 ORDER BY SUM(売上) DESC LIMIT 1"),
        ("What is the average age?", "AVG(年齢)", ""),
    ],
)
async def test_and_in_japanese(question, select, rest):
    assert await plain_query(question, STAFF, never) == f"SELECT {select} FROM 社員 {rest}".strip()


@pytest.mark.parametrize(
    "question",
    [
        "How many orders are not shipped?",
        "How many urgent orders are there?",
        "How many orders are refunded?",
        "How many orders are from Kobe?",
        "How many orders were placed last week?",
        "How many orders in 2023 and 2024?",
        "How many orders on February 30, 2024?",
        "Which customers have more than 30 orders?",
        "Which orders have a price above average?",
        "What is the second highest quantity?",
        "What share of orders is open?",
        "What is the total value of order 12?",
        "Total quantity by month",
        "Is order 12 express?",
        "How many orders outside the East?",
        "List non-express orders",
        "How many orders to france?",
        "How many orders in the US?",
        "How many orders have a quantity over 5M?",
        "Give me 5 orders in the East",
        "What is the average bonus?",
        "Min and max quantity",
        "Which regions have an average quantity above 3?",
        "Which month had the most orders?",
        "Average quantity per month",
        "Open in East and shipped in West",
        "池袋店の数量の合計は？",
        "EastとWest別の数量の合計",
        "未出荷の注文は何件？",
        "常連の注文は何件？",
    ],
)
async def test_anything_more_is_left_to_the_model(question):
    assert await plain_query(question, ORDERS, first) == ""


@pytest.mark.parametrize("names", [["Jan", "Feb", "Mar"], ['"1月"', '"2月"', '"3月"']])
@pytest.mark.parametrize("question", ["What was the rate in March 1991?", "1991年3月はいくら？"])
async def test_a_month_may_be_a_column(question, names):
    table = Table("t", [Column("year", "int"), *(Column(name, "number") for name in names)])
    assert await plain_query(question, table, never) == f"SELECT {names[2]} FROM t WHERE year = 1991"


async def test_a_superlative_in_a_name_that_the_model_picks_ranks_nothing():
    table = Table("t", [Column("TMAX", "int"), Column("TMIN", "int"), Column("種別", "text", ("A", "B"))])
    question = "On how many days was the maximum temperature 90 or higher?"
    assert await plain_query(question, table, first) == "SELECT COUNT(*) FROM t WHERE TMAX >= 90"
    assert (await plain_query("一番多い種別は？", table, first)).startswith("SELECT 種別, COUNT(*)")


def test_a_question_with_no_name_needs_no_lookup():
    assert not lookup_for("Draw a bar chart of the total quantity of each region.", ORDERS)
    assert lookup_for("Draw a bar chart of the quantity of Acme in each region.", ORDERS)


async def test_a_database_is_not_left_to_rank_a_missing_value_first():
    table = Table("orders", ORDERS.columns, "PostgreSQL")
    sql = await plain_query("Which customer has the highest unit price?", table, never)
    assert sql.endswith("ORDER BY unit_price IS NULL, unit_price DESC LIMIT 1")


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("What is the total quantity in the West?", "orders"),
        ("What is the average credit?", "customers"),
        ("What is the total quantity of customers with credit over 5?", None),
        ("How many customers are in the West?", None),
    ],
)
def test_a_question_that_needs_two_tables_is_not_plain(question, name):
    customers = Table("customers", [Column("customer", "text"), Column("credit", "int")])
    table = sole_table(question, [ORDERS, customers])
    assert (table and table.name) == name


async def test_any_jumble_of_words_gives_a_query_that_runs_or_none():
    kinds = {"number": "DOUBLE"}
    database, chance = duckdb.connect(), random.Random(0)
    for table in (ORDERS, STAFF):
        columns = ", ".join(f"{c.name} {kinds.get(c.kind, c.kind)}" for c in table.columns)
        database.execute(f"CREATE TABLE {table.name} ({columns})")
    words = (
        "how many|which|total|average|top 3|most|lowest|oldest|latest|by|each|in|over|between|and|to|list|who"
        "|orders|customer|region|East|express|quantity|price|2024|May|31|0|-5|2024-13-01|Feb 29|'|{0}|\0"
        "|何人|一番|多い|は？|の|が|合計|平均|ごと|上位3|以上|から|2024年|13月|部署|営業部|売上|年齢|氏名"
    )
    made = 0
    for _ in range(400):
        question = chance.choice([" ", ""]).join(chance.choices(words.split("|"), k=chance.randint(1, 6)))
        if sql := await plain_query(question, chance.choice([ORDERS, STAFF]), first):
            database.execute(sql)
            made += 1
    assert made > 40
