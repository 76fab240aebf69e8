"""Japanese tables and questions in words that a small model knows.

It reads Japanese badly, and slowly, at three tokens a kanji. So it writes SQL for English names, which are
changed back afterwards, and a question's nouns are put into the tables' own words. Any other word may be a
value to copy, and stays as it is.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, count

import sqlglot
from sqlglot import exp

from teashi.models.small.data import Table
from teashi.models.small.glossary import any_of, glossary, halves, known_in, without_unit
from teashi.models.small.syntax import parsed, written
from teashi.models.small.wording import sounds_like, words_of

_LETTER = "[一-鿿々ァ-ー]"
_QUOTED = r"""「.*?」|".*?"|'.*?'"""
_STAND_INS = ("alpha", "beta", "gamma", "sigma", "omega", "kappa", "theta", "zeta")
_OPERATIONS = {word: word for word in ("max", "min", "total", "average", "median", "count", "not")}
_SUPERLATIVES = {
    "highest": "高|長|重|大き|強|深|広|速",
    "lowest": "低|短|軽|小さ|弱|浅|狭|安",
    "latest": "新し|遅",
    "earliest": "古|早",
    "most": "多",
    "least": "少な",
}
_RANKED = re.compile(r"(\w+)\)? ?が (highest|lowest|most|least|max|min) [のな]? ?(\w+) ?[はを]", re.ASCII)


class English:
    def __init__(self, tables: Sequence[Table]) -> None:
        self._originals = tables
        self._names: dict[str, str] = {}
        """A plain name for each table or column whose own the model cannot write."""
        self._stand_ins: dict[str, str] = {}
        """A made-up word for each part of a name that the glossary lacks."""
        self._unused = chain(_STAND_INS, (f"field{n}" for n in count()))
        self._taken = set(re.findall(r"\w+", " ".join(table.names for table in tables).lower()))
        self.tables = [
            replace(
                table,
                name=self._named(table.name),
                columns=[replace(column, spelled=self._named(column.spelled)) for column in table.columns],
            )
            for table in tables
        ]

    def question(self, text: str) -> str:
        if text.isascii():
            return text
        values = [label for t in self._originals for _, label in t.labels_in(text) if not label.isascii()]
        names = {without_unit(old): new for old, new in reversed(self._names.items())} | self._names
        words = self._vocabulary | self._stand_ins | dict.fromkeys(values, "") | names
        known = any_of(word for word in words if word in text)

        def in_english(match: re.Match[str]) -> str:
            if not (run := match[1]) or (run in values and run not in names):
                return match[0]
            pieces = filter(None, re.split(f"({known})", run))
            english = {piece: words.get(piece) or self._sounding_like(piece) for piece in pieces}
            if all(english.values()):
                return f" {' '.join(dict.fromkeys(english.values()))} "
            # One kanji of a longer word is too little to suggest a filter.
            glosses = [w for piece, w in english.items() if w and (piece[1:] or _words_in(w) <= self._words)]
            return f"{run}({' '.join(glosses)})" if glosses else run

        text = re.sub("(?:最も|一番|いちばん)最近", " latest ", text)
        for word, stems in _SUPERLATIVES.items():
            text = re.sub(f"(?:最も|一番|いちばん)(?:{stems})(?:い|かった)", f" {word} ", text)
        text = re.sub(" +", " ", re.sub(f"{_QUOTED}|((?:{known}|{_LETTER})+)", in_english, text)).strip()
        if ranked := _RANKED.search(text):
            measure, extreme, subject = ranked.groups()
            text += f" (Which {subject} has the {extreme} {measure}?)"
        return text

    def sql(self, original: str) -> str:
        return self._renamed(original, self._names)

    def fragment(self, sql: str) -> str:
        """Part of a query that teashi wrote, which does not parse."""
        return re.sub(
            r"""'[^']*'|"(?:[^"]|"")*"|`[^`]*`|\w+""", lambda m: self._names.get(m[0].strip('"`'), m[0]), sql
        )

    def original_sql(self, sql: str) -> str:
        names = {new: old for old, new in self._names.items()}
        # The model names a computed column after the one that it came from.
        parts = {new: old for old, new in self._stand_ins.items()}
        for name in set(re.findall(r"\w+", sql.lower())) - self._taken:
            names[name] = "_".join(parts.get(word, word) for word in name.split("_"))
        return self._renamed(sql, names) if self._names else sql

    @cached_property
    def _words(self) -> set[str]:
        return _words_in(" ".join(table.names for table in self.tables))

    @cached_property
    def _vocabulary(self) -> dict[str, str]:
        """Each word of the glossary as the tables spell it, or empty if they do not speak of it."""
        columns = [column for table in self.tables for column in table.columns]
        holders: dict[str, set[str]] = {word: set() for word in self._words}
        for column in columns:
            for word in _words_in(column.name).difference(_OPERATIONS):
                holders[word].add(column.spelled)
        own = {word: min(names) if len(names) == 1 else word for word, names in holders.items()}
        labels = {label.lower(): label for column in columns for label in column.labels}
        return {
            japanese: next(
                (known[w] for known in (own, labels, _OPERATIONS) for w in english if w in known), ""
            )
            for japanese, english in glossary().items()
        }

    def _sounding_like(self, piece: str) -> str:
        words = self._words if re.fullmatch("[ァ-ー]+", piece) else ()
        return min((word for word in words if sounds_like(piece, word)), default="")

    def _named(self, spelled: str) -> str:
        name = spelled.strip('"`')
        is_qualified = "." in re.sub('"[^"]*"|`[^`]*`', "", spelled)
        # The model forgets the quotes that a name such as "2024_sales" needs.
        if is_qualified or not re.search(rf"{_LETTER}|[ぁ-ゖ]|^\d", name):
            return spelled
        if name not in self._names:
            stem = without_unit(name)
            known = known_in(stem)
            pieces = filter(None, re.split(rf"({known}|[A-Za-z0-9]+)|[\W_の]", stem))
            unit = re.findall("[A-Za-z]+", name.removeprefix(stem))
            words = [*(self._word_for(piece, stem) for piece in pieces), *unit]
            english = "_".join(dict.fromkeys(filter(None, words))).lower()
            if not re.match("[a-z]", english) or english in _reserved():
                english = f"the_{english}"
            candidates = (f"{english}{suffix}" for suffix in chain([""], count(2)))
            self._names[name] = next(free for free in candidates if free not in self._taken)
            self._taken.add(self._names[name])
        return self._names[name]

    def _word_for(self, piece: str, name: str) -> str:
        if piece.isascii() or piece in glossary():
            return glossary().get(piece, [piece])[0]
        if len(piece) == 1 and piece not in name.split("の"):
            return ""
        if piece not in self._stand_ins:
            self._stand_ins[piece] = next(word for word in self._unused if word not in self._taken)
        return self._stand_ins[piece]

    def _renamed(self, sql: str, names: Mapping[str, str]) -> str:
        if not names or (tree := parsed(sql, self.tables)) is None:
            return sql
        for identifier in tree.find_all(exp.Identifier):
            old = identifier.name
            if (new := names.get(old) or names.get(old.lower(), old)).lower() != old.lower():
                identifier.set("this", new)
                identifier.set("quoted", not (new.isascii() and new.isidentifier()))
        return written(tree, self.tables)


def _words_in(names: str) -> set[str]:
    """With both halves of a name such as `unitprice`."""
    words = words_of(names) | set(re.findall("[a-z]+", names.lower()))
    return words.union(*map(halves, words))


@cache
def _reserved() -> set[str]:
    types = {kind.name.lower() for kind in exp.DataType.Type}
    return {word.split()[0].lower() for word in sqlglot.Tokenizer.KEYWORDS} - types
