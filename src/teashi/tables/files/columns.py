"""Types for a table that people wrote. Whatever changes a value's meaning is told, and nothing is guessed
that the file leaves open: the error then names the value and the option that settles it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date

from teashi.core.errors import ConfigError
from teashi.tables import duck
from teashi.tables.dates import (
    ORDERS,
    iso_dates,
    looks_like_date,
    months,
    numbered_dates,
    times_of_day,
    written_dates,
)
from teashi.tables.files import margins
from teashi.tables.files.layout import Layout
from teashi.tables.files.loading import Loading, few_values
from teashi.tables.grid import Grid
from teashi.tables.numbers import looks_numeric, written_numbers
from teashi.tables.readings import (
    Findings,
    Propose,
    Reading,
    booleans,
    find_all_readings,
    find_readings,
    without,
)
from teashi.tables.records import JSON, TEXT, is_nested

_NULL_WORDS = frozenset({"na", "n/a", "null", "nan", "\\n", "#n/a", "<na>"})
_MISSING = _NULL_WORDS | {
    *("none", "n.a.", "nat", "-", "--", "–", "—", "―", "－", "ー", "…", "...", "..", ".", "?"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("0000-00-00", "0000-00-00 00:00:00"),
    *(f"{currency}{space}-" for currency in "$€£¥" for space in ("", " ")),
}
_DATE_NAME = re.compile(
    r"(?i:(?:^|[_ ])(?:date|dob|birthday|joined|hired|born)(?:$|[_ ]))"
    r"|[a-z]Date$|_(?:at|on)$|日付|日時|[一-龥ぁ-ん]{2}(?<![曜平休祝前当本昨翌同初])日$|期日$"
)
_BIRTH_NAME = re.compile("(?i)dob$|birth|born|生年月日|誕生")
_CODE_NAME = re.compile(
    r"(?i:(?:^|[_ ])(?:version|ver|code|id|isbn))$|バージョン|コード$|番[地号]$|[型品]番$"
)
_DOTTED_MONTH = re.compile(r"(?:19|20)[0-9]{2}\.(?:0[1-9]|1[0-2])")
_MONTH_NAME = re.compile("(?i)month|period|年月")
_LAST_SHORT_YEAR = 2049  # As in Excel.
_MAX_NOTICES = 5


def add_written_table(
    loading: Loading, part: str, grid: Grid, layout: Layout | None = None, *, open_marks: str = ""
) -> None:
    """In such a source, `1,200` or `1.200` alone is ambiguous if its mark is among `open_marks`."""
    notices: list[str] = []
    typist = _Typist(loading, part, grid, open_marks, notices.append)
    if layout:
        margins.drop_margins(grid, layout.names, lambda text: loading.notice(text, part))
    typist.choose_columns(layout)
    has_total = layout and loading.options.totals == "drop" and margins.drop_totals(grid, notices.append)
    readings, missing = typist.read()
    for index, unit in layout.units.items() if layout else ():
        if index in readings and not readings[index].note:
            readings[index] = replace(readings[index], note=unit)
    before = len(loading.tables)
    loading.add_grid(part, grid, readings, missing)
    for table in loading.tables[before:] if has_total else ():
        table.note = "has a row labelled as a total, to leave out of sums"
    for text in notices[:_MAX_NOTICES]:
        loading.notice(text, part)
    if rest := notices[_MAX_NOTICES:]:
        loading.notice(" ".join(rest[:50]) + (f" ({len(rest) - 50} more.)" if rest[50:] else ""), part)


def _is_missing(value: str) -> bool:
    return value.lower() in _MISSING


class _Typist:
    def __init__(
        self, loading: Loading, part: str, grid: Grid, open_marks: str, tell: Callable[[str], None]
    ) -> None:
        self.loading, self.part, self.grid, self.db = loading, part, grid, grid.db
        self.open_marks, self.tell = open_marks, tell
        self.evidence: set[str] = set()
        """The conventions that some column has beyond doubt."""
        self.finds_headers = False
        self.odd_rows: set[int] = set()
        """Those with a word among a column's numbers or dates."""
        self.shown: list[int] = []
        self.fixed: dict[int, Reading] = {}

    def choose_columns(self, layout: Layout | None) -> None:
        """Leave out those that are hidden, and those with neither a name nor a value."""
        self.finds_headers = bool(layout) and self.loading.options.header is None
        unnamed = [index for index, name in enumerate(layout.names) if not name] if layout else []
        counts = duck.aggregates(self.db, "grid", [f"count(c{index})" for index in unnamed])
        empty = {index for index, count in zip(unnamed, counts, strict=True) if not count}
        for index in self.loading.visible(self.part, self.grid.names):
            if index in empty:
                continue
            self.shown.append(index)
            if self.loading.keeps_text(self.part, self.grid.names[index]):
                self.fixed[index] = TEXT
            elif is_nested(self.grid.types[index]):
                self.fixed[index] = JSON

    def read(self) -> tuple[dict[int, Reading], dict[int, list[str]]]:
        """Each column's reading, and the words in it that mean a missing value."""
        proposers = {index: self._proposers(index) for index in self.shown if index not in self.fixed}
        findings: dict[int, Findings] = {}
        for index, found in find_all_readings(self.grid, proposers, _is_missing):
            self.loading.progress(index, len(self.grid.names))
            findings[index] = found
        typed = {index: found for index, found in findings.items() if found.readings}
        self.evidence = {found.readings[0].convention for found in typed.values() if len(found.readings) == 1}
        missing = {index: found.missing for index, found in typed.items() if found.missing}
        null_words = {word for words in missing.values() for word in words if word.lower() in _NULL_WORDS}
        texts = [index for index in findings if index not in typed]
        labels = dict(zip(texts, few_values(self.db, "grid", [f"c{index}" for index in texts]), strict=True))
        readings = {}
        for index in self.shown:
            if index in typed:
                readings[index] = self._settled(index, typed[index])
            elif index in findings:
                readings[index] = self._as_text(index, findings[index].sample, labels[index])
                # Among codes in capitals, NA is Namibia or North America.
                if not all(re.fullmatch("[A-Z]{2,5}", value) for value in findings[index].sample):
                    missing[index] = sorted(null_words)
            else:
                readings[index] = self.fixed[index]
        if self.finds_headers and self.odd_rows:
            margins.require_no_header(self.grid, self.odd_rows)
        if words := sorted({word for found in typed.values() for word in found.missing}):
            columns = ", ".join([self.grid.names[index] for index in typed if typed[index].missing][:8])
            in_text = ", ".join(map(repr, sorted(null_words if missing.keys() - typed.keys() else ())))
            also = f". In text columns, {in_text} counts as missing too" if in_text else ""
            self.tell(f"read {', '.join(map(repr, words))} as missing values (in {columns}){also}.")
        return readings, missing

    def _proposers(self, index: int) -> list[Propose]:
        options, name = self.loading.options, self.grid.names[index]
        # A cell that was stored as a number has a decimal point, whatever the text beside it has.
        stored = any(issubclass(kind, float) for kind in self.grid.types[index])
        mark = "." if stored else options.decimal

        def numbers(values: Sequence[str]) -> list[Reading]:
            # Version 1.10 is not version 1.1.
            if not stored and _CODE_NAME.search(name) and any(re.search(r"\.0*[1-9]", v) for v in values):
                return []
            # Nor is 2024.10, which is October, the same as 2024.1.
            dotted = not stored and all(map(_DOTTED_MONTH.fullmatch, values))
            if dotted and (len(values) > 2 or _MONTH_NAME.search(name)):
                return []
            found = [
                reading for reading in written_numbers(values) if mark in (None, reading.convention or mark)
            ]
            return [replace(reading, convention="") for reading in found] if stored else found

        def dates(values: Sequence[str]) -> list[Reading]:
            if _CODE_NAME.search(name):
                return []
            order = options.dates
            found = written_dates(values, date.today().year if _BIRTH_NAME.search(name) else _LAST_SHORT_YEAR)
            return [reading for reading in found if order in (None, reading.convention or order)]

        numbered = [numbered_dates] if _DATE_NAME.search(name) else []
        return [booleans, *numbered, numbers, iso_dates, times_of_day, dates, months]

    def _settled(self, index: int, found: Findings) -> Reading:
        name, readings = self.grid.names[index], found.readings
        marks = readings[0].convention not in ORDERS
        if len(readings) > 1:
            agreed = [reading for reading in readings if reading.convention in self.evidence]
            if marks and not agreed and set(self.open_marks).isdisjoint("".join(found.sample)):
                agreed = readings[:1]
            readings = agreed if len(agreed) == 1 else [self._same_either_way(index, readings, marks)]
        if readings[0].convention == "numbered":
            self.tell(
                f"read the numbers in {name}, such as {found.sample[0]}, as dates. text={name} undoes it."
            )
        elif (
            readings[0].convention == "," and "," not in self.open_marks and not self.loading.options.decimal
        ):
            self.tell(f"read {name} with decimal commas. text={name} keeps it as written.")
        elif readings[0].remark:
            self.tell(f"in {name}, read {readings[0].remark}.")
        return readings[0]

    def _same_either_way(self, index: int, readings: list[Reading], marks: bool) -> Reading:
        values = [reading.on(f"c{index}") for reading in readings]
        differ = " OR ".join(f"{values[0]} <> {other}" for other in values[1:])
        source = f"FROM {self.grid.holding(index)} WHERE {differ} LIMIT 1"
        rows = self.db.execute(f"SELECT rowid, c{index}, {', '.join(values)} {source}")
        for row, text, *meanings in rows.fetchall():
            option = "decimal" if marks else "dates"
            choices = " or ".join(
                f"{meaning} (add #{option}={reading.convention})"
                for reading, meaning in zip(readings, meanings, strict=True)
            )
            raise ConfigError(
                f"{self._where(row)}: {text!r} in {self.grid.names[index]} could be {choices}, and no other"
                " value settles it. The option goes after the file's name, or in its config entry."
            )
        return readings[0]

    def _where(self, row: int) -> str:
        return f"{self.part}, {self.grid.place(row)}" if self.part else self.grid.place(row)

    def _as_text(self, index: int, values: list[str], labels: Collection[str]) -> Reading:
        name = self.grid.names[index]
        code = next((value for value in values if re.fullmatch("0[0-9]+", value)), None)
        if code and all(value.isdecimal() for value in values):
            self.tell(f"kept {name} as text, since codes such as {code!r} start with a zero.")
        if code or _CODE_NAME.search(name):
            return TEXT
        for kind, looks in (("numbers", looks_numeric), ("dates", looks_like_date)):
            first = [value for value in values[:100] if looks(value)]
            if first and len(first) * 2 >= len(values[:100]):
                return self._mostly(index, kind, looks, values)
        return self._unified(index, labels)

    def _mostly(self, index: int, kind: str, looks: Callable[[str], bool], values: list[str]) -> Reading:
        """Text among numbers or dates. Those are written plainly, since a cast would lose `1,200`."""
        cell, name = f"c{index}", self.grid.names[index]
        found = find_readings(
            self.grid, index, values, self._proposers(index), lambda value: not looks(value)
        )
        cause = f"its {kind} are not all valid, or not all written in one way"
        if found.missing:
            odd = next((value for value in found.missing if not _is_missing(value)), found.missing[0])
            table = self.grid.holding(index)
            row = duck.scalar(self.db, f"SELECT min(rowid) FROM {table} WHERE {cell} = {duck.literal(odd)}")
            self.odd_rows.add(row)
            cause = f"{self.grid.place(row)} has {odd[:40]!r} among its {kind}"
        self.tell(f"kept {name} as text, since {cause}.")
        if not found.readings:
            return replace(TEXT, note=f"{kind} in mixed units or spellings: a plain cast loses some")
        reading, cast = self._settled(index, found), "DOUBLE" if kind == "numbers" else "DATE"
        plain = f"({reading.on(without('{v}', found.missing))})::VARCHAR"
        if kind == "numbers":
            misread = f"TRY_CAST({{v}} AS DOUBLE) IS DISTINCT FROM TRY_CAST({plain} AS DOUBLE)"
            plain = f"CASE WHEN {misread} THEN {plain} END"
        notes = (reading.note, f"mostly {kind}: compare and sort by TRY_CAST AS {cast}")
        return Reading("true", f"coalesce({plain}, {{v}})", note="; ".join(filter(None, notes)))

    def _unified(self, index: int, labels: Collection[str]) -> Reading:
        """In a column of a few labels, a filter on `gold` must not miss `Gold` or `ｇｏｌｄ`."""
        groups = defaultdict(list)
        for label in labels:
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".。")
            # Short labels and codes can differ by case alone, as mW and MW do.
            word = len(key) > 2 and not re.search(r"\d|[a-z][A-Z]", label)
            groups[key if word else label].append(label)
        usual = {label: group[0] for group in groups.values() for label in group[1:]}
        if not usual:
            return TEXT
        name = self.grid.names[index]
        changes = ", ".join(f"{old!r} as {new!r}" for old, new in usual.items())
        self.tell(f"read {changes} in {name}. text={name} keeps them apart.")
        cases = " ".join(f"WHEN {duck.literal(old)} THEN {duck.literal(new)}" for old, new in usual.items())
        return Reading("true", f"CASE c{index} {cases} ELSE {{v}} END")


def tell_layout(loading: Loading, part: str, layout: Layout, place: Callable[[int], str]) -> None:
    if loading.options.header is not None:
        return
    if layout.header is None:
        first = place(layout.body)
        loading.notice(
            f"{first} looks like data, so the columns are numbered. header=N names a header.", part
        )
    if layout.titles:
        more = f" and {len(layout.titles) - 1} more lines" if layout.titles[1:] else ""
        start = place(layout.body if layout.header is None else layout.header)
        skipped = f"skipped the title ({layout.titles[0][:40]!r}){more} above {start}"
        loading.notice(f"{skipped}. header=N names the header's line.", part)
    if layout.header is not None and layout.body > layout.header + 1:
        loading.notice(f"read {place(layout.body - 1)} as the columns' units.", part)
