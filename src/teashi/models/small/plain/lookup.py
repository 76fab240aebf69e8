"""Finds the question's names in the table, before the query is written.

teashi knows the values only of columns that have few. For any other the model would guess which column holds
a name, and how it is spelled there: `OH` for Ohio, or `Ronald Reagan` for `REAGAN, RONALD`.
"""

import re
from dataclasses import replace

from teashi.models.small.data import Table, quoted
from teashi.models.small.history import FOUND_IN, FOUND_VALUE
from teashi.models.small.plain import cues
from teashi.models.small.plain.conditions import OMITTED, on_values, span_of
from teashi.models.small.plain.linking import Question, Term
from teashi.models.small.shown import ShownTable
from teashi.models.small.wording import MONTH, mentions

_MAX_FOUND = 20
_MAX_ALIKE = 5
_MAX_LENGTH = 80
_NAME = re.compile(
    r"(?<![A-Za-z])(?:(?!^)|(?=.*[ぁ-ん]))[A-Z][A-Za-z'.-]+(?:,? [A-Z][A-Za-z'.-]+)*"
    r"|[一-鿿々ァ-ー]{2,}(?=さん|様|氏)"
)
_CODE = re.compile(r"[A-Za-z]-?\d|\d[A-Za-z]")


def lookup_for(text: str, table: Table) -> str:
    """Empty if the question has no word that could be a name. A database may be too large to scan."""
    texts = ", ".join(c.spelled for c in table.columns if c.kind == "text" and not c.labels)
    if not texts or table.dialect != "DuckDB":
        return ""
    question = Question(text, table)
    on_values(question)
    if not (_unknown(question) or _CODE.search(question.text)):
        return ""
    value, lowered = FOUND_VALUE, f"lower({FOUND_VALUE})"
    # Two letters are a code, and in lower case they would be part of any word.
    said = [
        f"contains({quoted(text)}, {value})",
        f"strlen({value}) > 2 AND contains({quoted(text.lower())}, {lowered})",
    ]
    if not text.isascii():
        said.append(f"contains({quoted(text)}, nullif(regexp_replace({value}, '{OMITTED}', '', 'g'), ''))")
    alike = [
        " AND ".join(f"contains({lowered}, {quoted(word)})" for word in _words(name))
        for name in _names(question)
    ]
    return (
        f"SELECT DISTINCT {FOUND_IN}, {value} FROM (SELECT {texts} FROM {table.name})"
        f" UNPIVOT ({value} FOR {FOUND_IN} IN ({texts}))"
        f" WHERE length({value}) <= {_MAX_LENGTH} AND ({' OR '.join(said + alike)})"
        f" ORDER BY ({' OR '.join(said)}) DESC, length({value}) DESC, {FOUND_IN}, {value} LIMIT {_MAX_FOUND}"
    )


def with_found(table: Table, text: str, found: ShownTable) -> Table:
    """The table, knowing which of its values the question's words stand for."""
    question = Question(text, table)
    on_values(question)
    starts = [term.start for term in _unknown(Question(text, table))] + [
        m.start() for m in _CODE.finditer(text)
    ]
    cells = [(str(row[FOUND_IN]), str(row[FOUND_VALUE])) for row in found.rows]
    meant = [
        (name, value, value)
        for name, value in cells
        if (span := span_of(text, value)) and any(span[0] <= start < span[1] for start in starts)
    ]
    # With more rows than were returned, a list of the similar ones would be short of some.
    for words in _names(question) if found.is_whole and found.count < _MAX_FOUND else ():
        alike = [(n, value) for n, value in cells if all(mentions(value.lower(), w) for w in _words(words))]
        if len(alike) <= _MAX_ALIKE and not any(mentions(value, words) for _, _, value in meant):
            meant += [(name, words, value) for name, value in alike]
    columns = [
        replace(column, found=tuple((words, value) for name, words, value in meant if name == column.name))
        for column in table.columns
    ]
    return replace(table, columns=columns)


def _unknown(question: Question) -> list[Term]:
    return [
        term
        for term in question.spare_terms()
        if not (term.word.isdigit() or MONTH.fullmatch(term.word))
        if not cues.ORDINARY.fullmatch(question.text[term.start : term.end])
        # A unit follows its number.
        if not re.search(r"\d ?$", question.text[: term.start]) or question.text[term.start].isupper()
    ]


def _names(question: Question) -> list[str]:
    unknown = _unknown(question)
    names = (m for m in _NAME.finditer(question.text) if any(m.start() <= t.start < m.end() for t in unknown))
    return [name[0].removesuffix("'s").rstrip(".") for name in names]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
