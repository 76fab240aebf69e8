"""Which words of a question name which columns, in either language."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from teashi.models.small.data import Column, Table
from teashi.models.small.glossary import glossary, halves, known_in, synonyms, without_unit
from teashi.models.small.wording import sounds_like, words_of

Span = tuple[int, int]

SURE, LIKELY, POSSIBLE = 1.0, 0.9, 0.6
"""The same word, another form of it, and a synonym."""
KEYS = "id number code zip"
"""Last words of names of numbers that measure nothing."""
_QUALIFIERS = {"maximum": "max", "minimum": "min", "average": "avg", "mean": "avg"} | {
    word: word for word in ("max", "min", "avg", "total", "first", "last", "name")
}
# `num_ports` and 受刑者数 are wholly named by "ports" and 受刑者.
_COUNTING = ("num", "n", "数", "件数", "人数", "回数", "額", "金額")


class NotPlainError(Exception):
    """The question needs SQL that the model writes."""


@dataclass(frozen=True)
class Term:
    start: int
    end: int
    word: str
    """Singular and in lower case."""
    is_minor: bool
    """It may tell two columns apart, but names none."""

    @property
    def span(self) -> Span:
        return self.start, self.end

    def gap(self, span: Span) -> int:
        return max(self.start - span[1], span[0] - self.end, 0)


@dataclass(frozen=True)
class Link:
    column: Column
    terms: tuple[Term, ...]
    strength: float
    cover: float
    """The share of the column's name that is said."""
    has_first: bool
    has_head: bool
    """The name's last word is said, which is what the column holds: "population" in `state_population`."""
    is_held: bool
    """The column holds what the words name. `tickets_sold` holds tickets, and `ticket_price` does not."""

    @property
    def rank(self) -> tuple[float, float]:
        return self.strength, self.cover

    @property
    def is_whole(self) -> bool:
        return self.cover > 0.85

    def gap(self, span: Span) -> int:
        return min(term.gap(span) for term in self.terms)


class Question:
    """A question about one table. Words that are accounted for are struck out, and then read as NULs."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self.table = text, table
        self.taken: set[Column] = set()

    def strike(self, *spans: Span) -> None:
        for start, end in spans:
            self.text = self.text[:start] + "\0" * (end - start) + self.text[end:]

    def take(self, link: Link) -> Column:
        self.strike(*(term.span for term in link.terms))
        self.taken.add(link.column)
        return link.column

    def links(self, columns: Iterable[Column], within: Span | None = None, near: int = 0) -> list[Link]:
        """The strongest first, without those whose words name another of the table's columns better."""
        start, end = within or (0, len(self.text))
        terms = [term for term in terms_of(self.text) if start <= term.start < end]
        terms.sort(key=lambda term: abs(term.start - near))
        found = [link for column in self.table.columns if (link := _link(column, terms))]
        wanted = set(columns)
        kept = (a for a in found if a.column in wanted and not any(_outdoes(b, a) for b in found))
        return sorted(kept, key=lambda link: link.rank, reverse=True)

    def spare_terms(self) -> list[Term]:
        """Those that name neither a column nor the table."""
        names = [self.table.name, *(column.name for column in self.table.columns)]
        parts = {part.word for name in names for part in _parts(name)}
        return [
            term
            for term in terms_of(self.text)
            if not term.is_minor and not any(_likeness(term.word, part) for part in parts)
        ]

    @property
    def numbers_in_names(self) -> set[str]:
        return {number for column in self.table.columns for number in re.findall(r"\d+", column.name)}

    @property
    def says_what_rows_are(self) -> bool:
        """Whether the table is named as `employees` and 社員 are, and not as `export` or `census_2020`."""
        name = self.table.name.strip('"`')
        return name in glossary() or (name.endswith("s") and name[:-1].lower() in synonyms())

    def names_the_rows(self, within: Span | None = None) -> bool:
        """As "orders" does in a table of that name."""
        last = [part for part in _parts(self.table.name) if not part.word.isdigit()][-1:]
        said = terms_of(self.text[slice(*within)] if within else self.text)
        return any(_likeness(term.word, part.word) >= LIKELY for term in said for part in last)


def strongest(links: list[Link]) -> list[Column]:
    return [link.column for link in links if link.rank == links[0].rank]


def is_named(column: Column, words: str) -> bool:
    """Whether the last word of its name is one of these English ones, or Japanese for one."""
    return any(
        glossary().get(part.word, [part.word])[0] in words.split() for part in _parts(column.name)[-1:]
    )


