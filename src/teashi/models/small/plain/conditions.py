"""The filters that a question spells out. Each comes from words of the question, so none is invented."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from teashi.models.small.data import Column
from teashi.models.small.glossary import meanings_of
from teashi.models.small.plain import cues
from teashi.models.small.plain.linking import (
    KEYS,
    NotPlainError,
    Question,
    Span,
    Term,
    is_named,
    speaks_of,
    strongest,
    terms_of,
)
from teashi.models.small.wording import mention_of

OMITTED = "株式会社|有限会社|合同会社|[ 　]|[都府県市店部課]$"
"""What people leave out of a Japanese name."""
_NUMBER = re.compile(r"(?<![A-Za-z\d.])(?:(?<!\w)-)?\d+(?:\.\d+)?(?!\d)", re.ASCII)
_UNIT = r"(?: ?[A-Za-z%°/]+){0,2}?[^\d\s\0,.、。でにがはのを]{0,8}?"
_COMPARISONS = (
    (
        ">=",
        "at least|no less than|since",
        r" (?:or|and) (?:more|above|over|higher|greater|later|up)| onwards?|\+|以上|以降",
    ),
    (
        "<=",
        "at most|no more than|up to|until",
        " or (?:less|fewer|below|under|lower|earlier)|以[下前内]|まで",
    ),
    (
        ">",
        "(?:more|greater|higher|larger|bigger|longer|heavier|older|taller|later) than|over|above|after"
        "|exceed(?:s|ed|ing)?|>",
        "を?[超越]|を上回|よりも?[大多高長重上後]",
    ),
    (
        "<",
        "(?:less|fewer|lower|smaller|shorter|lighter|younger|cheaper|earlier) than|under|below|before"
        "|prior to|<",
        "未満|に満たな[いかく]|を下回|よりも?[小少低短軽安下前若]",
    ),
)
_RANGE = re.compile(r"(?i) (?:and|to|through|-) |.{0,4}(?:から|[〜～~])|[-–]")
_CLAUSE_END = re.compile(r"(?i)\b(?:and|but)\b|[、,]|かつ")
_AGGREGATED = re.compile(r"(?i)(?:average|total|mean|平均|合計) ?\0")
_YES = ("yes", "y", "true", "あり", "有", "はい")
_DURATIONS = ("sec|秒", "min|分", "hour|hr|時間", "day|日", "month|[かヶ]月", "year|年")
_NEAR = 3
"""In words, or in Japanese letters."""


class Condition(NamedTuple):
    tests: dict[Column, str]
    """For each column that may be meant."""
    is_equality: bool


def on_values(question: Question) -> list[Condition]:
    places: dict[Span, dict[Column, list[str]]] = {}
    for span, column, value in _mentions(question):
        places.setdefault(span, {}).setdefault(column, []).append(value)
    chosen: dict[tuple[Column, ...], dict[Column, list[str]]] = {}
    # The longest first, since 東京都 does not mention 京都.
    for span, holders in sorted(places.items(), key=lambda place: place[0][0] - place[0][1]):
        if "\0" in question.text[slice(*span)]:
            continue
        question.strike(span)
        beside = [
            link for link in question.links(holders, near=span[0]) if _is_beside(question, link.terms, span)
        ]
        columns = tuple(strongest(beside) or holders)
        if len(columns) > 1 and not beside:
            # In "the counties of Delaware" it is not the county that is Delaware.
            asked = [link.column for link in question.links(columns) if link.is_whole]
            columns = tuple(column for column in columns if column not in asked) or columns
        for link in beside[:1]:
            question.take(link)
        for column in columns:
            chosen.setdefault(columns, {}).setdefault(column, []).extend(holders[column])
    return [
        Condition(
            {c: c.among(values) for c, values in held.items()}, all(len(set(v)) == 1 for v in held.values())
        )
        for held in chosen.values()
    ]


def _is_beside(question: Question, terms: tuple[Term, ...], span: Span) -> bool:
    joints = (question.text[term.end : span[0]] + question.text[span[1] : term.start] for term in terms)
    return any(re.fullmatch(r"""[ :=がは「"'-]*(?:(?:is|was) )?""", joint) for joint in joints)


def _mentions(question: Question) -> Iterator[tuple[Span, Column, str]]:
    spare = question.spare_terms()
    for column in question.table.columns:
        for words, value in column.found:
            if span := span_of(question.text, words):
                yield span, column, value
        for label in column.labels:
            if span := span_of(question.text, label):
                if not label.isdigit() and not _names_a_column(question, span):
                    yield span, column, label
                continue
            for term in spare:
                forms = (term.word, re.sub("(?<=....)(?:n|ese|ian)$", "", term.word))
                if any(label.lower() in meanings_of(form) for form in forms):
                    yield term.span, column, label


def span_of(text: str, value: str) -> Span | None:
    """Where `text` has the value, in full or as people shorten it."""
    short = re.sub(OMITTED, "", value)
    if (span := mention_of(text, value)) or value.isascii() or len(short) < 2:
        return span
    match = re.search(f"(?<![一-鿿]){re.escape(short)}(?![一-鿿])", text)
    return match and match.span()


def _names_a_column(question: Question, span: Span) -> bool:
    """Of words that are also a value, as in "which municipality" and "whose facility is"."""
    words, before, after = question.text[slice(*span)], question.text[: span[0]], question.text[span[1] :]
    if words.islower() and re.search(r"(?i)\bwhich $", before) and re.match(rf" (?:{cues.VERBS})\b", after):
        return True
    links = question.links(question.table.columns, span)
    is_a_name = words[0].isupper() and bool(before)
    return not is_a_name and any(link.is_whole and link.strength >= len(terms_of(words)) for link in links)


