"""A conversation as one HTML file that is safe to pass on and to open."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from html import escape
from importlib.resources import files

from teashi.agent.rendering import notebook
from teashi.agent.rendering.markup import answer_html, excerpt_html, table_html, text_html
from teashi.agent.rendering.places import Cell, Count, Excerpt, Place, Places, table_of
from teashi.agent.run import Run
from teashi.agent.sources import UNSOURCED_MARK, by_call, call_text
from teashi.core.events import Shown
from teashi.core.text import shortened
from teashi.core.views import Figure
from teashi.tables.recognise import Table

MAX_SHOWN_ROWS = 1000
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def report_html(runs: Sequence[Run], pins: Iterable[Shown] = ()) -> str:
    """It holds no script and loads nothing. Each sourced figure links to its cell."""
    title = text_html(shortened(runs[0].question, 80))
    places = Places(runs[0].results)
    sections = "".join(_Section(run, places).html() for run in runs)
    pinned = "".join(map(_shown, pins))
    return (
        f'<!doctype html><html><head><meta charset="utf-8"><title>{title}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="referrer" content="no-referrer">'
        f"<style>{files('teashi.agent.rendering').joinpath('report.css').read_text('utf-8')}</style></head><body>"
        f"<header>teashi · {datetime.fromtimestamp(runs[0].events[0].at):%Y-%m-%d %H:%M}</header>"
        f"{sections}{f'<section><h2>Pinned</h2>{pinned}</section>' if pinned else ''}</body></html>"
    )


class _Section:
    def __init__(self, run: Run, places: Places) -> None:
        self._run = run
        self._places = {figure: place for figure in run.figures if (place := places.of(figure))}
        self._ids = {place: f"s{run.id}-{number}" for number, place in enumerate(self._places.values())}

    def html(self) -> str:
        run = self._run
        drawn = {item.file for item in run.shown}
        sources = "".join(
            f"<p><b>{call.handle}</b> <code>{text_html(shortened(call_text(call), 2000))}</code></p>"
            + self._evidence(call.handle)
            for call, _ in by_call(run.figures, run.results)
        )
        parts = [
            f"<h2>{text_html(run.question)}</h2>",
            notebook.problem_html(run),
            answer_html(run.answer, run.figures, self._figure),
            f"<p><small>{UNSOURCED_MARK} This figure or link has no source.</small></p>"
            if run.unsourced
            else "",
            *(notebook.file_html(file) for file in run.files if file not in drawn),
            *map(_shown, run.shown),
            f'<div class="sources"><h3>Sources</h3>{sources}</div>' if sources else "",
            notebook.steps_html(run),
        ]
        return f"<section>{''.join(parts)}</section>"

    def _figure(self, index: int, figure: Figure) -> str:
        if figure not in self._places:
            return notebook.figure_html(figure, self._run)
        return f'<a class="figure" href="#{self._ids[self._places[figure]]}">{escape(figure.text)}</a>'

    def _evidence(self, handle: str) -> str:
        places = dict.fromkeys(place for figure, place in self._places.items() if figure.handle == handle)
        tables = dict.fromkeys(place.table for place in places if not isinstance(place, Excerpt))
        excerpts = (excerpt_html(place, self._marks(place)) for place in places if isinstance(place, Excerpt))
        return "".join([*map(self._table, tables), *excerpts])

    def _table(self, table: Table) -> str:
        cited = [place for place in self._ids if isinstance(place, Cell) and place.table is table]
        rows = sorted({*range(min(table.count, notebook.ROWS_SHOWN)), *(cell.row for cell in cited)})
        html = table_html(
            table,
            rows,
            marks=lambda row, column: self._marks(Cell(table, row, column)),
            needed=[cell.column for cell in cited],
        )
        return f"{html}<p><small {self._marks(Count(table))}>{table.count:,} rows in all</small></p>"

    def _marks(self, place: Place) -> str:
        return f'class="cited" id="{self._ids[place]}"' if place in self._ids else ""


def _shown(item: Shown) -> str:
    if item.kind == "draft":
        body = f"<pre>{text_html(item.content)}</pre>"
    elif item.file:
        body = notebook.file_html(item.file)
    else:
        body = notebook.first_rows_html(table_of(item.content), MAX_SHOWN_ROWS)
    return f"<h3>{text_html(item.title)}</h3>{body}"
