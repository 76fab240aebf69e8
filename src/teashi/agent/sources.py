"""How every face words a run's calls and the sources of its figures."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from teashi.core.calls import Call, full_name, handle_number
from teashi.core.events import CallRequested, Progress
from teashi.core.jsonio import as_text
from teashi.core.text import shortened
from teashi.core.views import Figure
from teashi.results.builtins import handles_used

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

UNSOURCED_MARK = "[?]"
_LINK = "\ue001"
_OPENS_LINK = re.compile(rf"((?<=\])[(:] *<?|<)?{_LINK}")


def call_text(call: Call | CallRequested) -> str:
    arguments = (f"{key}={as_text(value)}" for key, value in call.arguments.items())
    return f"{full_name(call.server, call.tool)}({', '.join(arguments)})"


def seconds_text(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def progress_text(progress: Progress, separator: str = " of ") -> str:
    from rich.filesize import decimal

    amounts = [amount for amount in (progress.done, progress.total) if amount is not None]
    written = [decimal(int(amount)) if progress.unit == "bytes" else f"{amount:,.10g}" for amount in amounts]
    return f"{shortened(progress.label, 80)} {separator.join(written) if any(amounts) else ''}".strip()


def by_call(figures: Sequence[Figure], results: Mapping[str, Call]) -> list[tuple[Call, list[Figure]]]:
    """The calls that figures came from, and those that fed them, where a wrong filter may hide."""
    groups: dict[str, list[Figure]] = {}
    for figure in figures:
        if figure.handle in results:
            groups.setdefault(figure.handle, []).append(figure)
    waiting = list(groups)
    while waiting:
        for handle in handles_used(results[waiting.pop()], results):
            if handle not in groups:
                groups[handle] = []
                waiting.append(handle)
    return [(results[handle], groups[handle]) for handle in sorted(groups, key=handle_number)]


def marked(answer: str, figures: Sequence[Figure], dress: Callable[[Figure], str]) -> str:
    """As `with_figures`, for Markdown: a link with no source shows its address, and is no longer a link."""
    text = with_figures(answer, figures, lambda figure: _LINK * (figure.kind == "link") + dress(figure))
    return _OPENS_LINK.sub(lambda match: f" \\{match[1]}" if match[1] else "", text)


def with_figures(answer: str, figures: Sequence[Figure], dress: Callable[[Figure], str]) -> str:
    """`answer` with each figure replaced by `dress(figure)`."""
    parts, done = [], 0
    for figure in figures:
        parts += [answer[done : figure.start], dress(figure)]
        done = figure.end
    return "".join(parts) + answer[done:]


@cache
def markdown_parser() -> "MarkdownIt":
    """HTML stays text, and an image is never fetched."""
    from markdown_it import MarkdownIt

    return (
        MarkdownIt("commonmark", {"html": False, "breaks": True})
        .enable(["table", "strikethrough"])
        .disable("image")
    )