def on_flags(question: Question) -> list[Condition]:
    """To name a column of yes and no, as in "remote employees", is to ask for yes."""
    tests = {column: f"{column.spelled} = TRUE" for column in question.table.columns if column.kind == "bool"}
    for column in question.table.columns:
        if len(column.labels) == 2 and (yes := [label for label in column.labels if label.lower() in _YES]):
            tests[column] = column.among(yes)
    each = cues.EACH.search(question.text)
    return [
        Condition({question.take(link): tests[link.column]}, True)
        for link in question.links(tests)
        if link.has_first and not (each and link.gap(each.span()) == 0)
    ]


def on_numbers(question: Question) -> list[Condition]:
    conditions = []
    numbers = list(_NUMBER.finditer(question.text))
    while numbers:
        number = numbers.pop(0)
        span, sign = number.span(), ""
        if numbers and is_a_range(question, span, numbers[0].span()):
            last = numbers.pop(0)
            span, test = (span[0], last.end()), f"BETWEEN {number[0]} AND {last[0]}"
        else:
            clause = question.text
            if (sign := sign_of(question, span)) == "=" and number[0] in question.numbers_in_names:
                continue
            test = f"{sign} {number[0]}"
        question.strike(span)
        columns = _compared(question, span, sign, clause if sign else question.text)
        _require_same_unit(question.text[span[1] :], columns)
        conditions.append(Condition({column: f"{column.spelled} {test}" for column in columns}, sign == "="))
    return conditions


def _require_same_unit(after: str, columns: list[Column]) -> None:
    """`100M`, `30s` and, of a column in minutes, "2 hours" are not the number as it stands."""
    if re.match(r"(?:[MB]|s| ?bn| times)\b", after):
        raise NotPlainError
    said = [unit for unit in _DURATIONS if re.match(f" ?(?:{unit})", after)]
    held = {
        unit
        for unit in _DURATIONS
        for column in columns
        if re.search(f"(?<![a-z])(?:{unit})", column.name.lower())
    }
    if said and held and said[0] not in held:
        raise NotPlainError


def _compared(question: Question, span: Span, sign: str, unstruck: str) -> list[Column]:
    """The columns that are named nearest to a number, within its clause."""
    numeric = [c for c in question.table.columns if c.is_numeric and (sign == "=" or not is_named(c, KEYS))]
    ends = [match.start() for match in _CLAUSE_END.finditer(question.text)]
    start = max((end for end in ends if end < span[0]), default=0)
    end = min((end for end in ends if end >= span[1]), default=len(question.text))

    def distance(term: Term) -> int:
        between = question.text[term.end : span[0]] + question.text[span[1] : term.start]
        words = len(re.findall(r"[A-Za-z]+|[^\0 A-Za-z]", between))
        # Japanese names the column first, and after the number comes only its unit.
        return words + 2 * (term.start > span[0] and not between.isascii())

    # In "5 orders" the 5 is no order's number.
    links = [
        link
        for link in question.links(numeric, (start, end), near=span[0])
        if not is_named(link.column, KEYS) or any(0 <= span[0] - term.end <= 4 for term in link.terms)
    ]
    distances = [min(map(distance, link.terms)) for link in links]
    if nearest := [link for link, d in zip(links, distances, strict=True) if d == min(distances) <= _NEAR]:
        question.take(nearest[0])
        is_of_groups = sign != "=" and _AGGREGATED.search(question.text, start, span[0] + 1)
        if is_of_groups and (cues.SUBJECT.search(question.text) or cues.LISTED.search(question.text)):
            raise NotPlainError
        return strongest(nearest)
    if columns := implied(unstruck[start:end], numeric):
        return columns
    # A bare number may be a name or a code, and "more than 30 orders" is a count of rows.
    if sign == "=" or question.names_the_rows((span[1], end)) or re.match("[件回]", question.text[span[1] :]):
        raise NotPlainError
    # In "a maximum temperature over 90" the superlative is part of the name that was not found.
    nearby = cues.SUPERLATIVE.finditer(question.text, max(start, span[0] - 25), span[0])
    question.strike(*(word.span() for word in nearby))
    return [column for column in numeric if not is_named(column, "year month day")]


def implied(text: str, columns: list[Column]) -> list[Column]:
    """Those that a word such as "cheapest" or "weighs" stands for."""
    return [c for cue, names in cues.IMPLIED if cue.search(text) for c in columns if speaks_of(c, names)]


def sign_of(question: Question, span: Span) -> str:
    """How the words around a number or a date compare with it. They are struck out."""
    for sign, before, after in _COMPARISONS:
        if match := re.search(rf"(?i)(?<![a-z])(?:{before}) ?[$¥￥€£]?$", question.text[: span[0]]):
            question.strike(match.span())
            return sign
        if match := re.compile(f"(?i){_UNIT}({after})").match(question.text, span[1]):
            question.strike(match.span(1))
            return sign
    return "="


def is_a_range(question: Question, first: Span, last: Span) -> bool:
    joint = question.text[first[1] : last[0]].rstrip("$¥￥€£")
    is_between = re.search(r"(?i)between \W?$", question.text[: first[0]])
    return bool(_RANGE.fullmatch(joint) and (is_between or joint != " and "))
