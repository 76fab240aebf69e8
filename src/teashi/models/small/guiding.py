"""What is settled for the model before it writes SQL: hints, its first words, and those that it may use."""

import re
from collections.abc import Sequence

from teashi.models.small.data import Column, Table, quoted
from teashi.models.small.glossary import any_of
from teashi.models.small.grammar import literal, one_of
from teashi.models.small.wording import EACH, NEGATION, TIME, is_japanese, mentions, shared_words, words_of

_END = r"""(";" "\n"? | "```")"""
ANY_STATEMENT = rf"""root ::= ([^;`'] | "'" [^']* "'" | "`" [^`\n]+ "`")+ {_END}"""
_SQL_WORDS = """
AND AS ASC AVG BETWEEN BY COUNT DESC DISTINCT FROM GROUP HAVING IN IS JOIN LIKE LIMIT MAX MIN MONTH NOT
NULL ON OR ORDER ROUND SELECT SUM WHERE YEAR T1 T2 T3
"""
_HOW_MANY = re.compile(
    r"(?i)\bhow many ((?:[a-z-]+ ?){1,2})"
    r"|何(?=[人件個台日羽匹社名回冊本軒枚頭店校]|種類|[かヶカ] ?(?:[月国所]|month|country) ?あ)|いくつあ"
)
_NO_AMOUNT = re.compile(r"(?i)id$|^(?:year|month|day)$")
_MEASURED = re.compile(r"(?i)how many (?:hours|minutes|seconds|(?:kilo)?grams|kg|dollars|yen)\b")
_AGGREGATE = re.compile(r"\b(total|max|min)\)? ?(?:は|を|で何|でいく)")
_EXTREME = re.compile(r"(?<!が )\b(highest|lowest) (\w+) は(?:何|いく|？)")
_FUNCTIONS = {"total": "SUM", "max": "MAX", "highest": "MAX", "min": "MIN", "lowest": "MIN"}
_EXACTLY = r"が?(\d+(?:\.\d+)?)(?:[ァ-ー]*|(?![代台超])[一-鿿])[のでだ]"
_YEAR = re.compile(r"(?i)\b(?:in|during) ((?:19|20)\d\d)(?![-/\d])|((?:19|20)\d\d)年[のにで]")


def hints_for(question: str, translated: str, tables: Sequence[Table]) -> str:
    hints, is_negated = [], NEGATION.search(translated)
    for table in tables:
        values: dict[Column, list[str]] = {}
        for column, label in table.labels_in(f"{question}\n{translated}"):
            values.setdefault(column, []).append(label)
        if is_negated:
            hints += [
                f"{quoted(v)} is a value of {c.spelled}" for c, labels in values.items() for v in labels
            ]
            continue
        hints += [column.among(labels) for column, labels in values.items()]
        hints += [
            f"{column.spelled} = {number}"
            for column in table.columns
            if column.is_numeric
            for number in re.findall(rf"\b{re.escape(column.name)} {_EXACTLY}", translated, re.ASCII)
        ]
        # Left to itself the model takes a year for its first day.
        dates = [column.spelled for column in table.columns if column.is_dated]
        has_year = any(
            column.kind == "int" and shared_words(column.name, "year 年 年度") for column in table.columns
        )
        years = _YEAR.findall(question)
        if len(dates) == len(years) == 1 and not has_year and not TIME.search(question):
            year = int("".join(years[0]))
            hints.append(f"{dates[0]} >= '{year}-01-01' AND {dates[0]} < '{year + 1}-01-01'")
    return f"\n(Hint: {', '.join(dict.fromkeys(hints))})" if hints else ""


def opening_for(question: str, tables: Sequence[Table]) -> str:
    """A count or a total is begun for the model, unless it is of each group."""
    if EACH.search(question):
        return "SELECT"
    columns = [column for table in tables for column in table.columns]
    amounts = [c.name for c in columns if c.is_numeric and not _NO_AMOUNT.search(c.name)]
    counted = _HOW_MANY.search(question)
    extremes = [_FUNCTIONS[word] for word, name in _EXTREME.findall(question) if name in amounts]
    aggregates = [_FUNCTIONS[word] for word in _AGGREGATE.findall(question)] or extremes
    # A column that is compared with a number is a filter, and not what is asked for.
    asked = re.sub(r"\w+\)? ?が? ?\d|\d\S*?[ (]\w+|\b(?:year|month|date)\b", " ", question, flags=re.ASCII)
    if is_japanese(question):
        words = set(re.findall("[a-z_]{3,}", asked.lower())) - {"total", "count", "not"}
        is_amount = any(name.lower().startswith(tuple(words)) or mentions(asked, name) for name in amounts)
    else:
        noun, names = (counted and counted[1]) or "", " ".join(amounts).lower()
        is_amount = bool(shared_words(noun, names)) or any(
            word in names for word in words_of(noun) if word[3:]
        )
        is_amount |= bool(amounts and _MEASURED.search(question))
    if counted and not is_amount:
        return "SELECT COUNT(DISTINCT" if _counts_values(question, tables) else "SELECT COUNT"
    if len(aggregates) != 1:
        return "SELECT"
    named = [c.spelled for c in columns if c.name in amounts and mentions(asked, c.name)]
    return f"SELECT {aggregates[0]}" + (f"({named[0]})" if len(named) == 1 else "")


def _counts_values(question: str, tables: Sequence[Table]) -> bool:
    """As "how many cities" does of a table that has a row for each city and month."""
    subject = re.search(
        r"(?i)how many (\w+s)\b|(\w+) [がは](?:全部で)?(?:いくつ|何(?![件回]))", question, re.ASCII
    )
    words = words_of(subject[1] or subject[2]) if subject else set()
    columns = (c for table in tables if not words <= words_of(table.name) for c in table.columns)
    return "何種類" in question or any(c.kind == "text" and words_of(c.name) == words for c in columns)


def statement_over(tables: Sequence[Table]) -> str:
    """A grammar for plain SQL that names nothing but the tables and their columns."""
    names = (name for table in tables for name in (table.name, *(c.spelled for c in table.columns)))
    return "\n".join(
        [
            f"root ::= (gap+ word)* gap* {_END}",
            r"""gap ::= [ ,.()*=<>!+/0-9\n-] | "'" [^']* "'" """,
            f"word ::= {one_of(map(literal, [*_SQL_WORDS.split(), *names]))}",
        ]
    )


def with_quoted_names(sql: str, tables: Sequence[Table]) -> str:
    """The model forgets the quotes around a name that has a space."""
    spaced = {c.name: c.spelled for table in tables for c in table.columns if " " in c.name}
    names = rf"""'[^']*'|"[^"]*"|`[^`]*`|\b(?:{any_of(spaced)})(?!\w)"""
    return re.sub(names, lambda match: spaced.get(match[0], match[0]), sql)
