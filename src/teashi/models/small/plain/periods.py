"""The filter for a day, a month or a year that a question names, or for a range of them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from teashi.models.small.data import Column, Table
from teashi.models.small.plain.conditions import Condition, is_a_range, sign_of
from teashi.models.small.plain.linking import NotPlainError, Question, Span, is_named, strongest

_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?", "aug(?:ust)?"),
    *("sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_MONTH = rf"(?<![a-z])(?P<month>{'|'.join(_MONTHS)})(?![a-z])"
_YEAR, _DAY = r"(?<![\d.$])(?P<year>(?:1[6-9]|20)\d\d)(?!\d)", r"(?<!\d)(?P<day>\d\d?)(?!\d)(?:st|nd|rd|th)?"
_PERIODS = (
    rf"{_YEAR}[-/](?P<month>\d\d?)(?:[-/]{_DAY})?(?!\d)",
    rf"{_MONTH}\.? {_DAY}(?:,? {_YEAR})?",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
    rf"(?<=\0[-–]){_DAY},? {_YEAR}",
    rf"{_MONTH},? (?:of )?{_YEAR}",
    rf"(?:{_YEAR}年の?)?(?<!\d)(?P<month>\d\d?)月(?:{_DAY}日)?",
    rf"(?:(?<=\0[〜～~])|(?<=\0から)){_DAY}日",
    rf"{_YEAR}(?:年度?|(?=[ ,?!]|\.(?!\d)|'s|$))",
    rf"(?:(?<=in )|(?!may|mar\b)){_MONTH}",
)
_ANY_MONTH = re.compile(rf"{_MONTH}|(?<!\d)(?P<number>\d\d?)月", re.IGNORECASE)
_ASKED = "qmth"
"""A name that reads as no date, and resembles no word."""


class _Period(NamedTuple):
    span: Span
    year: int
    month: int
    day: int

    def bounds(self) -> tuple[date, date]:
        """Its first day, and the day after its last."""
        try:
            first = date(self.year, self.month or 1, self.day or 1)
        except ValueError:
            raise NotPlainError from None
        if self.day:
            return first, first + timedelta(1)
        return first, (first + timedelta(31 if self.month else 366)).replace(day=1)


def with_month_columns(text: str, table: Table) -> tuple[str, Table]:
    """Where each month is a column, the question's month is no filter. It is the column that is asked for."""
    months = {_month_in(name): c for c in table.columns if (name := _ANY_MONTH.fullmatch(c.name))}
    said = list(_ANY_MONTH.finditer(text))
    if len(months) < 3 or len(said) != 1 or not (column := months.get(_month_in(said[0]))):
        return text, table
    others = [c for c in table.columns if c not in months.values()]
    renamed = replace(column, alias=_ASKED)
    return f"{text[: said[0].start()]}{_ASKED}{text[said[0].end() :]}", replace(
        table, columns=[*others, renamed]
    )


def _month_in(match: re.Match[str]) -> int:
    return _month(match["month"] or match["number"])


def on_time(question: Question) -> list[Condition]:
    is_fiscal = "年度" in question.text
    if not (periods := sorted(_periods(question))):
        return []
    first, last = periods[0], periods[-1]
    if len(periods) > 2 or (first != last and not is_a_range(question, first.span, last.span)):
        raise NotPlainError
    sign = _sign(question, first.span) if first == last else "="
    is_one = first == last and sign == "="
    # "Aug 5 to 16, 2024" gives the month and the year once.
    first = first._replace(year=first.year or last.year)
    last = last._replace(year=last.year or first.year, month=last.month or (last.day and first.month))

    columns = question.table.columns
    dates = [column for column in columns if column.is_dated]
    years, months = (
        [c for c in columns if c.kind == "int" and is_named(c, name)] for name in ("year", "month")
    )

    def on(among: list[Column], test: Callable[[str], str], is_equality: bool) -> Condition:
        links = question.links(among)
        for link in links[:1]:
            question.take(link)
        return Condition({column: test(column.spelled) for column in strongest(links) or among}, is_equality)

    if years and not first.month and not last.month:
        test = f"{sign} {first.year}" if first == last else f"BETWEEN {first.year} AND {last.year}"
        return [on(years, lambda name: f"{name} {test}", is_one)]
    if months and is_one and not first.day and (not first.year or (years and not dates)):
        month = on(months, lambda name: f"{name} = {first.month}", True)
        return [on(years, lambda name: f"{name} = {first.year}", True), month] if first.year else [month]
    # A fiscal year may begin in any month.
    if not dates or is_fiscal:
        raise NotPlainError
    if is_one and not first.year and not first.day:
        return [on(dates, lambda name: f"EXTRACT(MONTH FROM {name}) = {first.month}", False)]
    start, end = first.bounds()[0], last.bounds()[1]
    if start >= end:
        raise NotPlainError
    is_a_day = is_one and bool(first.day) and all(column.kind == "date" for column in dates)
    tests = {">=": [f">= '{start}'"], ">": [f">= '{end}'"], "<": [f"< '{start}'"], "<=": [f"< '{end}'"]}
    tests["="] = [f"= '{start}'"] if is_a_day else [*tests[">="], *tests["<="]]
    return [on(dates, lambda name: " AND ".join(f"{name} {test}" for test in tests[sign]), is_a_day)]


def _sign(question: Question, span: Span) -> str:
    before, after = question.text[: span[0]].lower(), question.text[span[1] :]
    if (sign := sign_of(question, span)) != "=":
        return sign
    return "<=" if before.endswith((" by ", " through ")) else ">=" if after.startswith("から") else "="


def _periods(question: Question) -> Iterator[_Period]:
    for pattern in _PERIODS:
        for match in re.finditer(pattern, question.text, re.IGNORECASE | re.ASCII):
            is_an_amount = match[0].isdigit() and _is_an_amount(question, match.start())
            if not is_an_amount and match[0].rstrip("年度") not in question.numbers_in_names:
                year, month, day = (match.groupdict().get(name) or "0" for name in ("year", "month", "day"))
                question.strike(match.span())
                yield _Period(match.span(), int(year), _month(month), int(day))


def _month(written: str) -> int:
    if written.isdigit():
        return int(written)
    return next(n for n, name in enumerate(_MONTHS, 1) if re.fullmatch(name, written, re.IGNORECASE))


def _is_an_amount(question: Question, start: int) -> bool:
    """Of a number that could be a year."""
    before = question.text[:start]
    if re.search(rf"(?i)\b(?:in|since|before|after|until|during|year|for|{_ASKED}) $", before):
        return False
    if any(
        link.gap((start, start)) <= 1 for link in question.links(question.table.columns, (0, start), start)
    ):
        return True
    has_years = any(c.is_dated or is_named(c, "year") for c in question.table.columns)
    return not has_years or bool(
        re.search(r"(?i)\b(?:than|over|under|above|below|least|most|exactly|is) $", before)
    )
