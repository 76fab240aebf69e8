"""A file's bytes as text."""

import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import chardet

from teashi.core.errors import ConfigError
from teashi.tables.files.loading import Loading

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "euc_jis_2004", "cp1252")
"""With more to choose from, chardet takes £ for a Polish letter, and half-width kana for Russian."""
_CHINESE, _CHINESE_LEAD = "gb18030", 4.5
"""Chinese and Korean are valid EUC-JP. Japanese names pass for Chinese too, but by a smaller lead."""
_NO_EVIDENCE = 0.0005
"""chardet's confidence in an encoding that merely allows the bytes."""
END_OF_FILE = "\x1a"
"""Old Windows programs end a file with it. Tidy text has none."""
_BLOCK = 1 << 20
_VALUE = re.compile(rb'[^\r\n\t,;"]+')
_DECOMPOSED = re.compile(".[\u0300-\u036f\u3099\u309a\u1161-\u11c2]+")


def text_blocks(loading: Loading, path: Path) -> Iterator[str]:
    """Whole lines, about a megabyte at a time, each ending in `\\n` whatever the file used."""
    encoding = loading.options.encoding or _encoding(_evidence(path))
    if not loading.options.encoding and not encoding.startswith("utf-8"):
        loading.notice(f"read as {encoding}. If the text looks wrong, add #encoding=NAME.")
    size = path.stat().st_size
    try:
        with path.open("rb") as raw, io.TextIOWrapper(raw, encoding) as file:
            while block := file.read(_BLOCK) + file.readline():
                loading.progress(raw.tell(), size, "bytes")
                block = tidy(block.removeprefix("\ufeff"))
                yield block if block.endswith("\n") else block + "\n"
    except UnicodeError as error:
        near = (
            f" near {error.object[max(error.start - 15, 0) : error.end + 5]!r}"
            if isinstance(error, UnicodeDecodeError)
            else ""
        )
        raise ConfigError(
            f"it is not valid {encoding}{near}. Name its encoding, as in #encoding=cp932."
        ) from None


def _evidence(path: Path) -> bytes:
    """The values that are not ASCII, each once. Among figures and repeats, chardet overlooks them."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            if b"\0" in block:  # UTF-16 cannot be cut at a byte.
                return block
            if not block.isascii():
                values = dict.fromkeys(_VALUE.findall(block))
                return b"".join(value + b"," for value in values if not value.isascii())
    return b""


def _encoding(evidence: bytes) -> str:
    ranked = chardet.detect_all(
        evidence,
        max_bytes=20_000,
        ignore_threshold=True,
        include_encodings=(*_ENCODINGS, _CHINESE),
        no_match_encoding="cp932",
        compat_names=False,
    )
    found = next((guess for guess in ranked if guess["encoding"] != _CHINESE), None)
    if not found or found["confidence"] <= max(_NO_EVIDENCE, ranked[0]["confidence"] / _CHINESE_LEAD):
        raise ConfigError(
            "its text does not show which encoding it has. Save it as UTF-8, or add #encoding=cp932 for"
            " Shift_JIS, as in a bank's file of half-width kana. Others are euc_jp, cp1252 (Western), gbk,"
            " big5, cp949 (Korean) and cp1251 (Cyrillic)."
        )
    return found["encoding"] or "utf-8"


def tidy(text: str) -> str:
    """Text that looks the same is the same: one kind of space, and accents joined to their letters."""
    text = text.replace("\0", "").replace(END_OF_FILE, "")
    if text.isascii():
        return text
    text = text.replace("\u00a0", " ")
    if unicodedata.is_normalized("NFC", text):
        return text
    # Normalising everything would also replace the variant kanji of people's names, such as 塚.
    return _DECOMPOSED.sub(lambda match: unicodedata.normalize("NFC", match[0]), text)
