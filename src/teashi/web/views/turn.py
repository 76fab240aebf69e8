"""One turn, drawn event by event: the same whether the events are live or from the store."""

from collections import Counter
from collections.abc import Callable

from nicegui.element import Element

from teashi.agent.journal import total_usage
from teashi.agent.rendering.markup import answer_html
from teashi.agent.sources import seconds_text
from teashi.agent.team import PLAN
from teashi.agent.tree import plan_of
from teashi.core import events as ev
from teashi.core.text import shown
from teashi.core.views import Figure
from teashi.web.sessions import Session
from teashi.web.turns import Turn
from teashi.web.views.answers import OpenFigure, Traced, kind_of, prose, traced_answer
from teashi.web.views.cards import Card, ProgressLine, status_text
from teashi.web.views.dom import button, folded, icon, long_text, note, tag
from teashi.web.views.results import shown_view
from teashi.web.words import t

_TASK_SYMBOLS = {
    "todo": "radio_button_unchecked",
    "doing": "pending",
    "done": "check_circle",
    "failed": "cancel",
}


class TurnView:
    def __init__(
        self, turn: Turn, session: Session, open_figure: OpenFigure, ask: Callable[[str], object]
    ) -> None:
        self.turn = turn
        self._session = session
        self._open_figure = open_figure
        self._ask = ask
        self._drawn = 0
        self._state: object = None
        self._cards: dict[str, Card] = {}
        self._plans: dict[str, Element] = {}
        self._plan_requests: dict[str, ev.CallRequested] = {}
        self._replies: dict[str, str] = {}
        """Each agent's last reply without calls, which is an answer unless it is sent back."""
        self._live: _Live | None = None
        self._streams: dict[str, _Stream] = {}
        """What sub-agents are writing, each at the end of its branch."""
        with tag("article.turn") as self.element:
            self._question = tag(".question", turn.question)
            self._flows = {"": tag(".flow")}
            self._end = tag(".ending")

    def sync(self) -> None:
        turn = self.turn
        for event in turn.events[self._drawn :]:
            self._end_stream(event.agent)
            with self._flows.get(event.agent, self._flows[""]):
                self._draw(event)
        self._drawn = len(turn.events)
        self._sync_streams()
        state = turn.status, turn.error, turn is self._session.turns[-1] and turn.status != "completed"
        if state != self._state:
            self._state = state
            self._question.set_text(shown(turn.question))
            with self._end.clear():
                self._live = _Live() if turn.status == "running" else None
                if not self._live:
                    self._draw_ending()
            for handle, card in self._cards.items():
                if handle not in self._session.calls:
                    card.show_state("running" if self._live else "cancelled")
        if self._live:
            running = {
                handle: card for handle, card in self._cards.items() if handle not in self._session.calls
            }
            for handle, card in running.items():
                card.show_progress(turn.progress.get(handle))
            self._live.show(turn, self._replies.get("", ""), is_calling=bool(running))

    def _sync_streams(self) -> None:
        writing = self.turn.text.keys() & self._flows.keys() - {""} if self.turn.status == "running" else ()
        for agent in self._streams.keys() - writing:
            self._end_stream(agent)
        for agent in writing:
            if agent not in self._streams:
                with self._flows[agent]:
                    self._streams[agent] = _Stream()
            self._streams[agent].show("".join(self.turn.text[agent]))

    def _end_stream(self, agent: str) -> None:
        if stream := self._streams.pop(agent, None):
            stream.element.delete()

    def _draw(self, event: ev.Event) -> None:
        match event:
            case ev.Replied(message=message):
                if message.reasoning:
                    _thought(message.reasoning)
                if not message.calls:
                    self._replies[event.agent] = message.text
                elif message.text.strip():
                    prose(message.text)
            case ev.CallRequested() if (event.server, event.tool) == (None, PLAN):
                self._plan_requests[event.handle] = event
                if event.agent not in self._plans:
                    self._plans[event.agent] = tag("ul.plan", aria_label=t("Plan"))
            case ev.CallRequested():
                self._cards[event.handle] = Card(event, self._session)
            case ev.CallFinished(call=call):
                if (plan := plan_of(call)) is not None:
                    self._draw_plan(event.agent, plan)
                    return
                if call.handle in self._plan_requests:
                    self._cards[call.handle] = Card(self._plan_requests[call.handle], self._session)
                card = self._cards[call.handle]
                card.finish(call)
                if card.is_delegation and call.status != "ok":
                    with card.branch:
                        long_text(call.result.text, ".failed")
            case ev.TaskGiven():
                self._flows[event.agent] = self._cards[event.handle].branch
                if self._cards[event.handle] is not self._cards.get(event.agent):
                    with self._flows[event.agent]:
                        tag("p.hint", t("Sent back for another try"))
            case ev.TaskReported():
                self._answer(self._replies.pop(event.agent, ""), event.figures)
            case ev.AnswerSuperseded():
                self._draw_superseded(event, self._replies.pop(event.agent, ""))
            case ev.Shown():
                with tag(".tile"):
                    shown_view(event)
            case ev.Notice():
                note(event.text)
            case ev.RunResumed():
                note(t("Resumed after an interruption."))

    def _answer(self, text: str, figures: tuple[Figure, ...]) -> Traced:
        return traced_answer(text, figures, self._session, self._open_figure)

    def _draw_plan(self, agent: str, plan: list[tuple[str, str]]) -> None:
        words = {"todo": t("To do"), "doing": t("In progress"), "done": t("Done"), "failed": t("Failed")}
        with self._plans[agent].clear():
            tag("li.eyebrow", t("Plan"))
            for task, state in plan:
                with tag("li", data_state=state, title=words[state]):
                    icon(_TASK_SYMBOLS[state])
                    tag("span", task)

    def _draw_superseded(self, event: ev.AnswerSuperseded, text: str) -> None:
        unsourced = ", ".join(figure.text for figure in event.figures if figure.source is None)
        title = (
            t("An answer was sent back, as these had no source: {figures}", figures=unsourced)
            if unsourced
            else t("An answer was sent back")
        )
        folded(
            ".aside",
            lambda: (self._answer(text, event.figures), tag("p.hint", event.feedback)),
            lambda: tag("span", title),
        )

    def _draw_ending(self) -> None:
        turn, ending = self.turn, self.turn.ending
        traced = self._answer(ending.answer, ending.figures) if ending and ending.answer else None
        if turn.status != "completed":
            self._draw_trouble(
                turn.error or (ending.error if ending and turn.status != "cancelled" else None)
            )
        if turn.logs:
            lines = "\n".join(f"[{log.server} {log.level}] {log.text}" for log in turn.logs)
            folded(".aside", lambda: long_text(lines), lambda: tag("span", t("Server messages")))
        if not ending:
            return
        with tag(".footer"):
            if traced:
                self._draw_tally(traced)
                button(t("Copy"), None, "content_copy", ".only-icon", data_copy=ending.answer)
            started = next(event for event in turn.events if isinstance(event, ev.RunStarted))
            count = total_usage(turn.events).total_tokens  # some endpoints report none
            tokens = t("{count:,} tokens", count=count) if count else ""
            tag(
                "span",
                " · ".join(filter(None, [started.model, tokens, seconds_text(ending.at - started.at)])),
            )

    def _draw_tally(self, traced: Traced) -> None:
        kinds = [kind_of(figure) for figure in traced.figures]
        counts = Counter(kinds)
        for kind, symbol, text in (
            ("sourced", "link", t("{count} sourced", count=counts["sourced"])),
            ("unsourced", "warning_amber", t("{count} with no source", count=counts["unsourced"])),
        ):
            if counts[kind]:
                first = kinds.index(kind)
                button(text, lambda first=first: self._open_figure(traced, first), symbol, f".tally.{kind}")

    def _draw_trouble(self, error: str | None) -> None:
        turn = self.turn
        kind = {"failed": "error", "cancelled": "info"}.get(turn.status, "warning")
        can_resume = turn.status == "interrupted" and not turn.ending
        about = (
            t("Its process ended before it did. Finished steps will not be repeated.") if can_resume else ""
        )
        with note(": ".join(filter(None, [status_text(turn.status), error or about])), kind):
            if turn is not self._session.turns[-1]:
                return
            if can_resume:
                button(t("Resume"), self._session.resume, "play_arrow", ".primary")
            elif turn.status != "stopped":
                button(t("Ask again"), lambda: self._ask(turn.question), "refresh", ".outlined")


class _Stream:
    def __init__(self) -> None:
        self.element, self._shown = prose(), ""

    def show(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            self.element.set_content(answer_html(text))


class _Live:
    """The reply as it streams, and what the run is waiting for."""

    def __init__(self) -> None:
        with tag("details.aside") as self._thinking:
            tag("summary", t("Reasoning"))
            self._reasoning = tag("pre.text.prose")
        self._text = _Stream()
        self._progress = ProgressLine()
        self._working = tag(".working", role="status", aria_label=t("Working"))

    def show(self, turn: Turn, finished_reply: str, *, is_calling: bool) -> None:
        reasoning = "".join(turn.reasoning.get("", ()))
        self._thinking.set_visibility(bool(reasoning))
        self._reasoning.set_text(shown(reasoning))
        self._text.show("".join(turn.text.get("", ())) or finished_reply)
        self._progress.show(turn.progress.get(""))
        self._working.set_visibility(not is_calling)


def _thought(reasoning: str) -> None:
    folded(".aside", lambda: long_text(reasoning, ".prose"), lambda: tag("span", t("Reasoning")))
