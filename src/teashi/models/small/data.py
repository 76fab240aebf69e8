"""The user's tables, read from what the `data` server says of them.

A small model writes better SQL from a bare `CREATE TABLE` than from that description, and takes a listed
value for a filter that was asked for. So it is shown only the values that the question mentions.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from teashi.models.small.wording import mentions, shared_words

_NAME = r'(?:\w+|"(?:[^"]|"")*"|`[^`]*`)'
_LABEL = r"'((?:[^']|'')*)'"
_HEADING = re.compile(r"(?:Tables|\d+ tables) \((\w+) SQL\)")
_TABLE = re.compile(rf"(?:\[(\w+)\] )?({_NAME}(?:\.{_NAME})*)(?: \(.*?\))?: (?={_NAME} \w)")
_COLUMN = re.compile(
    rf"(?P<name>{_NAME}) (?P<kind>\w+)(?:\([^()]*\)|[\w ]*?)(?: \[(?P<labels>(?:{_LABEL}|, |\.\.\.)*)\])?"
    r"(?: \((?P<note>.*?)\))?(?:, |$)"
)
_MORE_COLUMNS = re.compile(r", and \d+ more columns.*")
_TYPES = {"number": "REAL", "bool": "BOOLEAN"}
_MAX_COLUMNS = 60


@dataclass(frozen=True)
class Column:
    spelled: str
    kind: str
    labels: tuple[str, ...] = ()
    note: str = ""
    found: tuple[tuple[str, str], ...] = ()
    """Words of the question, each with a value of the column that it stands for."""
    alias: str = ""
    """What a question calls it, in place of its name."""

    @property
    def name(self) -> str:
        return self.alias or self.spelled.strip('"`')

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("int", "number")

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "timestamp")

    def among(self, values: Iterable[str]) -> str:
        """The test that it holds one of them."""
        first, *others = map(quoted, dict.fromkeys(values))
        return f"{self.spelled} IN ({', '.join([first, *others])})" if others else f"{self.spelled} = {first}"


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[Column]
    dialect: str = "DuckDB"

    @property
    def names(self) -> str:
        return " ".join([self.name, *(f"{column.name} {column.note}" for column in self.columns)])

    def labels_in(self, question: str) -> list[tuple[Column, str]]:
        found = [(c, label) for c in self.columns for label in c.labels if mentions(question, label)]
        found += [(c, value) for c in self.columns for _, value in c.found]
        # Japanese has no spaces to show that 東京都 does not mention 京都.
        longest_first = sorted((re.escape(label) for _, label in found), key=len, reverse=True)
        whole = set(re.findall("|".join(longest_first), question))
        found = [
            (c, label) for c, label in found if label.isascii() or label in whole or label not in question
        ]
        # "Not shipped" is not also a mention of "shipped".
        return [(c, a) for c, a in found if not any(c is d and a != b and mentions(b, a) for d, b in found)]

    def fit(self, question: str) -> int:
        own = len(shared_words(question, self.name))
        return own + len(shared_words(question, self.names)) + len(self.labels_in(question))

    def definition(self) -> str:
        columns = (
            f"{c.spelled} {_TYPES.get(c.kind, c.kind.upper())}" + (f" /* {c.note} */" if c.note else "")
            for c in self.columns
        )
        return f"CREATE TABLE {self.name} ({', '.join(columns)});"


def describes_tables(instructions: str) -> bool:
    return bool(_HEADING.match(instructions))


def tables_in(description: str) -> Iterator[Table]:
    dialect = "DuckDB"
    for line in description.split("\n"):
        if heading := _HEADING.match(line):
            dialect = heading[1]
        elif (table := _TABLE.match(line)) and not line.endswith("."):
            columns = _COLUMN.finditer(_MORE_COLUMNS.sub("", line[table.end() :]))
            yield Table(table[2], list(map(_column, columns)), table[1] or dialect)


def _column(match: re.Match[str]) -> Column:
    labels = tuple(label.replace("''", "'") for label in re.findall(_LABEL, match["labels"] or ""))
    return Column(match["name"], match["kind"], labels, match["note"] or "")


def best_fitting(tables: Sequence[Table], question: str) -> list[Table]:
    """As many tables as are quick to read, in their own order so that the prefix stays the same."""
    kept: list[Table] = []
    room = _MAX_COLUMNS
    for table in sorted(tables, key=lambda table: -table.fit(question)):
        if not kept and len(table.columns) > room:
            ranked = sorted(table.columns, key=lambda column: -Table("", [column]).fit(question))[:room]
            return [
                Table(table.name, [column for column in table.columns if column in ranked], table.dialect)
            ]
        if len(table.columns) <= room:
            kept.append(table)
            room -= len(table.columns)
    return [table for table in tables if table in kept]


def quoted(label: str) -> str:
    return "'" + label.replace("'", "''") + "'"
