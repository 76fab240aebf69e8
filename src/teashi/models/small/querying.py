"""The SQL for a question. The model sees it as it met SQL in training: a schema, a question, a code block."""

import re
from collections.abc import Sequence
from functools import partial

from teashi.core.errors import ModelError
from teashi.core.jsonio import loads
from teashi.core.messages import ToolMessage
from teashi.core.text import shortened
from teashi.models.small.data import Table, best_fitting, quoted
from teashi.models.small.grammar import literal, one_of
from teashi.models.small.guiding import (
    ANY_STATEMENT,
    hints_for,
    opening_for,
    statement_over,
    with_quoted_names,
)
from teashi.models.small.history import Exchange
from teashi.models.small.setting import QUERY_RESULTS
from teashi.models.small.shown import body_of, table_in
from teashi.models.small.speaker import Speaker
from teashi.models.small.steering import Steer
from teashi.models.small.wording import BACK, cue, in_digits

_RULES = "Write one SQL query that answers the question."
_FENCE = "```sql\n"
_MAX_TOKENS = 300
_MAX_EARLIER = 3
_RESTRICTS = cue(
    r"\d{4}|only (?:consider|count|include)|(?:consider|count|include) only|exclude|ignore",
    "のみ|だけ|限[るり定]|除[くい外]",
)


def sql_of(result: ToolMessage) -> str:
    try:
        return str(loads(result.call.arguments)["sql"])
    except (LookupError, TypeError, ValueError):
        return ""


def followed_up(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """The earlier exchanges that the last one builds on. Any other would only lend it their filters."""
    start = len(exchanges) - 1
    while (
        start > 0 and len(exchanges) - start <= _MAX_EARLIER and BACK.search(exchanges[start].question.text)
    ):
        start -= 1
    return list(exchanges[start:-1])


def words_asked(exchanges: Sequence[Exchange], instructions: str) -> str:
    """All that a filter may come from."""
    questions = (exchange.question.text for exchange in (*followed_up(exchanges), exchanges[-1]))
    return in_digits("\n".join([*questions, instructions]))


async def write_sql(
    speaker: Speaker, exchanges: Sequence[Exchange], tables: Sequence[Table], tool: str
) -> str:
    """The next query: one that looks for the question's names, a plain one, or the model's own."""
    from teashi.models.small.plain.lookup import lookup_for, with_found
    from teashi.models.small.plain.query import plain_query, sole_table

    now = exchanges[-1]
    question = in_digits(now.part()[0])
    # Of a tool's result, the question also has words that were for the tool.
    if tool == QUERY_RESULTS or not (table := sole_table(question, tables)):
        return await _written_freely(speaker, exchanges, tables, tool)
    if not now.lookup and not now.steps and (lookup := lookup_for(question, table)):
        return lookup
    # A query that failed, an earlier question and the user's standing rules are the model's to allow for.
    has_rules = table.fit(speaker.instructions) or _RESTRICTS.search(speaker.instructions)
    stands_alone = not (
        now.steps or (now.lookup and now.lookup.is_error) or followed_up(exchanges) or has_rules
    )
    if now.lookup and (found := table_in(now.lookup)):
        known = with_found(table, question, found)
        table, tables = known, [known if other is table else other for other in tables]
    if stands_alone and (sql := await plain_query(question, table, partial(_pick, speaker, question, table))):
        return sql
    return await _written_freely(speaker, exchanges, tables, tool)


async def _pick(speaker: Speaker, question: str, table: Table, start: str, options: Sequence[str]) -> int:
    from teashi.models.small.english import English

    english = English([table])
    asked = english.question(question)
    gap = "" if start.endswith("(") else " "
    texts = [gap + english.fragment(option) for option in options]
    steer = Steer(_FENCE + english.fragment(start), f"root ::= {one_of(map(literal, texts))}", _MAX_TOKENS)
    said = await speaker.draft(_rules(best_fitting(english.tables, asked)), [asked], steer)
    if said not in texts:
        raise ModelError("The model did not finish its query. Shorten the table's column names.")
    return texts.index(said)


def _rules(tables: Sequence[Table]) -> str:
    return "\n".join([_RULES, "", *(table.definition() for table in tables)])


async def _written_freely(
    speaker: Speaker, exchanges: Sequence[Exchange], tables: Sequence[Table], tool: str
) -> str:
    from teashi.models.small.english import English
    from teashi.models.small.filters import Query

    now, english = exchanges[-1], English(tables)
    question = in_digits(now.part()[0])
    asked = english.question(words_asked(exchanges, speaker.instructions))
    tables = best_fitting(english.tables, asked)
    turns = []
    for earlier in followed_up(exchanges):
        if done := [result for result in earlier.results if result.call.name == tool and not result.is_error]:
            sql = english.sql(sql_of(done[-1]))
            turns += [english.question(in_digits(earlier.question.text)), f"{_FENCE}{sql};\n```"]
    translated = english.question(question)
    hints = hints_for(question, translated, tables)
    turns.append(translated + now.dated(question).removeprefix(question) + hints)
    for failed in (result for result in now.results if result.call.name == tool and result.is_error):
        complaint = f"That failed: {shortened(body_of(failed), 300)}\nWrite a corrected query."
        turns += [f"{_FENCE}{english.sql(sql_of(failed))};\n```", complaint]

    start = opening_for(translated, tables)

    async def attempt(grammar: str) -> str:
        rest = await speaker.draft(_rules(tables), turns, Steer(_FENCE + start, grammar, _MAX_TOKENS))
        sql = with_quoted_names(start + re.sub(r"(;|```)\s*$", "", rest).rstrip(), tables)
        return Query(sql, asked, tables).corrected()

    sql = await attempt(ANY_STATEMENT)
    query = Query(sql, asked, tables)
    remarks = [
        *(f"{c.spelled} is one of {', '.join(map(quoted, c.labels))}" for c in query.unknown_labels()),
        *(f"The query must use {'the number ' * v[0].isdigit()}{v}" for v in query.left_out(question)),
    ]
    turns[-1] += "".join(f"\n({remark}.)" for remark in dict.fromkeys(remarks))
    if query.has_unknown_names():
        sql = await attempt(statement_over(tables))
    elif remarks:
        sql = await attempt(ANY_STATEMENT)
    return english.original_sql(sql)
