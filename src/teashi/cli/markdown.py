"""An answer as Markdown in the terminal, with its unsourced figures marked."""

import re
from collections.abc import Sequence

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment
from rich.style import Style

from teashi.agent.sources import UNSOURCED_MARK, markdown_parser, marked
from teashi.core.secrets import redact
from teashi.core.text import printable
from teashi.core.views import Figure

_UNSOURCED = Style(color="yellow", bold=True, underline=True)
# Markdown would read brackets as a link, so the mark passes through as private-use characters.
_STAND_IN = "\ue000" * len(UNSOURCED_MARK)


class Answer:
    def __init__(self, text: str, figures: Sequence[Figure] = ()) -> None:
        unsourced = [figure for figure in figures if figure.source is None]
        self._text = printable(redact(marked(text, unsourced, lambda figure: figure.text + _STAND_IN)))
        spellings = "|".join({re.escape(figure.text) for figure in unsourced})
        self._marked = re.compile(f"((?:{spellings})?\ue000+)")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = Markdown("", hyperlinks=False)
        markdown.parsed = markdown_parser().parse(self._text)
        for token in (child for block in markdown.parsed for child in block.children or ()):
            if token.type == "softbreak":
                token.type = "hardbreak"
        for text, style, _ in console.render(markdown, options):
            for index, part in enumerate(self._marked.split(printable(text))):
                if index % 2:
                    yield Segment(part.replace(_STAND_IN, UNSOURCED_MARK).replace("\ue000", "?"), _UNSOURCED)
                elif part:
                    yield Segment(part, style)
