"""Rows below the header that are not data: blanks, a repeated header, footnotes and totals.

A total that stayed would be counted twice by every sum. It goes only if it adds up, so that a company
called Total stays.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from teashi.core.errors import ConfigError
from teashi.tables import duck
from teashi.tables.answers import batched
from teashi.tables.files.layout import USUAL_NAME, all_labels, has_stand_ins, value_columns
from teashi.tables.grid import Grid
from teashi.tables.numbers import looks_numeric, written_numbers
from teashi.tables.readings import samples

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?|総?\s*合?\s*計|総\s*数")
_SUBTOTAL = re.compile(r"(?i).*\bsub-?total:?|.*小\s*計")
_GROUP_TOTAL = re.compile(r"(?i)(?!grand ).+ total:?|.*(集|合|\s)計|計")
_AVERAGE = re.compile(r"(?i)(average|avg\.?|mean):?|平\s*均値?")
_NOTE_LABEL = re.compile(r"(?i:notes?|sources?|出典|出所|資料|備考|注\d*) *[:：)）]")
_FOOTNOTE = re.compile(
    rf"(?i){_NOTE_LABEL.pattern}|※|\*.* |#(\D.*)? |[(（]注|```"
    r"|\(\d+ rows?( affected)?\)|(generated|exported|printed) (by|on|at|from)\b|©|copyright |以上$"
)
_SUMMED_COLUMNS = 50
_LABEL_COLUMNS = 4

Tell = Callable[[str], None]


def drop_margins(grid: Grid, header: Sequence[str], tell: Tell) -> None:
    db, cells = grid.db, [f"c{index}" for index in range(len(grid.names))]
    db.execute(f"DELETE FROM grid WHERE coalesce({', '.join(cells)}) IS NULL")
    named = [f"{cell} = {duck.literal(name)}" for cell, name in zip(cells, header, strict=True) if name]
    if len(named) > 1 and (count := duck.scalar(db, f"DELETE FROM grid WHERE {' AND '.join(named[:20])}")):
        tell(f"left out {count} rows that repeat the header.")
    first_note = None
    for row, *values in _last_rows(grid):
        filled = [value for value in values if value is not None]
        if (len(filled) > 1 and not _NOTE_LABEL.fullmatch(filled[0])) or (
            len(values) == 1 and filled[0] != "```"
        ):
            break
        if _FOOTNOTE.match(filled[0]):
            first_note = row, filled[0]
    if first_note:
        tell(f"left out the notes from {grid.place(first_note[0])} on ({first_note[1][:40]!r}).")
        db.execute(f"DELETE FROM grid WHERE rowid >= {first_note[0]}")


def require_no_header(grid: Grid, rows: Iterable[int]) -> None:
    """For rows that have a word among a column's numbers or dates."""
    found = batched(grid.db.execute(f"SELECT rowid, * FROM grid WHERE {_among(rows)}").fetchmany)
    for row in sorted(row for row, *cells in found if _may_be_names([cell or "" for cell in cells])):
        _require_data(grid, row)


def _may_be_names(cells: Sequence[str]) -> bool:
    return all_labels(cells) and not has_stand_ins(cells)


def _require_data(grid: Grid, row: int) -> None:
    found = grid.db.execute(
        f"SELECT rowid, * FROM grid WHERE rowid BETWEEN {row - 12} AND {row + 12}"
    ).fetchall()
    near = {number: [cell or "" for cell in cells] for number, *cells in found}
    names, below = near[row], [cells for number, cells in near.items() if number > row]
    above = [cells for number, cells in near.items() if number < row]
    if len(above) < 2 or not below:
        return
    words = [names[index] for index in value_columns(above) | value_columns(below) if names[index]]
    if len(set(words)) == len(words) > 1 or any(map(USUAL_NAME.fullmatch, words)):
        raise ConfigError(
            f"{grid.place(row)} ({', '.join(filter(None, names))[:60]}) looks like the header of a second"
            " table. Give that a file or sheet of its own. If the row is data, add #header=N with the real"
            " header's line."
        )


