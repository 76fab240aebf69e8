"""Past conversations, wherever they were begun."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from teashi.agent.comparing import twin_of
from teashi.store import RunSummary
from teashi.web.views.cards import status_text
from teashi.web.views.dom import button, icon, on, search_box, tag
from teashi.web.words import t

if TYPE_CHECKING:
    from teashi.web.views.page import Page

_LISTED = 40
_SYMBOLS = {"running": "", "waiting": "front_hand", "interrupted": "pause_circle_outline"}
_FOLLOWED = """(event) => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) { event.preventDefault(); emit(); }
}"""


class _Entry(NamedTuple):
    day: str
    title: str
    status: str


class Sidebar:
    def __init__(self, page: "Page") -> None:
        self._page = page
        self._search = ""
        self._limit = _LISTED
        self._found: Sequence[RunSummary] = []
        self._state: object = None
        with tag("nav.sidebar", aria_label=t("Conversations")):
            with tag(".brand"):
                tag("img", src="static/icon.svg", alt="")
                tag("b", "teashi")
                tag("span.grow.muted", "手足")
                button(t("Light or dark"), None, "contrast", ".only-icon", data_theme_switch="")
            button(t("New conversation"), lambda: page.open("", "chat"), "add", ".outlined.new")
            search_box(t("Search conversations"), self._search_for)
            self._list = tag(".conversations")

    async def refresh(self) -> None:
        search = self._search
        found = await asyncio.to_thread(self._page.workspace.history.conversations, search, self._limit + 1)
        if search == self._search:
            self._found = found
            self.sync()

    def sync(self) -> None:
        workspace = self._page.workspace
        waiting = {getattr(question.owner, "key", "") for question in workspace.questions}
        opened = [session.key for session in self._page.sessions]
        starting = [(session.key, session.title) for session in workspace.working if not session.conversation]
        state = self._found, waiting, opened, starting
        if state == self._state:
            return
        self._state, heading = state, ""
        entries = {key: _Entry("", title, "running") for key, title in starting}
        for run in self._found[: self._limit]:
            status = "waiting" if run.conversation in waiting else run.status
            entries[run.conversation] = _Entry(_day(run.started), run.question, status)
        with self._list.clear():
            for keys in _comparisons_joined(entries):
                entry = min(map(entries.__getitem__, keys), key=lambda entry: entry.status not in _SYMBOLS)
                if heading != (heading := entries[keys[0]].day):
                    tag(".eyebrow", heading)
                self._draw(",".join(keys), entry.title, entry.status, any(key in opened for key in keys))
            if len(self._found) > self._limit:
                button(t("Show more"), self._show_more, classes=".quiet")
            if not self._found and not starting:
                tag("p.hint", t("No conversation matches.") if self._search else t("No conversations yet."))

    def _draw(self, key: str, title: str, status: str, is_open: bool) -> None:
        with tag(".conversation", data_status=status):
            link = tag("a", title, href=f"?c={key}", title=title, aria_current="page" if is_open else "false")
            on(link, "click", partial(self._page.open, key, "chat"), _FOLLOWED)
            if status in _SYMBOLS:
                words = {"running": t("Working"), "waiting": t("Waiting for you")}.get(status) or status_text(
                    status
                )
                icon(_SYMBOLS[status], ".state").props.update({"title": words})
            button(t("Delete"), partial(self._page.delete, key, title), "delete_outline", ".only-icon")

    async def _search_for(self, text: str) -> None:
        self._search, self._limit = text.strip(), _LISTED
        await self.refresh()

    async def _show_more(self) -> None:
        self._limit += _LISTED
        await self.refresh()


def _comparisons_joined(keys: Collection[str]) -> Iterator[list[str]]:
    twins = set(map(twin_of, keys))
    for key in keys:
        if key not in twins:
            yield [key, twin_of(key)] if twin_of(key) in keys else [key]


def _day(moment: float) -> str:
    day = datetime.fromtimestamp(moment).date()
    return {0: t("Today"), 1: t("Yesterday")}.get((date.today() - day).days) or day.isoformat()
