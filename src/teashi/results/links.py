"""Find the links of an answer that the model read nowhere, and so remembered or made up."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from teashi.core.calls import Call
from teashi.core.jsonio import dumps
from teashi.core.views import Figure

_LINK = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]+`"
    r"|\]\( *<?(?P<target>(?:[^\s()<>]|\([^\s()<>]*\))++)"
    r"""|(?P<bare>https?://(?:(?![()\[\]<>"`\\|*])[!-~]|\([\w%.,-]*\))++)""",
    re.DOTALL | re.IGNORECASE,
)
_OPTIONAL = re.compile(r"\A(?:https?://|mailto:)?(?:www\.)?|#.*", re.DOTALL)
_JSON_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|[nrt])?")


def unsourced_links(answer: str, given: Iterable[str], calls: Mapping[str, Call]) -> list[Figure]:
    """`given` is what the model read apart from results. A part of an address, such as its site, counts."""
    links = list(_links(answer))
    read = _plain("\n".join([*given, *(text for call in calls.values() for text in _texts(call))]))
    unknown = {text for text in {link.text for link in links} if not _is_in(read, text)}
    return [link for link in links if link.text in unknown]


def _links(answer: str) -> Iterator[Figure]:
    for match in _LINK.finditer(answer):
        if kind := match.lastgroup:
            text = match["target"] or match["bare"].rstrip(".,;:!?'_~")
            yield Figure(text, match.start(kind), match.start(kind) + len(text), None, "link")


def _texts(call: Call) -> list[str]:
    """A page that was fetched exists, whether or not the result repeats its address."""
    if call.status != "ok" or call.is_builtin("delegate") or call.is_builtin("final_answer"):
        return []
    said = call.result.structured
    invented = said.get("unsourced") if isinstance(said, dict) else None
    text = call.view.text
    for link in invented if isinstance(invented, list) else ():
        text = text.replace(str(link), "")
    return [text, dumps(call.arguments.get("url", ""))]


def _plain(text: str) -> str:
    """Without the escapes of JSON, HTML and URLs."""
    text = _JSON_ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else " " * m[0][-1].isalpha(), text.lower())
    return unquote(html.unescape(text)).lower()


def _is_in(read: str, link: str) -> bool:
    address = re.escape(_OPTIONAL.sub("", _plain(link)).rstrip("/"))
    found = re.finditer(rf"{address}(?![\w-]|\.\w)", read, re.ASCII)
    starts = (read[max(match.start() - 4, 0) : match.start()].removesuffix("www.") for match in found)
    return not address or any(not re.search(r"[\w.-]\Z", start, re.ASCII) for start in starts)
