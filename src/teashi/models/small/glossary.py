"""The everyday words of tables, in Japanese and English."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from importlib.resources import files


@cache
def glossary() -> dict[str, list[str]]:
    """The English words for each Japanese one, the commonest first."""
    entries: dict[str, list[str]] = {}
    for line in files(__package__).joinpath("glossary.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            english, japanese = line.split(": ")
            for word in japanese.split():
                entries.setdefault(word, []).extend(english.lower().split())
    return entries


@cache
def synonyms() -> dict[str, frozenset[str]]:
    """For each English word, those that share a Japanese one with it."""
    groups: dict[str, frozenset[str]] = {}
    for words in glossary().values():
        for word in words:
            groups[word] = groups.get(word, frozenset()).union(words)
    return groups


def meanings_of(word: str) -> Collection[str]:
    """In English, of a word in either language."""
    return glossary()[word] if word in glossary() else synonyms().get(word, frozenset())


def any_of(words: Iterable[str]) -> str:
    """A pattern. The longest come first, so that 中国 is not read as 国."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


def known_in(text: str) -> str:
    """A pattern for the glossary's words that `text` has."""
    return any_of(word for word in glossary() if word in text)


def halves(word: str) -> tuple[str, ...]:
    """Of a name such as `unitprice`. Empty unless both are words."""
    pairs = ((word[:cut], word[cut:]) for cut in range(3, len(word) - 2) if word not in synonyms())
    return next((pair for pair in pairs if synonyms().keys() >= set(pair)), ())


def without_unit(name: str) -> str:
    return re.sub(r"(?<=.)\s*[(（\[].*", "", name)
