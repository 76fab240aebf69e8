"""Answers, tables and pictures as HTML, for the notebook, the report and the web page.

Whatever a user, model or server wrote is escaped here, and nothing refers to a remote address but a link.
"""

import re
import secrets
from collections.abc import Callable, Iterable, Sequence
from html import escape

from teashi.agent.rendering.places import Excerpt, cell_text
from teashi.agent.sources import markdown_parser, marked
from teashi.core.text import shortened, shown
from teashi.core.views import Figure
from teashi.tables.recognise import Table

_MAX_CELL = 300
_MAX_COLUMNS = 200
# It carries a figure's place through the Markdown renderer, and no answer can spell it.
_STAND_IN = f"x{secrets.token_hex(8)}"


def answer_html(
    answer: str, figures: Sequence[Figure] = (), dress: Callable[[int, Figure], str] | None = None
) -> str:
    """`dress(index, figure)` gives the HTML that stands for a figure.

    Without it the text has not been checked, so its links do not open.
    """
    numbered = {figure: f"{_STAND_IN}n{index}x" for index, figure in enumerate(figures)}
    html = markdown_parser().render(shown(marked(answer, figures, numbered.__getitem__)))
    if dress is None:
        html = html.replace('<a href="', '<a title="')
    stand_in = rf"{_STAND_IN}n(\d+)x"

    def plain(match: re.Match[str]) -> str:
        return escape(figures[int(match[1])].text)

    def dressed(match: re.Match[str]) -> str:
        # Inside a tag, such as in a link's title, a figure stays plain text.
        if match[1] is None or dress is None:
            return re.sub(stand_in, plain, match[0])
        return dress(int(match[1]), figures[int(match[1])])

    return re.sub(f"<[^>]*>|{stand_in}", dressed, html) if figures else html


def table_html(
    table: Table,
    rows: Iterable[int],
    *,
    marks: Callable[[int, str], str] = lambda row, column: "",
    heading: Callable[[int, str], str] = lambda index, column: f"<th>{text_html(column)}</th>",
    needed: Iterable[str] = (),
) -> str:
    """The given rows, each under its number. `marks(row, column)` gives a cell's attributes.

    A very wide table is cut, but keeps the `needed` columns.
    """
    kept = set(needed)
    columns = [(at, name) for at, name in enumerate(table.columns) if at < _MAX_COLUMNS or name in kept]
    lines = []
    for row in rows:
        cells = (_cell(table.rows[row].get(column), marks(row, column)) for _, column in columns)
        lines.append(f'<tr><th scope="row">{row + 1:,}</th>{"".join(cells)}</tr>')
    head = "".join(heading(index, column) for index, column in columns)
    if hidden := len(table.columns) - len(columns):
        head += f"<th>… +{hidden:,}</th>"
    return f"<table><thead><tr><th>#</th>{head}</tr></thead><tbody>{''.join(lines)}</tbody></table>"


def excerpt_html(excerpt: Excerpt, marks: str = "") -> str:
    found = f"<mark {marks}>{text_html(excerpt.found)}</mark>"
    return f"<pre>{text_html(excerpt.before)}{found}{text_html(excerpt.after)}</pre>"


def text_html(text: str) -> str:
    return escape(shown(text))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _cell(value: object, marks: str) -> str:
    attributes = " ".join(filter(None, ["td", 'align="right"' * is_number(value), marks]))
    return f"<{attributes}>{text_html(shortened(cell_text(value), _MAX_CELL))}</td>"