def drop_totals(grid: Grid, tell: Tell) -> bool:
    """Whether a row that is labelled as a total had to stay."""
    if len(grid.names) < 2:
        return False
    labelled = _labelled_rows(grid)
    # Some labels also name things, as Colgate Total does. If the sums fail, those rows may be data.
    sure = {row: kind for row, kind in labelled.items() if kind in ("last", "subtotal")}
    for rows in (labelled, sure) if sure != labelled else (sure,):
        if rows and _add_up(grid, rows):
            places = _places(grid, sorted(rows))
            tell(f"left out the totals in {places}, which add up the other rows. totals=keep keeps them.")
            grid.db.execute(f"DELETE FROM grid WHERE {_among(rows)}")
            return False
    if sure:
        places = _places(grid, sorted(sure))
        tell(f"kept {places} as data: it is labelled as a total, but is not the other rows' sum.")
    return bool(sure)


def _labelled_rows(grid: Grid) -> dict[int, str]:
    """The rows that may be totals, and the kind of each. Those of one kind together make the whole sum."""
    db, cells = grid.db, [f"c{index}" for index in range(min(len(grid.names), _LABEL_COLUMNS))]
    # These few comparisons spare a million rows the patterns.
    near = " OR ".join(
        f"suffix({cell}, '{end}')" for cell in cells for end in ("計", "otal", "otal:", "OTAL")
    )
    rows = {}
    for row, *labels in db.execute(f"SELECT rowid, {', '.join(cells)} FROM grid WHERE {near}").fetchall():
        if _has(_SUBTOTAL, labels):
            rows[row] = "subtotal"
        elif _has(_GROUP_TOTAL, labels):
            rows[row] = "group"
    head = db.execute(f"SELECT rowid, {', '.join(cells)} FROM grid LIMIT 1").fetchall()
    rows |= {row: "first" for row, *labels in head if _has(_TOTAL, labels)}
    tail = _last_rows(grid)
    averages: dict[int, str] = {}
    for row, *values in tail:
        if not _has(_AVERAGE, values):
            if _has(_TOTAL, values):
                rows |= {**averages, row: "last"}
            elif row == tail[0][0] and len(tail) > 3 and _is_bare_sum(values):
                rows[row] = "bare"
            break
        averages[row] = "average"
    return rows


def _has(label: re.Pattern[str], values: Sequence[str | None]) -> bool:
    return any(value and label.fullmatch(value) for value in values[:_LABEL_COLUMNS])


def _is_bare_sum(values: Sequence[str | None]) -> bool:
    return values[0] is None and all(
        looks_numeric(value) or re.fullmatch(r"[0-9]+(:[0-9]{2})+", value) for value in values if value
    )


def _last_rows(grid: Grid) -> list[tuple[Any, ...]]:
    """Each with its `rowid` first, from the end."""
    last = duck.scalar(grid.db, "SELECT coalesce(max(rowid), 0) FROM grid")
    return grid.db.execute(f"SELECT rowid, * FROM grid WHERE rowid > {last} - 50").fetchall()[::-1]


def _add_up(grid: Grid, rows: dict[int, str]) -> bool:
    """Whether in some column each kind of total equals the sum of the other rows."""
    kinds = sorted(set(rows.values()) - {"average"})
    groups = [_among([row for row in rows if rows[row] == kind]) for kind in kinds]
    totals = grid.db.execute(f"SELECT * FROM grid WHERE {_among(rows)} LIMIT 50").fetchall()
    # Shown figures are often rounded, but only a label excuses that.
    rounding = 1e-9 if "bare" in kinds else 0.002
    for index, sample in enumerate(samples(grid.db, len(grid.names))[:_SUMMED_COLUMNS]):
        figures = [row[index] for row in totals if row[index] and looks_numeric(row[index])]
        for reading in written_numbers([*figures, *filter(looks_numeric, sample)]) if figures else ():
            value = f"sum(({reading.on(f'c{index}')})::DOUBLE)"
            sums = ", ".join(f"{value} FILTER ({where})" for where in (f"NOT {_among(rows)}", *groups))
            rest, *found = grid.db.execute(f"SELECT {sums} FROM grid").fetchall()[0]
            if rest and all(total and math.isclose(total, rest, rel_tol=rounding) for total in found):
                return True
    return False


def _among(rows: Iterable[int]) -> str:
    return f"rowid IN (SELECT unnest('{list(rows)}'::BIGINT[]))"


def _places(grid: Grid, rows: Sequence[int]) -> str:
    return ", ".join(map(grid.place, rows[:5])) + (f" and {len(rows) - 5} more" if rows[5:] else "")
