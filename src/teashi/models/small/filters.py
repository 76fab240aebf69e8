"""Holds a query's filters to the question.

A filter that nobody asked for gives a wrong answer with a true source. One whose value the question does
not mention is removed, unless words of the question are left over that it may stand for, as `USA` may for
"American". Then it stays, and the answer states it.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatch

from sqlglot import exp

from teashi.models.small.data import Column, Table
from teashi.models.small.shaping import reshape
from teashi.models.small.syntax import parsed, written
from teashi.models.small.wording import (
    MONTH,
    NEGATION,
    QUANTITY,
    TIME,
    in_digits,
    is_a_form_of,
    is_japanese,
    mentions,
    numbers_in,
    shared_words,
    unexplained_words,
)

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.In, exp.Between)
_UNIT = r"[^\d\s,.、。でにがはの]{0,8}?(?: [a-z]+)?"
_BOUNDS: dict[type[exp.Binary], str] = {
    exp.GTE: rf"at least \W?N|N{_UNIT}(?: or (?:more|above|over|higher|greater|later)|以上|以降)",
    exp.LTE: rf"at most \W?N|N{_UNIT}(?: or (?:less|fewer|below|under|lower|earlier)|以下|以前)",
    exp.GT: rf"(?:more than|greater than|over|above) \W?N|N{_UNIT}(?:を?超|より[大多高])",
    exp.LT: rf"(?:less than|fewer than|under|below) \W?N|N{_UNIT}(?:未満|より[小少低])",
}
_MEASURE = re.compile(r"(?:何|(?<=\d))[一-鿿ァ-ー]+")
_FIRST_DAY = re.compile(
    r"(?i)\d[-/]\d\d?[-/]\d|\b1(?:st)?\b(?! ?(?:月|month))|first|new year|元[日旦]|初日", re.ASCII
)
_NAME = re.compile(r"(?:(?<=[a-z,] )|(?<=[ぁ-ん]))[A-Z][a-z]{2,}|^[A-Z][a-z]{2,}(?=[ぁ-ん])")
_DATE = re.compile(r"(\d{4})-\d\d")


class Query:
    """SQL that cannot be parsed has no filters, and is left for the database to judge."""

    def __init__(self, sql: str, question: str, tables: Sequence[Table]) -> None:
        self._sql, self._question, self._tables = sql, question, tables
        self._numbers = numbers_in(question)
        self._columns = {column.name.casefold(): column for table in tables for column in table.columns}
        self._tree = parsed(sql, tables)

    def unknown_labels(self) -> list[Column]:
        """The columns that are compared with a value that they never hold."""
        return [
            column
            for test, literals in self._filters()
            if (column := self._column(test)) and column.labels
            if not all(_is_among(literal.name, column.labels, test) for literal in literals)
        ]

    def has_unknown_names(self) -> bool:
        if self._tree is None:
            return False
        own = (node.alias_or_name for node in self._tree.find_all(exp.Alias, exp.TableAlias))
        names = " ".join([*own, *(table.names for table in self._tables)])
        known = set(re.findall(r"\w+", names.casefold()))
        used = " ".join(identifier.name for identifier in self._tree.find_all(exp.Identifier))
        return not known.issuperset(re.findall(r"\w+", used.casefold()))

    def left_out(self, question: str) -> list[str]:
        """The numbers and names of `question` that the query lacks, in any form."""
        if self._tree is None:
            return []
        used = numbers_in(" ".join(literal.name for literal in self._tree.find_all(exp.Literal)))
        converted = used - self._numbers - {0, 1}
        used |= {
            number for number in self._numbers if any(is_a_form_of(number, value) for value in converted)
        }
        # The day after the last is as good a bound for it.
        used |= {Decimal(day) - 1 for day in re.findall(r"< '\d{4}-\d\d-(\d\d)", self._sql)}
        used |= numbers_in(" ".join(table.names for table in self._tables))
        numbers = re.findall(r"(?<![A-Za-z\d.])\d+(?:\.\d+)?(?![\d.]*(?:st|nd|rd|th))", in_digits(question))
        held = " ".join([self._sql, *(table.names for table in self._tables)])
        names = () if self.interpretations() else _NAME.findall(MONTH.sub("", TIME.sub("", question)))
        lacking = [n for n in numbers if Decimal(n) not in used] + [
            n for n in names if unexplained_words(n, [held])
        ]
        return list(dict.fromkeys(lacking))

    def interpretations(self) -> list[str]:
        """The filters whose values are the model's reading of the question, and not its words."""
        return [
            written(test, self._tables)
            for test, literals in self._filters()
            if not all(map(self._is_given, literals))
        ]

    def corrected(self) -> str:
        if self._tree is None:
            return self._sql
        before = written(self._tree, self._tables)
        for test, literals in list(self._filters()):
            is_asked = any(map(self._is_given, literals)) or self._may_be_meant(test, literals)
            if not is_asked or self._is_an_echo(test, literals[0]):
                _remove(test)
            elif len(literals) == 1 and isinstance(test, exp.Binary) and test.expression is literals[0]:
                self._correct(test, literals[0])
        reshape(self._tree, self._question, self._columns)
        return self._sql if (after := written(self._tree, self._tables)) == before else after

    def _filters(self) -> Iterator[tuple[exp.Expr, list[exp.Literal]]]:
        for test in self._tree.find_all(*_COMPARISONS) if self._tree else ():
            holder = test.parent
            while isinstance(holder, exp.Connector | exp.Paren | exp.Not):
                holder = holder.parent
            is_added_to_join = isinstance(holder, exp.Join) and holder is not test.parent
            if isinstance(holder, exp.Where | exp.Having) or is_added_to_join:
                operands = map(_unwrapped, test.iter_expressions())
                if literals := [operand for operand in operands if isinstance(operand, exp.Literal)]:
                    yield test, literals

    def _column(self, test: exp.Expr) -> Column | None:
        subject = test.this.this if isinstance(test.this, exp.Lower) else test.this
        return self._columns.get(subject.name.casefold()) if isinstance(subject, exp.Column) else None

    def _is_given(self, literal: exp.Literal) -> bool:
        text = literal.name.strip("%")
        if date := _DATE.match(text):
            year, day = Decimal(date[1]), text[5:10]
            # The day after a year's last is as good a bound for it.
            if day in ("01-01", "12-31"):
                return bool({year, year - 1} & self._numbers)
            has_month = len(self._numbers) > 1 or MONTH.search(self._question)
            return year in self._numbers and bool(has_month)
        return _number(text) in self._numbers or (literal.is_string and mentions(self._question, text))

    def _may_be_meant(self, test: exp.Expr, literals: list[exp.Literal]) -> bool:
        question, text = self._question, literals[0].name
        number, column = _number(text), test.find(exp.Column)
        if number is not None or _DATE.match(text):
            cue = MONTH if number is None else QUANTITY
            if TIME.search(question) or cue.search(question) or self._unused_numbers():
                return True
            if number is None:
                return False
            if number in (0, 1) and (column is None or Table("", [Column(column.name, "")]).fit(question)):
                return True
            # Of the columns that hold numbers, only a key can stand for a name.
            is_plain = isinstance(test.this, exp.Column) and not test.this.name.lower().endswith(
                ("id", "code")
            )
            if isinstance(test, exp.EQ) and is_plain and number not in (0, 1):
                return False
        given = (
            literal.name for _, others in self._filters() for literal in others if self._is_given(literal)
        )
        return bool(
            unexplained_words(_MEASURE.sub(" ", question), [*given, *(table.names for table in self._tables)])
        )

    def _is_an_echo(self, test: exp.Expr, literal: exp.Literal) -> bool:
        """The question's one number, put to a second column that it does not name."""

        def is_named(test: exp.Expr) -> bool:
            return any(shared_words(column.name, self._question) for column in test.find_all(exp.Column))

        if not literal.is_number or self._question.count(literal.name) != 1 or is_named(test):
            return False
        is_plural = re.search(r"(?i)\b(?:and|or|both|all)\b|[とやも、]", self._question)
        return not is_plural and any(
            literal in others and is_named(other) for other, others in self._filters()
        )

    def _unused_numbers(self) -> set[Decimal]:
        literals = self._tree.find_all(exp.Literal) if self._tree else ()
        return self._numbers - numbers_in(" ".join(literal.name for literal in literals))

    def _correct(self, test: exp.Binary, literal: exp.Literal) -> None:
        column = self._column(test)
        if literal.is_number:
            self._correct_bound(test, literal)
        elif column and column.is_dated and isinstance(test, exp.EQ):
            self._widen(test, literal.name)
        elif column and column.labels:
            spellings = [label for label in column.labels if label.casefold() == literal.name.casefold()]
            if len(spellings) == 1:
                literal.set("this", spellings[0])
        elif column and column.kind == "text" and isinstance(test, exp.EQ | exp.NEQ):
            # Neither the user nor the model has seen how the table capitalises a name.
            has_case = literal.name.lower() != literal.name.upper()
            given = [word for word in literal.name.split() if mentions(self._question, word)]
            # The model fills in a first name that the table may lack.
            if len(given) == 1 < len(literal.name.split()) and isinstance(test, exp.EQ):
                test.replace(exp.Lower(this=test.this).like(f"%{given[0].lower()}%"))
            elif has_case and isinstance(test.this, exp.Column):
                test.set("this", exp.Lower(this=test.this))
                test.set("expression", exp.Lower(this=literal))

    def _widen(self, test: exp.EQ, date: str) -> None:
        """The model takes a year or a month for its first day."""
        first = re.fullmatch(r"(\d{4})(?:-(\d\d)(?:-01)?)?", date)
        if not first or _FIRST_DAY.search(self._question) or TIME.search(self._question):
            return
        year, month = int(first[1]), int(first[2] or 1)
        is_a_year = month == 1 and not re.search(
            r"(?i)\bjan|\b0?1 ?(?:月|month)|-01", self._question, re.ASCII
        )
        end = f"{year + 1}-01" if is_a_year or month == 12 else f"{year}-{month + 1:02}"
        test.replace(exp.paren(exp.and_(test.this >= f"{year}-{month:02}-01", test.this < f"{end}-01")))

    def _correct_bound(self, test: exp.Binary, literal: exp.Literal) -> None:
        """Whether a bound includes its number is the question's to say."""
        number = rf"(?<![\d.]){re.escape(literal.name)}(?![.,]?\d)"
        if NEGATION.search(self._question) or len(re.findall(number, self._question)) != 1:
            return
        worded = [
            kind for kind, cue in _BOUNDS.items() if re.search(cue.replace("N", number), self._question, re.I)
        ]
        if len(worded) != 1 or not isinstance(test, (exp.EQ, *_BOUNDS)):
            return
        # In English "or higher" may mean a smaller number, as of a rank.
        same_way = isinstance(test, exp.GT | exp.GTE) == (worded[0] in (exp.GT, exp.GTE))
        if isinstance(test, exp.EQ):
            is_mistaken = isinstance(test.this, exp.Column)
        else:
            is_mistaken = same_way or is_japanese(self._question)
        if is_mistaken:
            test.replace(worded[0](this=test.this, expression=literal))


def _is_among(value: str, labels: Sequence[str], test: exp.Expr) -> bool:
    if isinstance(test, exp.Like | exp.ILike):
        return any(fnmatch(label.casefold(), value.casefold().replace("%", "*")) for label in labels)
    return value.lower() in map(str.lower, labels) if test.find(exp.Lower) else value in labels


def _unwrapped(operand: exp.Expr) -> exp.Expr:
    if isinstance(operand, exp.Add | exp.Sub) and isinstance(operand.expression, exp.Interval):
        return operand.this if isinstance(operand.this, exp.Literal) else _unwrapped(operand.expression)
    is_wrapper = isinstance(operand, exp.Neg | exp.Cast | exp.Lower | exp.Upper | exp.Interval)
    return _unwrapped(operand.this) if is_wrapper else operand


def _number(text: str) -> Decimal | None:
    try:
        return abs(Decimal(text)) if text[-1:].isdigit() else None
    except InvalidOperation:
        return None


def _remove(test: exp.Expr) -> None:
    while isinstance(test.parent, exp.Paren | exp.Not):
        test = test.parent
    if isinstance(parent := test.parent, exp.Connector):
        parent.replace(parent.right if parent.left is test else parent.left)
    elif parent:
        parent.pop()
