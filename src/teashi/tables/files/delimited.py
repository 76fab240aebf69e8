"""CSV and TSV. Python reads the first rows to find the table; DuckDB, told where it is, reads the rest.

DuckDB's own guessing is off, because it skips rows that do not fit and retypes columns without a word.
"""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, compress, dropwhile, islice
from pathlib import Path

from teashi.core.errors import ConfigError
from teashi.tables import duck
from teashi.tables.files.columns import add_written_table, tell_layout
from teashi.tables.files.layout import HEAD_ROWS, find_layout
from teashi.tables.files.loading import Loading
from teashi.tables.files.sections import MAX_CELLS, add_sections, find_sections
from teashi.tables.files.text import END_OF_FILE, text_blocks
from teashi.tables.grid import Grid, blank_as_null
from teashi.tables.numbers import looks_numeric

_SHIELDED = re.compile('^="([^"]*)"$')
_MAX_LINE = 16_000_000
csv.field_size_limit(max(csv.field_size_limit(), _MAX_LINE))

Record = tuple[int, list[str]]
"""The line that a row starts on, counted from 0, and its cells."""


def read_delimited(loading: Loading, path: Path) -> None:
    blocks = text_blocks(loading, path)
    lines = [line + "\n" for line in "".join(islice(blocks, 4)).split("\n")[:-1]]
    separator = loading.options.separator
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0])):
        separator, lines[0] = separator or declared[1], "\n"
    separator = separator or _separator(lines, "\t" if path.suffix.lower() in (".tsv", ".tab") else ",")
    header = loading.options.header
    if rest := next(blocks, ""):
        blocks = chain([rest], blocks)
    elif header is None and _read_sections(loading, lines, separator):
        return
    head = list(islice(_records(lines, separator), HEAD_ROWS + (header or 0)))
    if not any(cell.strip() for _, row in head for cell in row):
        raise ConfigError("it is empty. Export it again.")
    if header is not None:
        header = sum(start < header for start, _ in head) - 1
    layout = find_layout([[_SHIELDED.sub(r"\1", cell) for cell in row] for _, row in head], header)
    starts = [start for start, _ in head] + [len(lines)]
    tell_layout(loading, "", layout, lambda row: f"line {starts[row] + 1}")
    if layout.header is not None:
        width = max(len(row) for _, row in head[: layout.body])
        _require_named(loading, head[layout.body :], width, separator)

    first = starts[layout.body]
    body, shielded = loading.scratch / "body.csv", False
    with body.open("w", encoding="utf-8", newline="") as file:
        for block in chain(["".join(lines[first:])], blocks, [END_OF_FILE + "\n"]):
            shielded = shielded or '="' in block or (separator != "\t" and "\t" in block)
            file.write(block)
    del lines
    grid = _read_body(loading, body, layout.column_names(), separator, first)
    if shielded:
        _unshield(grid)
    add_written_table(loading, "", grid, layout, open_marks=_open_marks(separator))
    body.unlink()


