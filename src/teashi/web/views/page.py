"""One tab: which conversation and view it shows. It draws whatever has changed, many times a second."""

import asyncio
from functools import partial

from nicegui import ui

from teashi.agent.comparing import twin_of
from teashi.agent.rendering.report import report_html
from teashi.core.errors import ConfigError
from teashi.core.text import shortened
from teashi.web.agents import Choice
from teashi.web.sessions import Session
from teashi.web.views import dialogs
from teashi.web.views.adding import add_server_dialog
from teashi.web.views.chat import Chat
from teashi.web.views.composer import Composer
from teashi.web.views.dashboard import Dashboard, tiles_of
from teashi.web.views.dom import button, complain, run, tag
from teashi.web.views.inspector import Inspector
from teashi.web.views.sidebar import Sidebar
from teashi.web.views.source import SourcePanel
from teashi.web.words import t
from teashi.web.workspace import Workspace

_VIEWS: dict[str, type[Chat | Dashboard | Inspector]] = {
    "chat": Chat,
    "dashboard": Dashboard,
    "inspector": Inspector,
}
_DRAW_SECONDS = 0.05
_STORE_SECONDS = 2


class Page:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.sessions = [Session(workspace, workspace.last_picked)]
        """The conversation; in a comparison, the one with tools and then the one without."""
        self.wants_comparison = False
        self._view_name = "chat"
        self._view: Chat | Dashboard | Inspector | None = None
        self._drawn = self._listed = -1
        self._dialogs = dialogs.Dialogs()
        with tag(".shell", data_drop=t("Drop a data file to ask about it")) as self._shell:
            self._sidebar = Sidebar(self)
            with tag(".main"):
                self._draw_top_bar()
                with tag(".stage"):
                    with tag(".centre"):
                        self._content = tag(".content")
                        self._composer = Composer(self)
                    self.source = SourcePanel()
        ui.timer(_DRAW_SECONDS, self._draw_changes)
        ui.timer(_STORE_SECONDS, self._follow_store, immediate=False)

    @property
    def session(self) -> Session:
        return self.sessions[0]

    @property
    def is_comparing(self) -> bool:
        return len(self.sessions) > 1

    @property
    def is_busy(self) -> bool:
        return any(session.is_busy for session in self.sessions)

    async def open(self, keys: str, view: str, history: str = "push") -> None:
        """`keys` name a conversation, or two with a comma between. With none, a new one is begun."""
        try:
            sessions = [await self.workspace.session(key) for key in keys.split(",")[:2] if key]
        except ConfigError:
            complain(t("That conversation is gone."))
            sessions = []
        self.sessions = sessions or [Session(self.workspace, self.workspace.last_picked)]
        self.wants_comparison = self.is_comparing
        self._listed = self.workspace.listing_version
        await self._sidebar.refresh()
        self.show(view, history)

    def show(self, view: str, history: str = "push") -> None:
        self._view_name = view if view in self._tabs else "chat"
        self.source.close()
        for name, tab in self._tabs.items():
            tab.props["aria-current"] = "page" if name == self._view_name else "false"
        self._composer.element.set_visibility(self._view_name != "inspector")
        self._content.props["data-view"] = self._view_name
        with self._content.clear():
            self._view = _VIEWS[self._view_name](self)
        self._sync(history)
        run("opened", self._view_name)

    def ask(self, question: str) -> None:
        if not question.strip():
            return
        for session in self.sessions:
            session.require_idle()
        before = self.sessions
        if not self.wants_comparison:
            self.sessions = before[:1]
        elif not self.is_comparing:
            self.sessions = self._new_comparison()
        for session in self.sessions:
            self.ask_again(session, question)
        # A question from the dashboard stays there, unless its answer needs two columns.
        if self.sessions != before:
            self.show("chat")
        self._sync()
        run("toEnd")

    def ask_again(self, session: Session, question: str) -> None:
        if session is not self.session:
            session.choice = self.session.choice.having(data=[])
        session.ask(question, use_tools=session is self.session)

    def stop(self) -> None:
        for session in self.sessions:
            session.stop()

    def toggle_comparison(self) -> None:
        self.wants_comparison = not self.wants_comparison
        self._sync()

    def add_server(self) -> None:
        add_server_dialog(self.workspace, self._show_server)

    def delete(self, keys: str, title: str) -> None:
        about = t(
            "“{title}” goes with its results and files. This cannot be undone.", title=shortened(title, 80)
        )
        delete = partial(self.workspace.delete, *keys.split(","))
        dialogs.confirm(t("Delete this conversation?"), about, t("Delete"), delete)

    def _show_server(self, name: str) -> None:
        self.show("inspector")
        assert isinstance(self._view, Inspector)
        self._view.select(name)

    def _new_comparison(self) -> list[Session]:
        """Both sides begin afresh, since earlier results would tell the one without tools the answer."""
        role = self.workspace.agents.of(self.session.choice).role
        if not (set(role.servers) - self.session.choice.off or role.tools or role.agents):
            raise ConfigError(t("There are no tools to compare with. Attach a file or add a server."))
        first = Session(self.workspace, self.session.choice) if self.session.turns else self.session
        return [first, Session(self.workspace, Choice(), twin_of(first.key))]

    def _draw_top_bar(self) -> None:
        views = {
            "chat": (t("Chat"), "chat_bubble_outline"),
            "dashboard": (t("Dashboard"), "dashboard"),
            "inspector": (t("Inspector"), "troubleshoot"),
        }
        with tag("header.top-bar"):
            button(t("Conversations"), None, "menu", ".only-icon", data_sidebar_switch="")
            self._title = tag("span.title")
            with tag("nav.tabs", aria_label=t("Views")):
                self._tabs = {
                    name: button(text, partial(self.show, name), symbol, ".tab", aria_label=text)
                    for name, (text, symbol) in views.items()
                }
            with self._tabs["dashboard"]:
                self._tile_count = tag("i.count")
            with tag(".top-actions"):
                self._export = button(
                    t("Export"), self._download_report, "ios_share", ".quiet", aria_label=t("Export")
                )

    async def _download_report(self) -> None:
        history, keys = self.workspace.history, [session.conversation for session in self.sessions]
        for key in filter(None, keys):
            report = await asyncio.to_thread(
                lambda key: report_html(history.conversation(key), history.pins(key).values()), key
            )
            ui.download(report.encode(), f"teashi-{key}.html", "application/octet-stream")

    async def _draw_changes(self) -> None:
        if any(session.is_deleted for session in self.sessions):
            await self.open("", self._view_name, "replace")
        if self._listed != self.workspace.listing_version:
            self._listed = self.workspace.listing_version
            await self._sidebar.refresh()
        if self._drawn != self.workspace.version:
            self._sync()

    async def _follow_store(self) -> None:
        for session in self.sessions:
            await self.workspace.catch_up(session)
        await self._sidebar.refresh()

    def _sync(self, history: str = "replace") -> None:
        assert self._view
        self._drawn = self.workspace.version
        self._view.sync()
        self._composer.sync()
        self._sidebar.sync()
        owners = (None, self._view, *self.sessions)
        self._dialogs.sync([question for question in self.workspace.questions if question.owner in owners])
        self._tile_count.set_text(str(len(tiles_of(self.session)) or ""))
        self._export.set_visibility(self.session.conversation is not None)
        self._title.set_text(title := shortened(self.session.title, 100))
        keys = ",".join(session.key for session in self.sessions if self.workspace.knows(session))
        parts = [f"c={keys}" * bool(keys), f"view={self._view_name}" * (self._view_name != "chat")]
        address = f"./?{'&'.join(filter(None, parts))}".removesuffix("?")
        if address != self._shell.props.get("data-address"):
            name = f"{title} · teashi" if title else "teashi"
            self._shell.props.update({"data-address": address, "data-history": history, "data-title": name})
