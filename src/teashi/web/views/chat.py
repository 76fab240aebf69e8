"""The conversation, or two side by side; and before the first question, some to try."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nicegui.element import Element

from teashi.web.sessions import Session
from teashi.web.views.dom import icon, note, on, tag
from teashi.web.views.turn import TurnView
from teashi.web.words import t

if TYPE_CHECKING:
    from teashi.web.views.page import Page

SAMPLE_DATA = Path(__file__).parents[1] / "sample_cafe_sales.csv"


class Chat:
    def __init__(self, page: "Page") -> None:
        self._page = page
        self._welcome: Element | None = None
        self._lanes = []
        with tag(".lanes"):
            for session, title in zip(page.sessions, (t("With tools"), t("Without tools")), strict=False):
                with tag("section.lane", aria_label=title if page.is_comparing else t("Chat")):
                    if page.is_comparing:
                        tag("h2.lane-title", title)
                    if session.notice:
                        lost = t(
                            "Its servers and data cannot be set up again, so it goes on with this page's."
                        )
                        note(f"{lost} {session.notice}", "warning")
                    self._lanes.append(_Lane(page, session))
        if not page.session.turns:
            self._welcome = self._draw_welcome()

    def sync(self) -> None:
        if self._welcome and self._page.session.turns:
            self._welcome.delete()
            self._welcome = None
        for lane in self._lanes:
            lane.sync()

    def _draw_welcome(self) -> Element:
        samples = [
            ("leaderboard", t("What is the total revenue of each shop?")),
            ("local_cafe", t("How many cups of Matcha were sold in total?")),
            ("insert_chart_outlined", t("Draw a bar chart of total revenue by drink.")),
        ]
        with tag(".welcome") as welcome:
            tag("img.mark", src="static/icon.svg", alt="")
            tag("h1", t("Ask your data"))
            tag("p", t("Click any figure in an answer to see the cell that it came from."))
            tag(".eyebrow", t("Try it on a café's sales (sample data)"))
            with tag(".samples"):
                for symbol, question in samples:
                    with on(tag("button.sample", type="button"), "click", partial(self._try, question)):
                        icon(symbol)
                        tag("span", question)
            tag("p.hint", t("Or drop a CSV, Excel, JSON or Parquet file anywhere on this page."))
        return welcome

    def _try(self, question: str) -> None:
        session = self._page.session
        session.choice = session.choice.having(
            data=list(dict.fromkeys([*session.choice.data, str(SAMPLE_DATA)]))
        )
        self._page.ask(question)


class _Lane:
    def __init__(self, page: "Page", session: Session) -> None:
        self._page = page
        self._session = session
        self._element = tag(".turns")
        self._views: list[TurnView] = []

    def sync(self) -> None:
        turns, views = self._session.turns, self._views
        while views and [view.turn for view in views] != turns[: len(views)]:
            views.pop().element.delete()
        with self._element:
            ask = partial(self._page.ask_again, self._session)
            views += [
                TurnView(turn, self._session, self._page.source.open, ask) for turn in turns[len(views) :]
            ]
        for view in views:
            view.sync()
