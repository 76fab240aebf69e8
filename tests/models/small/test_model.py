"""The wrapper under the real agent, data server and built-ins, around a scripted model."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from teashi import Agent
from teashi.core.messages import Prompt, ToolSpec, UserMessage
from teashi.models.small import SmallModel
from teashi.models.small.grammar import CLOSE, OPEN
from tests.support.embedded import Scripted

DECLINE = "The query"


@pytest.fixture
def shops(tmp_path):
    lines = ["shop,Home Town,kind,sales"]
    lines += [
        f"s{n},{['Kobe', 'Nara'][n % 2]},{['cafe', 'bakery', 'bar'][n % 3]},{n * 11}" for n in range(300)
    ]
    lines += ['"a | b *c*",Ise,bar,9001', "[x](y),Ise,bar,9002", "plain,Ise,bar,9003"]
    (path := tmp_path / "shops.csv").write_text("\n".join(lines))
    return path


@pytest.fixture
def freely(monkeypatch):
    """No question is a plain one, so the model writes every query."""
    monkeypatch.setattr("teashi.models.small.plain.query.sole_table", lambda text, tables: None)


def calls(*wanted):
    return (
        OPEN
        + ", ".join(json.dumps({"name": name, "arguments": arguments}) for name, arguments in wanted)
        + CLOSE
    )


async def ask(questions, *texts, **options):
    inner, conversation = Scripted(*texts), None
    async with Agent(model=SmallModel(inner), store=":memory:", **options) as agent:
        for question in [questions] if isinstance(questions, str) else questions:
            run = await agent.run(question, conversation=conversation)
            assert run.status == "completed", run.error
            conversation = run.conversation
    assert not inner.texts
    return run, inner


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def closes(symbol: str, exchange: str = "", limit: int = 0) -> list[dict]:
    """Get daily closes."""
    return [{"day": f"2025-04-0{n}", "close": 100.5 + n, "volume": n * 7} for n in range(1, 5)]


async def test_sql_is_written_from_the_columns_and_only_the_values_mentioned(shops, freely):
    run, inner = await ask(
        "How many cafes are there?",
        "SELECT COUNT(*) FROM shops WHERE kind = 'cafe' AND \"Home Town\" = 'Kobe';",
        "There are 100 cafes.",
        data=[shops],
    )
    assert 'CREATE TABLE shops (shop TEXT, "Home Town" TEXT, kind TEXT, sales INT);' in inner.read(0)
    assert "'cafe'" in inner.read(0)
    assert not any(word in inner.read(0) for word in ("bakery", "Kobe", "Today"))
    assert run.calls[0].arguments == {"sql": "SELECT COUNT(*) FROM shops WHERE kind = 'cafe'"}
    assert run.answer == "There are 100 cafes."
    assert (run.usage.requests, run.usage.input_tokens) == (2, 20)


@pytest.mark.parametrize("sentence", ["There are 330 shops.", "There are many shops."])
async def test_a_sentence_that_does_not_copy_the_figure_gives_way_to_the_row(shops, sentence, freely):
    run, _ = await ask("How many shops?", "SELECT COUNT(*) AS n FROM shops;", sentence, data=[shops])
    assert run.answer == "The result:\n\n| n |\n| ---: |\n| 303 |"


@pytest.mark.parametrize("least", [9001, 9002])
async def test_rows_are_copied_as_text(shops, least, freely):
    sql = f"SELECT shop, sales FROM shops WHERE sales >= {least};"
    run, _ = await ask(f"Which shops have sales of {least} or more?", sql, data=[shops])
    rows = [r"| a \| b \*c\* | 9001 |", r"| \[x\](y) | 9002 |", "| plain | 9003 |"][least - 9001 :]
    assert run.answer.split("\n") == [
        f"Found {len(rows)} results:",
        "",
        "| shop | sales |",
        "| --- | ---: |",
        *rows,
    ]
    assert all(figure.source for figure in run.figures)


async def test_one_column_is_a_table_too(shops, freely):
    run, _ = await ask("Which kinds?", "SELECT DISTINCT kind FROM shops ORDER BY 1;", data=[shops])
    assert run.answer.endswith("| kind |\n| --- |\n| bakery |\n| bar |\n| cafe |")


async def test_a_long_result_says_that_it_is_cut(shops, freely):
    run, _ = await ask("List the shops", "SELECT * FROM shops;", data=[shops])
    assert "| s0 | Kobe | cafe | 0 |" in run.answer
    assert "only the first of 303 rows" in run.answer


async def test_no_rows_is_said_in_the_questions_language(shops, freely):
    run, _ = await ask(
        "salesが99999以上のshopは？", "SELECT * FROM shops WHERE sales >= 99999;", data=[shops]
    )
    assert run.answer == "該当するデータはありません。"


async def test_a_value_that_the_column_lacks_is_asked_again_and_the_reading_is_stated(shops, freely):
    sql = "SELECT COUNT(*) FROM shops WHERE kind = '{}';"
    run, inner = await ask(
        "How many shops are pubs?", sql.format("pub"), sql.format("bar"), "103.", data=[shops]
    )
    assert "'bakery', 'bar', 'cafe'" in inner.read(1)
    assert run.answer == "103.\n\nI took the question to mean: kind = 'bar'"


async def test_failed_sql_is_corrected_and_a_repeat_ends_the_attempt(shops, freely):
    bad = "SELECT sum(shop) FROM shops;"
    run, inner = await ask("Top sales?", bad, "SELECT max(sales) FROM shops;", "9,003.", data=[shops])
    assert "That failed" in inner.read(1)
    assert run.answer == "9,003."
    run, _ = await ask("Top sales?", bad, bad, data=[shops])
    assert run.answer.startswith("`data__query` gave no result")


@pytest.mark.parametrize(
    ("second", "builds_on"),
    [
        ("And in Kobe?", True),
        ("Are they in Kobe?", True),
        ("Shops in Kobe and their sales?", False),
        ("Which shops are in Kobe?", False),
    ],
)
async def test_only_a_follow_up_sees_the_earlier_query(shops, second, builds_on, freely):
    sql = "SELECT shop FROM shops WHERE kind = 'cafe'"
    run, inner = await ask(
        ["Which shops are cafes?", second], f"{sql};", f"{sql} AND \"Home Town\" = 'Kobe';", data=[shops]
    )
    assert ("cafe" in inner.read(1)) is builds_on
    assert ("cafe" in run.calls[-1].arguments["sql"]) is builds_on


async def test_a_follow_ups_figure_is_shown_as_its_row(shops, freely):
    sql = "SELECT COUNT(*) AS n FROM shops WHERE kind = 'cafe'"
    run, _ = await ask(
        ["How many cafes are there?", "And how many of those are in Kobe?"],
        f"{sql};",
        "100 cafes.",
        f"{sql} AND \"Home Town\" = 'Kobe';",
        data=[shops],
    )
    assert (
        run.answer == "The result:\n\n| n |\n| ---: |\n| 50 |\n\nI took the question to mean: kind = 'cafe'"
    )


async def test_many_tables_are_searched_first(tmp_path, freely):
    for n in range(25):
        (tmp_path / f"t{n}.csv").write_text("a,b\n1,2\n")
    (tmp_path / "boats.csv").write_text("hull,knots\nx,31\ny,12\n")
    run, inner = await ask(
        "What is the highest knots of the boats?",
        "SELECT max(knots) FROM boats;",
        "31 knots.",
        data=sorted(tmp_path.glob("*.csv")),
    )
    assert [call.tool for call in run.calls] == ["find_tables", "query"]
    assert "CREATE TABLE boats (hull TEXT, knots INT);" in inner.read(0)
    assert run.answer == "31 knots."


async def test_parallel_calls_are_made_once_and_the_prefix_only_grows():
    both = calls(("add", {"a": 1, "b": 2}), ("add", {"a": 3, "b": 4}))
    run, inner = await ask("What are 1 + 2 and 3 + 4?", both, both, "3 and 7.", tools=[add])
    assert [call.result.value for call in run.calls] == [3, 7]
    assert inner.read(1).startswith(f"{inner.read(0)}\n{both}")
    assert "draw_chart" not in inner.read(0) + inner.read(1)
    assert ["handle" in steer.grammar for _, steer in inner.requests[:2]] == [False, True]


@pytest.mark.parametrize("choice", [DECLINE, calls()])
async def test_it_can_answer_without_a_call(choice):
    run, inner = await ask("Hello!", choice, "Hi there.", tools=[add], instructions="Be warm.")
    assert (run.answer, list(run.calls)) == ("Hi there.", [])
    assert "Be warm." in inner.read(1)
    assert "add(" not in inner.read(1)


async def test_optional_values_that_nobody_asked_for_are_left_out():
    made = calls(("closes", {"symbol": "ORCL", "exchange": "LSE", "limit": 2}))
    run, _ = await ask("Get the closes of ORCL", made, DECLINE, "Here they are:", tools=[closes])
    assert run.calls[0].arguments == {"symbol": "ORCL"}
    assert run.answer.count("| 2025-04-0") == 4


async def test_a_call_with_made_up_values_is_not_made_and_the_answer_says_so():
    run, _ = await ask("Who wrote Hamlet?", calls(("add", {"a": 4, "b": 7})), "Shakespeare.", tools=[add])
    assert not run.calls
    assert run.answer == "Shakespeare.\n\nI did not call `add`, because the question does not give its a, b."


async def test_a_number_that_the_query_lacks_is_asked_for_and_else_reported(shops, freely):
    without, question = "SELECT COUNT(*) FROM shops WHERE kind = 'bar'", "How many bars sold over 3,000?"
    run, inner = await ask(question, f"{without};", f"{without} AND sales > 3000;", "12.", data=[shops])
    assert "must use the number 3000" in inner.read(1)
    assert run.answer == "12."
    run, _ = await ask(question, f"{without};", f"{without};", data=[shops])
    assert run.answer.endswith("| 103 |\n\nThe query does not use the question's 3000.")


async def test_a_japanese_question_about_english_columns_takes_one_request(shops, freely):
    run, inner = await ask("売上が最も低いのは？", "SELECT min(sales) AS n FROM shops;", data=[shops])
    assert len(inner.requests) == 1
    assert run.answer == "結果は次のとおりです。\n\n| n |\n| ---: |\n| 0 |"


async def test_a_table_is_charted_by_handle_in_a_follow_up():
    run, _ = await ask(
        ["Get the closes of ORCL", "Now plot the closes as a bar chart."],
        calls(("closes", {"symbol": "ORCL"})),
        DECLINE,
        "Here they are:",
        DECLINE,
        tools=[closes],
    )
    assert run.calls[-1].arguments == {"data": "$r1", "x": "day", "y": "close", "kind": "bar"}
    assert [file.mime_type for file in run.files] == ["image/png"]


async def test_a_total_is_computed_and_not_guessed():
    run, _ = await ask(
        "What is the total volume of ORCL?",
        calls(("closes", {"symbol": "ORCL"})),
        "SELECT sum(volume) FROM r1;",
        DECLINE,
        "It is 70.",
        tools=[closes],
    )
    assert run.answer == "It is 70."
    assert run.figures[0].source.startswith("r2")


async def test_a_tool_that_was_found_is_called_by_its_own_name():
    def named(n):
        def tool() -> int:
            return n

        tool.__name__, tool.__doc__ = f"thing_{n}", "Unrelated."
        return tool

    run, inner = await ask(
        "What is 1 plus 2?",
        calls(("find_tools", {"query": "add"})),
        calls(("add", {"a": 1, "b": 2})),
        DECLINE,
        "It is 3.",
        tools=[*map(named, range(70)), add],
    )
    assert "add(a: integer, b: integer)" in inner.read(1)
    assert (run.calls[-1].result.value, run.answer) == (3, "It is 3.")


async def test_a_typed_answer():
    class Sum(BaseModel):
        total: int

    made = calls(("add", {"a": 1, "b": 2}))
    run, inner = await ask("What is 1 + 2?", made, DECLINE, '{"total": "$r1"}', tools=[add], output=Sum)
    assert run.output == Sum(total=3)
    assert "final_answer" not in inner.read(0)


async def test_a_denied_call_is_reported_and_not_answered_from_memory(forks):
    server = str(Path(__file__).parents[3] / "examples" / "servers" / "calc.py")
    run, _ = await ask("What is 1 + 2?", calls(("calc__add", {"a": 1, "b": 2})), servers=[server])
    assert run.calls[0].status == "denied"
    assert "--yes" in run.answer


async def test_as_a_lead_it_asks_each_member_in_turn_and_gives_their_reports(shops, freely):
    sql = "SELECT COUNT(*) FROM shops WHERE kind = 'cafe';"
    question = "How many cafes are there?"
    run, _ = await ask(question, sql, "There are 100 cafes.", "Open a bakery.", data=[shops], agent="team")

    assert [call.arguments for call in run.calls if call.tool == "delegate"] == [
        {"agent": "analyst", "task": question, "handles": []},
        {"agent": "writer", "task": question, "handles": ["r1"]},
    ]
    assert run.answer == "There are 100 cafes.\n\nOpen a bakery."
    assert run.figures[0].source.startswith("r2/rows/0/")


def get_sales(shop: str, year: int) -> int:
    """Get a shop's sales."""
    return year