def _read_sections(loading: Loading, lines: list[str], separator: str) -> bool:
    """Whether it holds several tables, which have then been added."""
    try:
        records = list(islice(_records(lines, separator, strict=True), MAX_CELLS // 2))
    except ConfigError:
        return False  # Reading it as one table explains the fault.
    width = max((len(row) for _, row in records), default=0)
    if width < 2 or len(records) * width >= MAX_CELLS:
        return False
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for _, row in records]
    if len(sections := find_sections(rows, loading.notice)) < 2:
        return False
    rows = [[_SHIELDED.sub(r"\1", cell) for cell in row] for row in rows]
    for section in sections:
        if len(section.columns) == width:
            part = [records[row] for row in section.rows]
            body = find_layout(section.of(rows)[:HEAD_ROWS], None).body
            _require_named(loading, part[body:], max(len(row) for _, row in part[: body or None]), separator)

    def place(row: int) -> str:
        return f"line {records[row][0] + 1}"

    add_sections(loading, "", sections, rows, rows, place, open_marks=_open_marks(separator))
    return True


def _open_marks(separator: str) -> str:
    return ".," if separator == ";" else ""


def _unshield(grid: Grid) -> None:
    """Remove what exports put around a value to keep Excel from retyping it: `="007"`, or a tab."""
    tests = {
        cell: f"""prefix({cell}, '="') OR prefix({cell}, '\t') OR suffix({cell}, '\t')"""
        for cell in (f"c{index}" for index in range(len(grid.names)))
    }
    found = duck.aggregates(grid.db, "grid", [f"bool_or({test})" for test in tests.values()])
    shielded = list(compress(tests, list(found)))
    bare = blank_as_null(f"regexp_replace(trim({{0}}, '\t'), '{_SHIELDED.pattern}', '\\1')")
    if shielded:
        grid.db.execute(f"UPDATE grid SET {', '.join(f'{cell} = {bare.format(cell)}' for cell in shielded)}")


def _records(
    lines: Iterable[str], separator: str, *, strict: bool = False, first: int = 0
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = 0
    try:
        for row in reader:
            yield first + start, row
            start = reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise ConfigError(
                f"line {first + start + 1} has a value of over {_MAX_LINE:,} characters, or a quote that is"
                " not closed. Shorten the value, or close the quote."
            ) from None
        raise ConfigError(
            f"line {first + start + 1} has a quote that is not closed or doubled ({error}). Inside a"
            ' quoted value, write a quote as "".'
        ) from None


def _separator(lines: list[str], usual: str) -> str:
    """The one that gives most rows the same width. The header settles rows such as `1,5;2,5`."""

    filled = [line.strip() for line in lines[:HEAD_ROWS] if line.strip()]

    def score(separator: str) -> tuple[int, int]:
        widths = [len(row) for _, row in islice(_records(lines, separator), HEAD_ROWS) if row]
        split = Counter(width for width in widths if width > 1)
        if not split:
            return 0, 0
        rows, width = max((rows, width) for width, rows in split.items())
        table = list(dropwhile(lambda width: width == 1, widths))
        # One column, whose values hold the odd comma or are numbers such as 1,5.
        if widths[0] == 1 and (
            split.total() == 1
            or split.total() * 2 < len(table)
            or all(map(looks_numeric, filled[1:]))
            or (split.total() < len(table) and not re.search(rf"\d|[{separator}]\S", " ".join(filled[1:])))
        ):
            return -1, 0
        return rows + split.total(), width

    best = max(dict.fromkeys((usual, "\t", ";", ",", "|")), key=score)
    return " " if score(best)[0] <= 0 and _is_spaced(filled) else best


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces part columns of figures, as in instruments' files, and not the words of one column."""
    rows = [row for _, row in _records(lines, " ")]
    if len(rows) < 3 or len(set(map(len, rows))) > 1 or any(map(looks_numeric, lines)):
        return False
    return sum(all(map(looks_numeric, cells)) for cells in zip(*rows[1:], strict=True)) > 1


def _require_named(loading: Loading, records: Iterable[Record], width: int, separator: str) -> None:
    for start, row in records:
        if any(cell.strip() for cell in row[width:]):
            loading.reject(
                f"line {start + 1}",
                f"has {len(row)} values, but the header has {width}. Put quotes around"
                f" a value that holds {separator!r}, or if the header is elsewhere add #header=LINE.",
            )


def _read_body(loading: Loading, body: Path, names: list[str], separator: str, first: int) -> Grid:
    width = len(names)

    def records(*, strict: bool = False) -> Iterator[Record]:
        with body.open(encoding="utf-8", newline="\n") as file:
            lines = (line for line in file if line[0] != END_OF_FILE)
            yield from (row for row in _records(lines, separator, strict=strict, first=first) if row[1])

    @cache
    def starts() -> "array[int]":
        return array("q", (start for start, _ in records()))

    def place(row: int) -> str:
        return f"line {(first + row if width == 1 else starts()[row]) + 1}"

    grid = Grid(loading.db, names, place)
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    cells = ", ".join(blank_as_null(f"c{index}") for index in range(width))
    loading.plan_for(width)
    with suppress(duck.InvalidInput):
        loading.db.execute(
            f"INSERT INTO grid SELECT {cells} FROM read_csv($1, columns={{{columns}}}, delim=$2, quote='\"',"
            f" escape='\"', new_line='\\n', header=false, auto_detect=false, null_padding=true,"
            f" parallel=false, hive_partitioning=false, max_line_size={_MAX_LINE})",
            [str(body), separator],
        )
        # After a quote that is never closed DuckDB drops every row, and so the mark at the end too.
        if duck.scalar(loading.db, f"DELETE FROM grid WHERE c0 = '{END_OF_FILE}'"):
            return grid

    # Python's reader allows more, such as spaces before a quote, and can name the line that is at fault.
    def rows() -> Iterator[list[str]]:
        for record in records(strict=True):
            _require_named(loading, [record], width, separator)
            yield (record[1] + [""] * width)[:width]

    def unquoted() -> Iterator[list[str]]:
        with body.open(encoding="utf-8", newline="\n") as file:
            yield from (line[:-1].split("\t") for line in file if line[0] not in (END_OF_FILE, "\n"))

    grid = Grid(loading.db, names, place)
    try:
        grid.add(rows(), tidy=str, after_batch=loading.progress)
    except ConfigError:
        # Databases write tab-separated values with no quoting, so a quote there is part of the text.
        if separator != "\t" or any(len(row) != width for row in unquoted()):
            raise
        loading.notice("its quotes do not pair up, so they are kept as part of the text.")
        grid = Grid(loading.db, names, lambda row: f"row {row + 1} below the header")
        grid.add(unquoted(), tidy=str, after_batch=loading.progress)
    return grid
