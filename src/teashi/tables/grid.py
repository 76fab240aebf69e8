"""Cells as text in a temporary table: the form that every source passes through before it gets types."""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from teashi.core.errors import ConfigError
from teashi.core.jsonio import JsonObject, dumps
from teashi.tables.answers import binary_text
from teashi.tables.duck import Connection
from teashi.tables.schema import distinct_names

MAX_COLUMNS = 4_000
NARROW = 200
_BATCH_CELLS = 200_000
_NUL = re.compile(r"(\\\\)|\\u0000")
"""As JSON writes it, which an escaped backslash before `u0000` is not."""

Counted = Callable[[int], None]
Tidy = Callable[[str], str]


@dataclass
class Grid:
    """The table `grid`, whose column `c0` holds the first column's text, and so on."""

    db: Connection
    names: list[str]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where the user finds the row with this `rowid`."""
    types: list[set[type]] = field(default_factory=list)
    """The types that each column's cells had in their source, where it has types."""
    keys: list[str] = field(default_factory=list)
    """For records, each column's key as it was written."""
    _copied: range = range(0)

    def __post_init__(self) -> None:
        self._require_narrow()
        self.types = [set() for _ in self.names]
        columns = ", ".join(f"c{index} VARCHAR" for index in range(len(self.names) or 1))
        self.db.execute(f"CREATE OR REPLACE TEMP TABLE grid ({columns})")

    def add(self, rows: Iterable[Sequence[Any]], after_batch: Counted, tidy: Tidy | None = None) -> None:
        """With `tidy`, text passes through it and blank cells are null."""
        rows, count = iter(rows), 0
        while batch := list(islice(rows, self._batch_rows())):
            self._insert(list(zip(*batch, strict=True)), tidy)
            count += len(batch)
            after_batch(count)

    def add_records(
        self, records: Iterable[JsonObject], after_batch: Counted, tidy: Tidy | None = None
    ) -> None:
        """For a grid that starts with no columns: each key becomes one when it is first seen."""
        keys: dict[str, None] = {}
        records, count = iter(records), 0
        while batch := list(islice(records, self._batch_rows() if keys else 1000)):
            known = len(keys)
            keys.update(dict.fromkeys(chain.from_iterable(batch)))
            self.keys = list(keys)
            self.names = distinct_names((" ".join(key.split()) if tidy else key) or "unnamed" for key in keys)
            self._require_narrow()
            self.types += [set() for _ in range(known, len(keys))]
            if not count:
                self.__post_init__()
            for index in range(max(known, 1), len(keys)) if count else ():
                self.db.execute(f"ALTER TABLE grid ADD COLUMN c{index} VARCHAR")
            self._insert(
                [[record.get(key) for record in batch] for key in keys] or [[None] * len(batch)], tidy
            )
            count += len(batch)
            after_batch(count)

    def holding(self, index: int) -> str:
        """A table with this column and `rowid`, for use once the grid's rows are final.

        A query's planning grows with its table's width, so a wide grid is copied a part at a time.
        """
        if len(self.names) <= NARROW:
            return "grid"
        if index not in self._copied:
            start = index - index % NARROW
            self._copied = range(start, min(start + NARROW, len(self.names)))
            cells = ", ".join(f"c{index}" for index in self._copied)
            self.db.execute(f"CREATE OR REPLACE TEMP TABLE narrow AS SELECT rowid, {cells} FROM grid")
        return "narrow"

    def _require_narrow(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise ConfigError(f"it has {len(self.names):,} columns, and the limit is {MAX_COLUMNS:,}.")

    def _batch_rows(self) -> int:
        return max(500, _BATCH_CELLS // max(len(self.names), 1))

    def _insert(self, columns: list[Sequence[Any]], tidy: Tidy | None) -> None:
        texts = []
        for index, cells in enumerate(columns):
            types = set(map(type, cells)) - {type(None)}
            if self.types:
                self.types[index] |= types
            texts.append(cells if types <= {str} else [c if type(c) is str else cell_text(c) for c in cells])
        try:
            text = dumps(list(zip(*texts, strict=True)))
        except UnicodeEncodeError:
            raise ConfigError("its text has half of a surrogate pair, which is no character.") from None
        cells_sql = ", ".join(f"r[{n + 1}]" for n in range(len(columns)))
        source = """SELECT unnest(from_json($1, '[["VARCHAR"]]')) AS r"""
        if tidy:
            text = tidy(_NUL.sub(r"\1", text) if "\\u0000" in text else text)
            # One expression for each column would take quadratic time to plan.
            source = f"SELECT [{blank_as_null('cell')} FOR cell IN r] AS r FROM ({source})"
        self.db.execute(f"INSERT INTO grid SELECT {cells_sql} FROM ({source})", [text])


def blank_as_null(sql: str) -> str:
    return f"nullif(trim({sql}), '')"


def cell_text(cell: object) -> str | None:
    match cell:
        case None:
            return None
        case bool():
            return "true" if cell else "false"
        case int() | float():
            return repr(cell) if cell == cell else None
        case dict() | list():
            return dumps(cell)
        case Decimal():
            return format(cell, "f")
        case datetime.date() | datetime.time():
            return cell.isoformat()
        case bytes():
            return binary_text(cell)
    return str(cell)