def add_to_list(shop: str, year: int) -> int:
    """Put a shop on a year's list."""
    return year


@pytest.mark.parametrize(
    ("tool", "ending", "count"), [(get_sales, "", 4), (get_sales, " respectively", 2), (add_to_list, "", 2)]
)
async def test_two_lists_are_crossed_only_for_a_lookup(tool, ending, count):
    written = calls(*((tool.__name__, {"shop": s, "year": y}) for s, y in [("Ise", 2020), ("Nara", 2021)]))
    inner = Scripted(written)
    spec = ToolSpec(tool.__name__, tool.__doc__, {"properties": {"shop": {}, "year": {}}})
    question = UserMessage(f"Ise and Nara in 2020 and 2021{ending}")
    reply = await SmallModel(inner).reply(Prompt(tools=(spec,), messages=[question]), lambda event: None)
    assert len({call.arguments for call in reply.message.calls}) == count


@pytest.mark.parametrize(("second_thought", "made"), [(["<", "100.5"], 1), (["The", "Fine."], 0)])
async def test_a_doubtful_call_is_made_only_if_the_model_is_sure(second_thought, made):
    inner = Scripted(calls(("closes", {"symbol": "AAPL"})), *second_thought)
    spec = ToolSpec("closes", "Get closes.", {"properties": {"symbol": {}}, "required": ["symbol"]})
    prompt = Prompt(tools=(spec,), messages=[UserMessage("How is Apple doing?")])
    reply = await SmallModel(inner).reply(prompt, lambda event: None)
    assert len(reply.message.calls) == made
    assert inner.requests[1][1].shunned


