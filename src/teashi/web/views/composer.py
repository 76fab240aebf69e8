"""Where the question is written, with the files, model, agent and servers that it goes to."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from nicegui import ui

from teashi.agent import uploads
from teashi.core.errors import TeashiError
from teashi.core.events import Event, Notice
from teashi.core.text import shortened
from teashi.web.agents import Choice, source_name
from teashi.web.views import offers
from teashi.web.views.dom import Handler, button, icon, on, run, tag
from teashi.web.views.forms import SUBMITTED
from teashi.web.words import t, translated

if TYPE_CHECKING:
    from teashi.web.views.page import Page

MAX_QUESTION = 100_000


class Composer:
    def __init__(self, page: "Page") -> None:
        self._page = page
        self._agents = page.workspace.agents
        self._state: object = None
        self._reading: list[str] = []
        limits = {
            "data_max_length": MAX_QUESTION,
            "data_too_long": t("A question takes {count:,} characters at most.", count=MAX_QUESTION),
            "data_max_bytes": uploads.MAX_MEGABYTES * 1_000_000,
            "data_too_large": t(
                "The file is over {size} MB. Give it with --data instead.", size=uploads.MAX_MEGABYTES
            ),
            "data_uploading": t("Uploading"),
        }
        attach = t("Attach a data file (up to {size} MB)", size=uploads.MAX_MEGABYTES)
        with tag("form.composer", **limits) as self.element:
            self._files = tag(".chips")
            label = t("Ask a question")
            tag("textarea", rows=1, placeholder=label, aria_label=label, data_question="")
            tag("input.file-input", type="file", multiple=True, tabindex=-1, aria_hidden="true")
            with tag(".composer-bar"):
                button(attach, None, "attach_file", ".only-icon", data_attach="")
                button(t("Prompts and resources"), partial(offers.choose, page), "auto_stories", ".only-icon")
                self._choices = tag(".choices")
                self._send = button(t("Send"), None, "arrow_upward", ".only-icon.send", type="submit")
                self._stop = button(t("Stop"), page.stop, "stop", ".only-icon.send")
        on(self.element, "submit", self._submitted, "(event) => teashi.submit(event, emit)")
        on(self.element, "uploaded", self._attach, "(event) => emit(event.detail)")

    def sync(self) -> None:
        page = self._page
        self._send.set_visibility(not page.is_busy)
        self._stop.set_visibility(page.is_busy)
        self._stop.props.set_bool("disabled", not any(session.task for session in page.sessions))
        state = (
            page.session,
            page.session.choice,
            page.wants_comparison,
            page.workspace.servers_version,
            [*self._reading],
        )
        if state == self._state:
            return
        self._state = state
        with self._files.clear():
            if given := self._agents.given_data:
                with tag("span.chip.given", title=", ".join(given)):
                    icon("table_chart")
                    tag("span", shortened(", ".join(given), 70))
            for source in page.session.choice.data:
                with tag("span.chip"):
                    icon("table_chart")
                    tag("span", source_name(source))
                    button(t("Remove"), partial(self._detach, source), "close", ".only-icon")
            for name in self._reading:
                tag("span.chip.reading", t("Reading {name}", name=name), role="status")
        with self._choices.clear():
            self._draw_choices(page.session.choice)

    def _draw_choices(self, choice: Choice) -> None:
        agent = self._agents.of(choice)
        with button(
            shortened(self._agents.model_name(choice), 30), None, "memory", ".quiet", aria_label=t("Model")
        ):
            menu = _menu()
        on(menu, "before-show", lambda: self._fill_models(menu, choice))

        with (
            button(
                agent.role.name or t("Agent"),
                None,
                "groups",
                ".quiet",
                aria_label=t("Agent"),
                title=t("Agent"),
            ),
            _menu(),
        ):
            for name in [None, *self._agents.agent_names(choice)]:
                pick = partial(self._choose, choice.having(agent=name))
                _option(name or t("One agent with every tool"), pick, (name or "") == agent.role.name)

        names = [spec.name for spec in agent.settings.servers]
        count = t("Servers: {count}", count=len(set(names) - choice.off))
        with button(count, None, "dns", ".quiet", aria_label=t("Servers"), title=t("Servers")), _menu():
            for name in names:
                pick = partial(self._choose, replace(choice, off=choice.off ^ {name}))
                _option(name, pick, name not in choice.off, role="menuitemcheckbox")
            with on(tag("button.option", type="button", role="menuitem"), "click", self._page.add_server):
                icon("add")
                tag("span", t("Add a server"))

        pressed = "true" if self._page.wants_comparison else "false"
        about = t("Ask with and without tools, side by side")
        button(
            t("Compare"),
            self._page.toggle_comparison,
            "vertical_split",
            ".quiet",
            aria_pressed=pressed,
            title=about,
            aria_label=t("Compare"),
        )

    def _fill_models(self, menu: ui.menu, choice: Choice) -> None:
        async def pick(name: str) -> None:
            picked = self._agents.with_model(choice, name.strip())
            if isinstance(model := await self._agents.model(picked), str):
                await self._agents.home.open_model(model)  # so that a wrong name is refused here
            self._choose(picked)

        with menu.clear():
            for name in self._agents.model_names(choice):
                _option(name, partial(pick, name), name == self._agents.model_name(choice))
            with on(tag("form.form"), "submit", lambda typed: pick(typed["name"]), SUBMITTED):
                label = t("Another model, as provider:name")
                tag(
                    "input",
                    name="name",
                    placeholder=label,
                    aria_label=label,
                    required=True,
                    autocomplete="off",
                )

    def _choose(self, choice: Choice) -> None:
        self._page.workspace.choose(self._page.session, choice)

    def _submitted(self, question: str) -> None:
        try:
            self._page.ask(question)
        except TeashiError:
            run("write", question)
            raise

    async def _attach(self, id: str) -> None:
        """The file is read now, so that one which cannot be is refused before a question is asked."""
        path, session, workspace = uploads.path_of(id), self._page.session, self._page.workspace
        self._reading.append(path.name)
        self.sync()
        try:
            choice = session.choice.having(data=[*session.choice.data, str(path)])
            async with self._agents.using(choice, workspace.asker(session)) as agent:
                await agent.catalog(self._tell_notice)
        except TeashiError:
            uploads.discard(str(path))
            raise
        else:
            workspace.choose(session, session.choice.having(data=[*session.choice.data, str(path)]))
        finally:
            self._reading.remove(path.name)
            workspace.changed()

    def _tell_notice(self, event: Event) -> None:
        if isinstance(event, Notice):
            with self.element:
                text = translated(event.text)
                ui.notify(text, position="top", classes="toast", multi_line=True, timeout=10_000)

    def _detach(self, source: str) -> None:
        session = self._page.session
        self._choose(session.choice.having(data=[item for item in session.choice.data if item != source]))
        if not session.task:
            self._page.workspace.history.discard_uploads([source])


def _menu() -> ui.menu:
    return ui.menu().classes("menu").props('anchor="top left" self="bottom left" :offset="[0, 6]"')


def _option(text: str, pick: Handler, is_chosen: bool, role: str = "menuitemradio") -> None:
    with on(
        tag("button.option", type="button", role=role, aria_checked=str(is_chosen).lower()), "click", pick
    ):
        icon("check" if is_chosen else "")
        tag("span", text)
