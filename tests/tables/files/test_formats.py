import datetime
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest

from teashi.core.errors import ConfigError
from tests.support.data_server import opened, read, saved, tables_of_each

ROWS = [{"id": 1, "名前": "山田", "price": 1.5}, {"id": 2, "名前": None, "price": 20.25}]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def stored(book, name="book.xlsx"):
    book.save(name)
    return Path(name)


def database(script):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(script)
    return Path("shop.db")


async def test_text_formats():
    cases = [
        ("json", json.dumps(ROWS, indent=1)),
        ("json", json.dumps({"count": 2, "data": {"items": ROWS}})),
        ("json", pd.DataFrame(ROWS).to_json()),
        ("json", pd.DataFrame(ROWS).to_json(orient="split")),
        ("jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("json", json.dumps([{"page": 1}, ROWS])),
        ("json", json.dumps({"lat": 35, "daily": {key: [row[key] for row in ROWS] for key in ROWS[0]}})),
        ("xls", "id\t名前\tprice\n1\t山田\t1.5\n2\t\t20.25\n"),
        ("tsv", "id\t名前\tprice\n1\t山田\t1.5\n2\t\t20.25\n"),
    ]
    suffixes, texts = zip(*cases, strict=True)
    for text, tables in zip(texts, await tables_of_each(texts, suffixes), strict=True):
        assert tables[0] == ROWS, text


async def test_nested_and_late_keys():
    lines = [{"id": n} for n in range(1500)] + [{"id": -1, "home": {"city": "Osaka\0"}, "tags": ["a"]}]
    rows, _ = await read(saved("\n".join(map(json.dumps, lines)), "t.jsonl"))
    assert (len(rows), rows[-1]) == (1501, {"id": -1, "home_city": "Osaka", "tags": ["a"]})


async def test_json_lines_with_one_record():
    rows, _ = await read(saved('{"id": 1, "items": [{"a": 2}]}', "t.jsonl"))
    assert rows == [{"id": 1, "items": [{"a": 2}]}]


async def test_parquet_and_dataframes():
    frame = pd.DataFrame(ROWS)
    with duckdb.connect() as db:
        db.from_df(frame).write_parquet("[2024] t.parquet")
    assert (await read(Path("[2024] t.parquet")))[0] == ROWS
    assert (await read(frame.set_index("id")))[0] == ROWS


async def test_a_frame_keeps_years_in_its_index_and_rare_types():
    columns = {"n": pd.arrays.SparseArray([0, 5]), "z": [1j, 2j], "grade": pd.Categorical([3, None])}
    rows, _ = await read(pd.DataFrame(columns, index=[2023, 2024]))
    assert [list(row.values()) for row in rows] == [[2023, 0, "1j", 3], [2024, 5, "2j", None]]


async def test_a_late_value_decides_the_type_of_a_column_of_objects():
    ones = [1] * 5000
    frame = pd.DataFrame({"n": [*ones, 1.5, 1], "t": [*ones, "x", 1]}, dtype=object)
    async with opened(frame) as data:
        assert await data.rows("SELECT * FROM df WHERE n > 1") == [{"n": 1.5, "t": "x"}]


async def test_formulas_that_were_never_calculated_are_told():
    _, notices = await read(stored(workbook(s=[["n", "twice"], [1, "=A2*2"]])))
    assert "these columns are empty: twice. If they hold formulas" in notices


async def test_every_sheet_is_a_table():
    day = datetime.date(2024, 1, 5)
    sales = [["Sales, 2024"], [], ["area", "day", "code", "yen"], ["East", day, "007", 0.1 + 0.2]]
    book = workbook(売上=[*sales, [None, day, "100", 5]], empty=[], areas=[["area", "boss"], ["East", "Ann"]])
    book["売上"].merge_cells("A4:A5")
    async with opened(stored(book)) as data:
        assert await data.rows(
            "SELECT day, code, yen, boss FROM 売上 JOIN areas USING (area) ORDER BY 2"
        ) == [
            {"day": "2024-01-05", "code": "007", "yen": pytest.approx(0.3, abs=0), "boss": "Ann"},
            {"day": "2024-01-05", "code": "100", "yen": 5, "boss": "Ann"},
        ]


async def test_a_message_names_the_sheets_own_row():
    rows = [["name", "v"], ["a", 1], [], [], ["b", 2], ["c", "soon"]]
    assert "row 6 has 'soon'" in (await read(stored(workbook(s=rows))))[1]


@pytest.mark.limit("A workbook")
async def test_a_sheet_that_spans_billions_of_cells_is_refused():
    book = workbook(s=[["a"], [1]])
    book["s"]["XFD1048576"] = "x"
    with pytest.raises(ConfigError, match="Delete stray cells"):
        await read(stored(book))


async def test_a_header_of_two_rows():
    rows = [["shop", "East", None, "West", None], [None, "qty", "yen", "qty", "yen"], ["A", 1, 5, 3, 9]]
    assert (await read(stored(workbook(s=rows))))[0] == [
        {"shop": "A", "East qty": 1, "East yen": 5, "West qty": 3, "West yen": 9}
    ]


async def test_sqlite_is_copied_and_left_as_it_was():
    path = database(
        "CREATE TABLE items (id int, 名前 text, price real);"
        "INSERT INTO items VALUES (1, '山田', 1.5), (2, NULL, 20.25);"
        "CREATE VIEW names AS SELECT 名前 FROM items"
    )
    before = path.read_bytes()
    async with opened(path) as data:
        assert await data.rows("SELECT * FROM items") == ROWS
        assert await data.value("SELECT count(*) FROM names") == 2
    async with opened(path, hide="items.名前") as data:
        assert await data.rows("SELECT * FROM items WHERE id = 1") == [{"id": 1, "price": 1.5}]
        assert "no table names" in await data.refusal("SELECT * FROM names")
    assert path.read_bytes() == before


async def test_tables_are_named_after_files_and_prefixed_only_on_a_clash():
    books = [stored(workbook(s=[["v"], [n]]), f"{name}.xlsx") for n, name in enumerate(["a", "b"])]
    async with opened(saved("v\n5\n", "seattle-weather.csv"), *books) as data:
        assert await data.value("SELECT w.v + a.v + b.v FROM seattle_weather w, a_s a, b_s b") == 6


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.jsonl", '{"a": 1}\n{"a": 2}\n{"a":', {}, "line 3 is not valid JSON"),
        ("t.json", "[" * 100_000, {}, "nested too deeply"),
        ("t.xlsx", "PK\3\4 cut short", {}, "cannot be read as a workbook"),
        ("t.db", "not a database" * 20, {}, "cannot be read as a SQLite database"),
        ("t.parquet", "PAR1", {}, "cannot be read"),
        ("t.pdf", "%PDF", {}, "These are known: .csv"),
        ("t.csv", "a\n1\n", {"date": "dmy"}, "no option 'date'. Its options are: .*dates"),
        ("t.csv", "email\nx\n", {"hide": "emial"}, "hide names 'emial'"),
    ],
    ids=lambda value: str(value)[:12],
)
@pytest.mark.limit("Nesting of those, or of a JSON data file")
async def test_bad_input_is_explained(name, content, options, message):
    with pytest.raises(ConfigError, match=message):
        await read(saved(content, name), **options)


async def test_a_sheets_text_with_a_point_before_three_digits_is_not_guessed():
    book = openpyxl.Workbook()
    for row in [["paid", "due"], ["1,200", "2.800"], ["3,400", "6.800"]]:
        book.active.append(row)
    book.save("t.xlsx")
    with pytest.raises(ConfigError, match=r"'2\.800' in due could be"):
        await read(Path("t.xlsx"))
    assert (await read(Path("t.xlsx"), text="due"))[0][0]["paid"] == 1200