async def test_a_japanese_table_is_queried_through_english_names(tmp_path, freely):
    rows = "店舗,売上(円),粗利率,地域\n山田商店,100,3,東京\n東京支店,250,4,東京\n甲,50,5,大阪\n"
    (path := tmp_path / "実績.csv").write_text(rows + "".join(f"s{n},1,1,大阪\n" for n in range(40)), "utf-8")
    run, inner = await ask(
        ["東京の売上の合計は？", "では大阪は？"],
        "SELECT SUM(sales) AS total FROM actual WHERE region = '東京';",
        "SELECT SUM(sales) AS total FROM actual WHERE region = '大阪';",
        data=[path],
    )
    assert "CREATE TABLE actual (store TEXT, sales INT, margin_rate INT, region TEXT);" in inner.read(0)
    assert "東京の sales の total は？\n(Hint: region = '東京')" in inner.read(0)
    assert "SUM(sales) AS total FROM actual WHERE region = '東京'" in inner.read(1)
    assert run.calls[0].result.value["rows"] == [{"total": 90}]


async def test_no_call_is_made_beside_one_that_is_withheld():
    def copy(source: str, target: str, mode: str) -> str:
        """Duplicate."""

    def delete(path: str) -> str:
        """Delete a file."""

    backup = ("copy", {"source": "a.txt", "target": "vault", "mode": "deep"})
    written = calls(backup, ("delete", {"path": "a.txt"}))
    run, _ = await ask("Keep a spare of a.txt and delete a.txt", written, "No.", tools=[copy, delete])
    assert not run.calls
    assert "does not give its target, mode" in run.answer


