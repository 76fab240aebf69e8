"""Tells which kind of plain question it is, if any, and builds the query."""

import re
from collections.abc import Sequence

from teashi.models.small.data import Table
from teashi.models.small.plain import cues
from teashi.models.small.plain.conditions import implied, on_flags, on_numbers, on_values
from teashi.models.small.plain.doubts import require_one_request, require_plain
from teashi.models.small.plain.linking import NotPlainError, Question, is_named, strongest
from teashi.models.small.plain.periods import on_time, with_month_columns
from teashi.models.small.plain.ranking import ranking
from teashi.models.small.plain.reading import Pick, Reading
from teashi.models.small.wording import with_counts_in_digits

_NARROW = 10
"""A row of so few columns is shown whole, where the question names none."""


def sole_table(text: str, tables: Sequence[Table]) -> Table | None:
    """The one table that accounts for every word that any of them does, so that no join is needed."""
    if len(tables) == 1:
        return tables[0]
    spare = []
    for table in tables:
        question = Question(text, table)
        on_values(question)
        spare.append(set(question.spare_terms()))
    fitting = [table for table, terms in zip(tables, spare, strict=True) if terms <= set.intersection(*spare)]
    # A table of orders speaks of customers too, but holds only their keys.
    named = [table for table in tables if Question(text, table).names_the_rows()]
    return fitting[0] if len(fitting) == 1 and all(table is fitting[0] for table in named) else None


async def plain_query(text: str, table: Table, pick: Pick) -> str:
    """Empty if the question is not a plain one."""
    try:
        return await _query(Reading(*with_month_columns(with_counts_in_digits(text), table), pick))
    except NotPlainError:
        return ""


async def _query(reading: Reading) -> str:
    conditions = on_values(reading) + on_time(reading)
    single, top = cues.SINGLE.search(reading.text), cues.TOP.search(reading.text)
    limit = int(top[top.lastindex or 0]) if top else 0
    reading.strike(*(match.span(match.lastindex or 0) for match in (single, top) if match))
    conditions += on_numbers(reading)
    reading.strike(
        *(match.span() for match in cues.ALL.finditer(reading.text) if _is_explained(reading, match))
    )
    flags = on_flags(reading)
    require_plain(reading)
    await reading.filter(conditions + flags)

    functions = [name for name, cue in cues.FUNCTIONS.items() if reading.find(cue)]
    extreme, function = reading.find(cues.SUPERLATIVE), "".join(functions)
    counted = cues.COUNT.search(reading.text)
    if functions or extreme or counted or cues.EACH.search(reading.text):
        require_one_request(reading)
    group = _group(reading, function, is_ranked=bool(extreme))
    ranks_within_groups = group and (top or (extreme and (function or cues.SUBJECT.search(reading.text))))
    if len(functions) > 1 or ranks_within_groups or (single and function == "AVG"):
        raise NotPlainError
    if extreme and not group:
        return await ranking(reading, extreme, function, limit, is_single=bool(single))
    if extreme:
        function = "MIN" if cues.LOW.search(extreme[0]) else "MAX"
    if counted and function in ("", "SUM"):
        value = await _count(reading, counted, is_total=bool(function or group))
    elif function or group:
        value = await _aggregate(reading, function, is_counted=bool(counted))
    else:
        return await _rows(reading, has_flags=bool(flags))
    reading.require_no_other_amount()
    if group:
        return f"SELECT {group}, {value} {reading.source} GROUP BY {group} ORDER BY {group}"
    return f"SELECT {value} {reading.source}"


def _is_explained(question: Question, match: re.Match[str]) -> bool:
    """In "of all the cables" the noun may be a filter after all."""
    is_spare = any(term.gap(match.span()) == 0 and term.word.isascii() for term in question.spare_terms())
    return not is_spare or not match[0].lower().startswith("of")


def _group(reading: Reading, function: str, is_ranked: bool) -> str:
    each = cues.EACH.search(reading.text)
    # In a ranking, "by" names the measure.
    if not each or (is_ranked and each[0].lower().startswith("by")):
        return ""
    span = each.span(each.lastindex or 0)
    links = [link for link in reading.links(reading.free, span) if link.has_head and link.cover >= 0.45]
    # The average per order is that of the rows.
    if not links and function == "AVG" and each[0].lower().startswith("per"):
        return ""
    # "Sales per customer" divides, and a list "by salary" is sorted.
    is_summed = function or cues.COUNT.search(reading.text)
    is_a_rate = (
        links and links[0].column in reading.amounts and (reading.adds_up(links[0].column) or not is_summed)
    )
    # Days would have to be gathered into months.
    is_a_period = links and links[0].column.is_dated and not links[0].is_whole
    if len(strongest(links)) != 1 or is_a_rate or is_a_period or re.match("and|と", reading.text[span[1] :]):
        raise NotPlainError
    return reading.take(links[0]).spelled


