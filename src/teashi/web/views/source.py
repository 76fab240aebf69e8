"""The panel that a figure opens: its cell in its table, and the calls that led there."""

import asyncio

from nicegui import ui

from teashi.agent.rendering.markup import excerpt_html
from teashi.agent.rendering.places import FIELD, VALUE, Cell, Count, Excerpt, Place
from teashi.agent.sources import by_call
from teashi.core.text import shortened
from teashi.core.views import Figure
from teashi.web.views.answers import Traced, kind_of, origin_text
from teashi.web.views.dom import button, icon, note, run, tag
from teashi.web.views.results import arguments_view, pinner
from teashi.web.views.tables import TableView
from teashi.web.words import t


class SourcePanel:
    def __init__(self) -> None:
        self._traced: Traced | None = None
        self._places: list[Place | None] = []
        self._index = 0
        self._table: TableView | None = None
        with tag("aside.source", aria_label=t("Source"), tabindex=-1) as self._panel:
            with tag(".source-bar"):
                tag("span.eyebrow.grow", t("Source"))
                button(
                    t("Previous figure"),
                    lambda: self._step(-1),
                    "chevron_left",
                    ".only-icon",
                    data_key="ArrowLeft",
                )
                self._position = tag("span.position")
                button(
                    t("Next figure"),
                    lambda: self._step(1),
                    "chevron_right",
                    ".only-icon",
                    data_key="ArrowRight",
                )
                button(t("Close"), self.close, "close", ".only-icon", data_key="Escape")
            with tag(".source-body"):
                self._head = tag(".source-head", aria_live="polite")
                self._evidence = tag(".evidence")
                self._trail = tag(".trail")
        self._panel.set_visibility(False)

    async def open(self, traced: Traced, index: int) -> None:
        if traced is not self._traced:
            places = traced.session.places
            found = await asyncio.to_thread(lambda: [places.of(figure) for figure in traced.figures])
            self._traced, self._places = traced, found
        self._show(index)

    def close(self) -> None:
        if self._traced:
            self._traced = self._table = None
            self._evidence.clear()
            self._panel.set_visibility(False)
            run("release")

    def _step(self, by: int) -> None:
        self._show((self._index + by) % len(self._places))

    def _show(self, index: int) -> None:
        assert self._traced
        self._index, figure, place = index, self._traced.figures[index], self._places[index]
        self._position.set_text(f"{index + 1} / {len(self._places)}")
        with self._head.clear():
            tag(f".big-figure.{kind_of(figure)}", figure.text, data_kind=figure.kind)
            with tag(".whereabouts"):
                for label, value in _whereabouts(figure, place):
                    with tag("span.fact"):
                        tag("span", label)
                        tag("b", value)
                if place is None:
                    tag("b", origin_text(figure))
        if isinstance(place, Cell | Count):
            self._show_table(figure, place)
        else:
            self._table = None
            with self._evidence.clear():
                ui.html(excerpt_html(place, 'class="hit"')).classes("excerpt") if place else _explain(figure)
        with self._trail.clear():
            if place:
                self._show_trail(figure)
        self._panel.set_visibility(True)
        run("point", self._traced.element_id, index)

    def _show_table(self, figure: Figure, place: Cell | Count) -> None:
        assert self._traced
        if self._table is None or self._table.table is not place.table:
            session = self._traced.session
            call = session.calls[figure.handle]
            with self._evidence.clear():
                self._table = TableView(
                    place.table,
                    f"{call.handle}-{call.tool}",
                    pin=pinner(session, call, place.table),
                    on_figure=self._show,
                )
        cited = {
            (other.row, other.column): number
            for number, other in enumerate(self._places)
            if isinstance(other, Cell) and other.table is place.table
        }
        self._table.point_at((place.row, place.column) if isinstance(place, Cell) else None, cited)

    def _show_trail(self, figure: Figure) -> None:
        assert self._traced
        tag(".eyebrow", t("How it was fetched"))
        for call, _ in by_call([figure], self._traced.session.calls):
            with tag(".trail-step"):
                with tag(".call-name"):
                    tag("span.handle", call.handle)
                    tag("b", call.tool)
                    tag("span.muted", call.server or "")
                arguments_view(call.arguments)
        with tag("p.hint"):
            icon("info")
            tag("span", t("The value was in this result. Whether the sentence is right is yours to judge."))


def _whereabouts(figure: Figure, place: Place | None) -> list[tuple[str, str]]:
    if place is None:
        return []
    facts = [(t("Result"), figure.handle)]
    if isinstance(place, Excerpt):
        return [*facts, ("", t("In its text"))]
    if isinstance(place, Count):
        return [*facts, ("", t("The number of rows"))]
    row = place.table.rows[place.row]
    if place.table.columns == [FIELD, VALUE]:
        return [*facts, (t("Field"), shortened(str(row[FIELD]), 40))]
    label = next((cell for name, cell in row.items() if name != place.column and isinstance(cell, str)), "")
    position = " · ".join(filter(None, [f"{place.row + 1:,}", shortened(label, 30)]))
    return [*facts, (t("Row"), position), (t("Column"), shortened(place.column, 40))]


def _explain(figure: Figure) -> None:
    if figure.kind == "link":
        note(t("This address is in no result, nor in your question, so it may be made up."), "warning")
    elif figure.source is None:
        note(
            t(
                "This figure is in none of the data that the model saw, nor in your question. "
                "The model may have worked it out, remembered it or made it up, "
                "so check it before you use it."
            ),
            "warning",
        )
    elif figure.source == "user":
        note(t("You gave this figure in a question, or it is today's date."))
    else:
        note(t("The run that held this result has been deleted."), "warning")