async def test_a_call_is_repeated_where_the_question_repeats_it():
    def light(on: bool) -> str:
        """Turn the light on or off."""
        return "done"

    switches = [calls(("light", {"on": on})) for on in (True, False, True)]
    run, _ = await ask("Turn the light on, then off, then on", *switches, DECLINE, "Done.", tools=[light])
    assert [call.arguments["on"] for call in run.calls] == [True, False, True]


@pytest.mark.parametrize(
    ("question", "hint"),
    [
        ("東京都の件数は？", "(Hint: place = '東京')"),
        ("京都以外の件数は？", "(Hint: '京都' is a value of place)"),
        ("未出荷の件数は？", "(Hint: 'shipped' is a value of status)"),
    ],
)
async def test_a_hint_suggests_no_other_filter_than_the_questions(tmp_path, question, hint, freely):
    (path := tmp_path / "t.csv").write_text("place,status\n" + "東京,shipped\n京都,open\n" * 9, "utf-8")
    _, inner = await ask(question, "SELECT COUNT(*) FROM t;", data=[path])
    assert inner.read(0).endswith(hint)


async def test_sql_that_names_an_unknown_column_is_written_again_from_known_words(shops, freely):
    attempts = "SELECT shop_name FROM shops;", "SELECT shop FROM shops;"
    run, inner = await ask("List the shops", *attempts, data=[shops])
    assert [call.arguments["sql"] for call in run.calls] == ["SELECT shop FROM shops"]
    assert '"sales"' in inner.requests[1][1].grammar


