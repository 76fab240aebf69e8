from pathlib import Path

import openpyxl
import pytest

from teashi.core.errors import ConfigError
from tests.support.data_server import opened, saved, tables_of_each

ITEMS, STAFF = [["A", 1], ["B", 2], ["C", 3]], [["Ann", 30], ["Bob", 40]]


async def tables(source, **options):
    async with opened(source, **options) as data:
        found = [await data.call(tool.name) for tool in data.toolset.tools[1:]]
    return [[list(row.values()) for row in result["rows"]] for result in found]


async def test_two_tables_are_read_apart_with_the_larger_first():
    texts = [
        "Stock\nitem,qty\nA,1\nB,2\nC,3\nTotal,6\n\nStaff\n\nname,age\nAnn,30\nBob,40\n",
        "name,age\nAnn,30\nBob,40\n,\nitem,qty\nA,1\nB,2\nC,3\n",
        "item,qty,,name,age\nA,1,,Ann,30\nB,2,,Bob,40\nC,3,,,\n",
        "item,qty\nA,1\nB,2\nC,3\nname,age\nAnn,30\nBob,40\n",
        "品名,数量\nA,1\nB,2\nC,3\n合計,6\n担当者\n氏名,年齢\nAnn,30\nBob,40\n",
        "key,x\nAnn,30\nBob,40\nkey,y\nA,1\nB,2\nC,3\n",
        "April\nkey,v\nA,1\nB,2\nC,3\n\nMay\nkey,v\nAnn,30\nBob,40\n",
    ]
    for text, found in zip(texts, await tables_of_each(texts), strict=True):
        assert [[list(row.values()) for row in rows] for rows in found] == [ITEMS, STAFF], text


async def test_a_table_that_is_only_spaced_out_stays_whole():
    cases = [
        ("name,age\nAnn,30\nBob,40\n\nCy,unknown\nDi,20\nEd,3\n", 5),
        ("name,team\nAnn,x\nBob,y\n\nCy,z\nDi,w\nEd,v\n", 5),
        ("name,city,tel\nAnn,X,\nBob,Y,\n\nCy,Z,none yet\nDi,V,123\nEd,W,456\n", 5),
        ("name,age\nAnn,30\nBob,40\nCy,see note\nDi,20\nEd,3\n", 5),
        ("key,value\nprice,30\nqty,40\nname,Widget\nweight,20\nsize,3\n", 5),
        ("name,a,b\nAnn,1,2\nBob,3,4\nCy,ill,ill\nDi,5,6\nEd,7,8\n", 5),
        ("name,v\nA,1\nB,2\nname,v\nC,3\nD,4\n", 4),
        ("name,v\nA,1\nB,2\n\nname,v\nC,3\nD,4\n", 4),
        ("order,qty,,reason,refund\nA,1,,late,5\nB,2,,,\nC,3,,lost,6\n", 3),
        ("month,plan,,actual,gap\nJan,1,,2,1\nFeb,2,,2,0\nMar,3,,,\n", 3),
    ]
    for (text, count), found in zip(cases, await tables_of_each([text for text, _ in cases]), strict=True):
        assert list(map(len, found)) == [count], text


async def test_a_second_header_is_shown_by_other_types_below_it():
    text = "item,x\nA,1\nB,2\nC,3\nday,who\n2024-01-05,Ann\n"
    assert await tables(saved(text)) == [ITEMS, [["2024-01-05", "Ann"]]]


async def test_a_row_that_may_be_a_second_header_is_refused():
    path = saved("city,low,high\nX,1,2\nY,3,4\nteam,won,lost\nA,5,6\nB,7,8\n")
    with pytest.raises(ConfigError, match=r"line 4 \(team, won, lost\) looks like the header of a second"):
        await tables(path)
    assert list(map(len, await tables(path, header=1))) == [5]


async def test_parts_that_could_be_either_are_told():
    async with opened(saved("item,qty,,city,people\nA,1,,X,5\nB,2,,Y,6\n")) as data:
        assert "both sides of an empty one as one table" in data.notices


async def test_a_sheets_tables_have_names_titles_and_its_options():
    book = openpyxl.Workbook()
    for row in [
        ["item", "qty", "cost"],
        *([*row, 9] for row in ITEMS),
        [],
        ["担当者"],
        ["name", "age"],
        *STAFF,
    ]:
        book.active.append(row)
    book.save("shop.xlsx")
    async with opened(Path("shop.xlsx"), hide="Sheet.age") as data:
        assert await data.value("SELECT sum(qty) FROM shop") == 6
        assert await data.rows("SELECT * FROM Sheet_2") == [{"name": "Ann"}, {"name": "Bob"}]
        assert "Sheet_2 (2 rows; 担当者)" in data.toolset.instructions
        assert "Sheet from row 1, Sheet_2 from row 6" in data.notices
