"""An answer's Markdown, whose figures are buttons that open their sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

from nicegui import ui

from teashi.agent.rendering.markup import answer_html
from teashi.core.views import Figure
from teashi.web.sessions import Session
from teashi.web.views.dom import on
from teashi.web.words import t

_CLICKED = """(event) => {
    const figure = event.target.closest('[data-figure]');
    if (figure) { event.preventDefault(); emit(Number(figure.dataset.figure)); }
}"""


@dataclass(frozen=True)
class Traced:
    """The figures of one answer on the page."""

    session: Session
    figures: Sequence[Figure]
    element_id: int


OpenFigure = Callable[[Traced, int], object]


def prose(text: str = "") -> ui.html:
    return ui.html(answer_html(text)).classes("answer")


def traced_answer(text: str, figures: Sequence[Figure], session: Session, open_figure: OpenFigure) -> Traced:
    element = ui.html(answer_html(text, figures, _figure_button)).classes("answer")
    traced = Traced(session, figures, element.id)
    on(element, "click", lambda index: open_figure(traced, index), _CLICKED)
    return traced


def origin_text(figure: Figure) -> str:
    if figure.source is None:
        return t("A suggestion or estimate, with no source") if figure.hedged else t("No source")
    if figure.source == "user":
        return t("From your own words")
    return t("From {handle}", handle=" · ".join(filter(None, [figure.handle, figure.column])))


def kind_of(figure: Figure) -> str:
    return "unsourced" if figure.source is None else "own" if figure.source == "user" else "sourced"


def _figure_button(index: int, figure: Figure) -> str:
    # A span and not a button element, so that a figure wraps and is copied with the text around it.
    return (
        f'<span role="button" tabindex="0" class="figure {kind_of(figure)}" data-figure="{index}" '
        f'data-kind="{figure.kind}" title="{escape(origin_text(figure))}">{escape(figure.text)}</span>'
    )