async def test_a_name_that_begins_with_a_digit_needs_no_quotes_from_the_model(tmp_path, freely):
    (path := tmp_path / "2024_sales.csv").write_text("shop,1st\na,2\nb,3\n")
    run, _ = await ask("Total sales?", "SELECT SUM(the_1st) FROM the_2024_sales;", "5.", data=[path])
    assert run.calls[0].arguments == {"sql": 'SELECT SUM("1st") FROM "2024_sales"'}
    assert run.answer == "5."


async def test_a_name_with_a_space_needs_no_quotes_from_the_model(shops, freely):
    sql = "SELECT shop FROM shops WHERE Home Town = 'Ise' AND shop <> 'Home Town';"
    run, _ = await ask("Shops in Ise, except Home Town", sql, data=[shops])
    assert run.calls[0].result.value["row_count"] == 3


async def test_a_plain_question_asks_the_model_only_for_its_sentence(shops):
    run, _ = await ask("How many cafes are in Kobe?", "There are 50.", data=[shops])
    assert (len(run.calls), run.answer) == (1, "There are 50.")


async def test_the_model_picks_among_the_columns_that_a_word_may_mean(tmp_path):
    (path := tmp_path / "車.csv").write_text("車名,全長,全幅\n甲,400,170\n乙,450,180\n", "utf-8")
    run, inner = await ask("What is the average girth?", "width)", "175.", data=[path])
    assert run.calls[-1].arguments == {"sql": "SELECT AVG(全幅) FROM 車"}
    assert inner.requests[0][1][:2] == ("```sql\nSELECT AVG(", 'root ::= ("length)" | "width)")')


@pytest.fixture
def people(tmp_path):
    rows = [
        '"REAGAN, RONALD",Ohio,1',
        "O'Neil,Utah,2",
        "田中 太郎,Iowa,4",
        "株式会社青葉,Maine,8",
        "Utah,Texas,16",
    ]
    (path := tmp_path / "people.csv").write_text("\n".join(["person,state,points", *rows]), "utf-8")
    return path


@pytest.mark.parametrize(
    ("question", "points"),
    [
        ("What are the total points of Ronald Reagan?", 1),
        ("total points in ohio", 1),
        ("What are the total points of O'Neil?", 2),
        ("What are the total points of the state Utah?", 2),
        ("田中さんのpointsの合計は？", 4),
        ("田中太郎のpointsの合計は？", 4),
        ("青葉のpointsの合計は？", 8),
    ],
)
async def test_a_name_is_looked_up_and_then_written_as_the_table_has_it(people, question, points):
    sentence = [f"It is {points}."] * question.isascii()
    run, _ = await ask(question, *sentence, data=[people])
    assert [list(row.values()) for row in run.calls[1].result.value["rows"]] == [[points]]
    assert "found_in" not in run.answer


async def test_a_name_that_is_spelled_otherwise_is_stated(people):
    run, _ = await ask("What are the total points of Ronald Reagan?", "It is 1.", data=[people])
    assert run.answer == "It is 1.\n\nI took the question to mean: person = 'REAGAN, RONALD'"


async def test_a_name_that_is_nowhere_is_not_dropped(people):
    sql = "SELECT SUM(points) FROM people WHERE person = 'Sato';"
    run, _ = await ask("What are the total points of Sato?", sql, data=[people])
    assert run.answer == "Nothing in the data matches."


async def test_standing_instructions_about_the_table_are_left_to_the_model(shops):
    sql = "SELECT SUM(sales) FROM shops WHERE kind = 'bar';"
    run, _ = await ask("売上の合計は？", sql, data=[shops], instructions="Count only shops of kind bar.")
    assert "'bar'" in run.calls[-1].arguments["sql"]


async def test_an_amount_that_the_table_lacks_is_not_passed_off_as_another(shops):
    run, _ = await ask(
        "What is the average bonus?", "SELECT AVG(sales) AS mean_sales FROM shops;", data=[shops]
    )
    assert "| mean_sales |" in run.answer
    assert run.answer.endswith("The query does not use the question's bonus.")


@pytest.mark.parametrize("question", ["2024年8月5日から8月16日までの全店の件数は？", "10月のE1の件数は？"])
async def test_words_that_the_query_uses_in_another_form_are_not_reported(tmp_path, question):
    (path := tmp_path / "t.csv").write_text("code,day\nE1,2024-10-05\nE2,2024-08-16\n")
    run, _ = await ask(question, data=[path])
    assert run.answer.endswith("| 1 |")
