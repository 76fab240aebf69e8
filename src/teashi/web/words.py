"""The page's words, in the browser's language. English is the key, and `ja*.json` have the Japanese."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from nicegui import ui

from teashi.core.jsonio import loads

Language = Literal["en", "ja"]
_LONGEST_ERROR = 4000


def language() -> Language:
    return _first_known(ui.context.client.request.headers.get("accept-language", ""))


def t(text: str, **fields: object) -> str:
    return (_japanese().get(text, text) if language() == "ja" else text).format(**fields)


def translated(message: str) -> str:
    """An error or notice of the library's. It is stored as English, so its parts are known by their words."""
    return in_japanese(message) if language() == "ja" else message


def in_japanese(message: str) -> str:
    for pattern, japanese in _errors():
        if match := pattern.search(message, 0, _LONGEST_ERROR):
            message = message[: match.start()] + japanese.format(*match.groups()) + message[match.end() :]
    return message


def rows_text(count: int) -> str:
    return t("1 row") if count == 1 else t("{count:,} rows", count=count)


@lru_cache
def _first_known(header: str) -> Language:
    """Browsers list languages in their order of preference."""
    codes = (item.strip()[:2].lower() for item in header.split(","))
    return "ja" if next((code for code in codes if code in ("en", "ja")), "en") == "ja" else "en"


@cache
def _errors() -> list[tuple[re.Pattern[str], str]]:
    """`{}` stands for any text. Each takes the least that it can, for good, so a search stays quick."""
    errors = []
    for english, japanese in _japanese("ja_errors.json").items():
        first, *rest = (re.sub(r"\\\.\Z", r"\\.(?!\\S)", re.escape(part)) for part in english.split("{}"))
        errors.append((re.compile(first + "".join(f"(?>(.+?){part})" for part in rest)), japanese))
    return errors


@cache
def _japanese(name: str = "ja.json") -> dict[str, str]:
    words: dict[str, str] = loads(Path(__file__).with_name(name).read_bytes())
    return words