def speaks_of(column: Column, words: str) -> bool:
    """Whether any word of its name is."""
    meanings = (word for part in _parts(column.name) for word in glossary().get(part.word, [part.word]))
    return not set(words.split()).isdisjoint(meanings)


@lru_cache(256)
def terms_of(text: str) -> tuple[Term, ...]:
    return tuple(_terms(text))


def _terms(text: str) -> Iterator[Term]:
    known = known_in(text)
    pattern = rf"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|{known}|(?:(?!{known})[一-鿿々])+|[ァ-ー]+"
    for match in re.finditer(pattern, text):
        written = re.sub("^ids$", "id", match[0].lower())
        if qualifier := _QUALIFIERS.get(glossary().get(written, [written])[0]):
            yield Term(*match.span(), qualifier, True)
        elif written.isdigit() or written in glossary() or written in _COUNTING:
            yield Term(*match.span(), written, written in _COUNTING)
        else:
            word = min(words_of(written), default="")
            # US and IT are no pronouns.
            yield Term(*match.span(), word or written, not word and not (match[0].isupper() and written[1:]))


@lru_cache(1024)
def _parts(name: str) -> tuple[Term, ...]:
    name = re.sub(r"(?i)(?<=[_ ])(?:no\.?|number)$", "id", without_unit(name))
    return terms_of(re.sub("[a-z]{6,}", lambda word: " ".join(halves(word[0])) or word[0], name))


def _link(column: Column, terms: list[Term]) -> Link | None:
    parts = _parts(column.name)
    major = [part for part in parts if not part.is_minor] or list(parts)
    said: dict[Term, tuple[float, Term]] = {}
    for part in major:
        scored = (
            (_likeness(term.word, part.word), term) for term in terms if part.is_minor or not term.is_minor
        )
        if (best := max(scored, key=lambda pair: pair[0], default=None)) and best[0]:
            said[part] = best
    if not said:
        return None
    cover = sum(score for score, _ in said.values()) / len(major)
    # "Total" is part of a name only next to the rest of it. Elsewhere it asks for a sum.
    for part in (part for part in parts if part not in major and part.word in (*_QUALIFIERS, *_COUNTING)):
        beside = (t for t in terms for _, other in said.values() if t.gap(other.span) <= other.word.isascii())
        if qualifier := next((term for term in beside if term.word == part.word), None):
            said[part] = SURE, qualifier
        elif part.word in _QUALIFIERS:
            cover -= 0.01
    scores = {term: score for score, term in sorted(said.values(), key=lambda pair: pair[0])}
    has_first, has_head = major[0] in said and said[major[0]][0] >= LIKELY, major[-1] in said
    is_held = has_head or any(f"{part.word}s" in column.name.lower() for part in said)
    return Link(column, tuple(scores), sum(scores.values()), cover, has_first, has_head, is_held)


def _outdoes(one: Link, other: Link) -> bool:
    return set(one.terms) >= set(other.terms) and one.rank > other.rank and one.cover >= min(other.cover, 0.5)


@lru_cache(65536)
def _likeness(said: str, part: str) -> float:
    """From 0 to 1: how well a word of the question stands for one of a name."""
    if said == part:
        return SURE
    if said.isdigit() or part.isdigit():
        return 0
    if said.isascii() and part.isascii():
        is_a_synonym = not {part, f"{part}s"}.isdisjoint(synonyms().get(said, ()))
        return LIKELY if _is_a_form(said, part) else POSSIBLE * is_a_synonym
    ours, theirs = (glossary().get(word, [word]) for word in (said, part))
    is_shared = any(a == b or (a.isascii() and _is_a_form(a, b)) for a in ours for b in theirs)
    if said.isascii() or part.isascii():
        english, japanese = sorted((said, part))
        return LIKELY * (is_shared or (japanese not in glossary() and sounds_like(japanese, english, 2)))
    if ours[0] == theirs[0] or (part[1:] and part in said) or (said[1:] and part.startswith(said)):
        return LIKELY
    # 勤務 is only the kind of thing that リモート勤務 is.
    return POSSIBLE * bool(is_shared or (said[1:] and said in part))


def _is_a_form(said: str, part: str) -> bool:
    """As "temperature" is of `temp`, "weighs" of `weight` and "votes" of `candidatevotes`."""
    shorter, longer = sorted((said, part), key=len)
    stem = re.sub("(?<=....)(?:e|ed)$", "", shorter)
    if len(stem) < 4 or not words_of(said) or not words_of(part):
        return False
    return longer.startswith(stem) or (part.endswith(said) and len(part) - len(said) > 2)