async def _aggregate(reading: Reading, function: str, is_counted: bool) -> str:
    is_of_rows = reading.names_the_rows() and not reading.links(reading.amounts)
    if is_of_rows and not function:
        return "COUNT(*)"
    column = await reading.measure(f"SELECT {function or 'SUM'}(", ")")
    # "The average number of orders" counts first.
    if (is_of_rows and is_counted) or (not function and not reading.adds_up(column)):
        raise NotPlainError
    return f"{function or 'SUM'}({column.spelled})"


async def _count(reading: Reading, cue: re.Match[str], is_total: bool) -> str:
    """Of rows, of a column's values, or else the amount that a column holds."""
    span = reading.counted(cue)
    is_of_rows = reading.names_the_rows(span)
    links = [link for link in reading.links(reading.free, span if span[1] else None) if link.is_held]
    amounts = [link for link in links if link.column in reading.amounts]
    if is_of_rows:
        # "Discounted orders" are not an amount of discount.
        is_literal = cues.COUNT_OF_ROWS.search(reading.text)
        amounts = [
            a for a in amounts if a.is_whole and reading.names_the_rows(a.terms[0].span) and not is_literal
        ]
    # People live in a population, and units are sold in a quantity.
    is_of_units = re.match("(?i)people", reading.text[span[0] :]) or cues.SOLD.search(reading.text)
    units = implied(reading.text, reading.amounts) if is_of_units and not is_of_rows else []
    if amounts or units or cues.MEASURED.search(reading.text):
        if units and (not amounts or cues.SOLD.search(reading.text)):
            column = await reading.column(units, "SELECT")
            reading.taken.update(link.column for link in amounts)
        else:
            column = await (reading.one_of(amounts, "SELECT") if amounts else reading.measure("SELECT"))
        is_its_own = reading.is_of_one_thing and cues.HAS.search(reading.text)
        is_a_sum = is_total or (reading.adds_up(column) and not is_its_own)
        return f"SUM({column.spelled})" if is_a_sum else column.spelled
    # Months and days come round again each year.
    kinds = [link for link in links if link.is_whole and not is_named(link.column, "month day date")]
    if cues.DISTINCT.search(reading.text) or (kinds and span[1] and not is_of_rows):
        column = await reading.column(
            strongest(kinds or links) or reading.things, "SELECT COUNT(DISTINCT", ")"
        )
        return f"COUNT(DISTINCT {column.spelled})"
    # A total of 件数 is of a column, which was not found.
    if is_total and cue[0].endswith("数") and not is_of_rows and reading.find(cues.FUNCTIONS["SUM"]):
        raise NotPlainError
    reading.taken.update(link.column for link in reading.links(reading.free, span) if not link.is_whole)
    return "COUNT(*)"


async def _rows(reading: Reading, has_flags: bool) -> str:
    subjects = reading.subjects()
    is_a_list_of_labels = subjects and subjects[0].labels and not reading.named()
    # "Is Sato remote?" asks for the flag, and does not filter by it.
    if not (reading.where or is_a_list_of_labels) or (has_flags and reading.is_of_one_thing):
        raise NotPlainError
    if cues.SUBJECT.search(reading.text):
        reading.require_no_other_amount()
    if cues.WHOLE_ROWS.search(reading.text):
        return f"SELECT * {reading.source}"
    # In "who directed it?" the column that is named is the one that is asked for.
    is_named_later = any(link.column.kind == "text" and link.is_whole for link in reading.named())
    has_subject = subjects or (subjects is not None and not is_named_later)
    columns = [await reading.column(subjects or reading.things, "SELECT")] if has_subject else []
    while named := reading.named():
        columns.append(
            await reading.one_of([link for link in named if link.terms == named[0].terms], "SELECT")
        )
    if not columns and cues.MEASURED.search(reading.text):
        columns = [await reading.measure("SELECT")]
    if not columns and len(reading.table.columns) <= _NARROW:
        return f"SELECT * {reading.source}"
    first, *others = columns or [await reading.column(reading.free, "SELECT")]
    if not others and (first.labels or (first.kind == "int" and subjects and not reading.compared)):
        return f"SELECT DISTINCT {first.spelled} {reading.source}"
    is_a_flow = cues.FLOW.search(first.name) and not cues.SUBJECT.search(reading.text)
    is_of_a_class = is_a_flow or not reading.is_of_one_thing
    if (
        not others
        and is_of_a_class
        and reading.adds_up(first)
        and not any(c.is_numeric for c in reading.compared)
    ):
        return f"SELECT SUM({first.spelled}) {reading.source}"
    shown = dict.fromkeys(column.spelled for column in (first, *others, *reading.compared))
    return f"SELECT {', '.join(shown)} {reading.source}"
