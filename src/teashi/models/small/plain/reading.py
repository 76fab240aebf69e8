"""A question on its way to a query: its filters, and the columns that its other words may mean."""

import re
from collections.abc import Awaitable, Callable, Sequence

from teashi.models.small.data import Column, Table
from teashi.models.small.plain import cues
from teashi.models.small.plain.conditions import Condition, implied
from teashi.models.small.plain.linking import KEYS, Link, NotPlainError, Question, is_named, strongest

Pick = Callable[[str, Sequence[str]], Awaitable[int]]
"""Given the start of a query and ways to go on, says which the model takes."""


class Reading(Question):
    def __init__(self, text: str, table: Table, pick: Pick) -> None:
        super().__init__(text, table)
        self._pick = pick
        self.where = ""
        self.fixed: list[Column] = []
        """The columns that a filter holds to one value."""
        self.compared: list[Column] = []
        """The columns of the other filters."""

    @property
    def source(self) -> str:
        return f"FROM {self.table.name}{self.where}"

    @property
    def free(self) -> list[Column]:
        return [column for column in self.table.columns if column not in self.fixed]

    @property
    def amounts(self) -> list[Column]:
        return [c for c in self.free if c.is_numeric and not is_named(c, f"{KEYS} year month day")]

    @property
    def times(self) -> list[Column]:
        return [c for c in self.free if c.is_dated or is_named(c, "year")]

    @property
    def things(self) -> list[Column]:
        """The columns that may say what a row is about."""
        texts = [column for column in self.free if column.kind == "text"]
        names = [c for c in texts if is_named(c, "name title") and not c.labels]
        return texts if cues.WHERE.search(self.text) else names or [*texts, *self.times] or self.free

    @property
    def is_of_one_thing(self) -> bool:
        """Whether a filter picks out a name, a key or a day, and not a class of rows."""
        return any(not column.labels and not is_named(column, "year month") for column in self.fixed)

    async def filter(self, conditions: list[Condition]) -> None:
        chosen = []
        for tests, is_equality in conditions:
            index = await self.choice(f"SELECT * FROM {self.table.name} WHERE", list(tests.values()))
            column = list(tests)[index]
            chosen.append(tests[column])
            (self.fixed if is_equality else self.compared).append(column)
        if len(set(self.fixed)) < len(self.fixed):
            raise NotPlainError
        self.where = f" WHERE {' AND '.join(chosen)}" if chosen else ""

    def find(self, cue: re.Pattern[str]) -> re.Match[str] | None:
        """A cue that is part of a column's name, as "max" is of `max_speed`, counts only if alone."""
        terms = [term for link in self.links(self.table.columns) if link.cover >= 0.45 for term in link.terms]
        matches = list(cue.finditer(self.text))
        if own := [match for match in matches if all(term.start != match.start() for term in terms)]:
            return own[0]
        rivals = {cues.SUPERLATIVE, cues.SUBJECT, *cues.FUNCTIONS.values()} - {cue}
        is_alone = not self.is_of_one_thing and not any(rival.search(self.text) for rival in rivals)
        return matches[0] if matches and is_alone else None

    def subjects(self) -> list[Column] | None:
        """The columns that "which" may ask for: empty if it names none, and `None` if nothing asks."""
        if not (asked := cues.SUBJECT.search(self.text) or cues.LISTED.search(self.text)):
            return None
        if asked.lastgroup == "when":
            return strongest(self.links(self.times)) or self.times
        if not asked.lastindex:
            return []
        links = self.links(self.free, asked.span(asked.lastindex))
        held = [link for link in links if link.has_head or is_named(link.column, "code")]
        if asked.re is cues.LISTED and any(link.column in self.amounts for link in links[:1] if link.is_held):
            return None
        # Days would have to be gathered into months.
        if not held and re.fullmatch("(?i)(?:week|month|year)s? ?|[週月年]", asked[asked.lastindex]):
            raise NotPlainError
        for link in held[:1] or links:
            self.take(link)
        if held and held[0].is_whole:
            return strongest(held)
        return [c for c in strongest(held) if c not in self.amounts and held[0].cover >= 0.3]

    def named(self) -> list[Link]:
        """The columns that the words left over name well enough to be shown."""
        return [
            link
            for link in self.links(self.free)
            if link.cover > 0.55 or link.is_held or (link.column in self.amounts and link.cover >= 0.3)
            if link.is_whole or not all(self.names_the_rows(term.span) for term in link.terms)
        ]

    def require_no_other_amount(self, allowed: Sequence[Column] = ()) -> None:
        """One that is named for no reason that was understood is likely a filter: "missed its target"."""
        # Part of a name may be a second mention of an amount that was understood.
        least = 0.85 if self.taken.intersection(self.amounts) else 0.45
        for link in self.links(self.amounts):
            if link.has_head and link.cover >= least and link.column not in (*allowed, *self.taken):
                raise NotPlainError

    async def measure(self, start: str, end: str = " FROM") -> Column:
        numeric = [column for column in self.free if column.is_numeric]
        whole = [link for link in self.links(numeric) if link.is_whole]
        if links := self.links(self.amounts) or whole:
            return await self.one_of(links, start, end)
        return await self.column(self.guesses(self.text), start, end)

    def guesses(self, words: str) -> list[Column]:
        """The amounts that may be meant where none is named."""
        if cues.MONEY.search(self.text) and any(is_named(c, "quantity qty stock") for c in self.amounts):
            raise NotPlainError
        return implied(words, self.amounts) or self.amounts

    async def one_of(self, links: list[Link], start: str, end: str = " FROM") -> Column:
        column = await self.column(strongest(links), start, end)
        return self.take(next(link for link in links if link.column == column))

    async def column(self, columns: Sequence[Column], start: str, end: str = " FROM") -> Column:
        return columns[await self.choice(start, [column.spelled + end for column in columns])]

    async def choice(self, start: str, options: Sequence[str]) -> int:
        if not options:
            raise NotPlainError
        return await self._pick(start, options) if len(options) > 1 else 0

    def counted(self, cue: re.Match[str]) -> tuple[int, int]:
        """Where the thing that a count is of is named."""
        if cue[0].isascii():
            noun = re.compile(rf"(?i)(?:\0+ )*{cues.NOUN}").match(self.text, cue.end())
            return noun.span() if noun else (0, 0)
        before = self.text[: cue.start() + (cue[0] == "数")]
        nouns = list(re.finditer(rf"{cues.JAPANESE_NOUN}(?=(?:の数)?[はがを]|$)", before))
        return nouns[-1].span() if nouns else (0, 0)

    def adds_up(self, column: Column) -> bool:
        return column in self.amounts and bool(cues.ADDITIVE.search(column.name))
