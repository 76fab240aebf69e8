"""A conversation regrouped by question, since each of the wrapper's requests needs only a little of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from teashi.core.messages import AssistantMessage, Message, ToolMessage, UserMessage
from teashi.models.small.setting import DELEGATE
from teashi.models.small.shown import was_denied
from teashi.models.small.wording import TIME, parts_of

SEARCHES = ("find_tools", "__find_tables")
"""Endings of the names of tools whose results only prepare the next call."""
FOUND_IN, FOUND_VALUE = "found_in", "found_value"
"""The columns of a query that only looks for the question's names."""


@dataclass
class Exchange:
    question: UserMessage
    remarks: list[str] = field(default_factory=list)
    """Attachments, and what the agent said of an answer that it sent back."""
    steps: list[list[ToolMessage]] = field(default_factory=list)
    lookup: ToolMessage | None = None
    """It is no step, since it meets no part of the question."""
    answer: str = ""
    passed_over: dict[str, list[str]] = field(default_factory=dict)
    """Tools that this reply did not call after all, with the arguments that the model had made up."""

    @property
    def results(self) -> list[ToolMessage]:
        return [result for step in self.steps for result in step]

    def part(self, steps_done: int | None = None) -> tuple[str, bool]:
        """What is being asked for after so many steps, and whether no step has met it yet."""
        parts = parts_of(self.question.text)
        met = sum(
            any(not r.is_error and not r.call.name.endswith((*SEARCHES, DELEGATE)) for r in step)
            for step in self.steps[:steps_done]
        )
        return parts[min(met, len(parts) - 1)], met < len(parts)

    def dated(self, text: str) -> str:
        """A date that the question has no use for would turn up as a filter."""
        return UserMessage(text, self.question.date).dated_text if TIME.search(text) else text

    @property
    def in_full(self) -> str:
        return "\n\n".join([self.dated(self.question.text), *self.remarks])


def exchanges_in(messages: Sequence[Message]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for message in messages:
        # The agent dates the user's questions, and nothing else that it says in the user's turn.
        if isinstance(message, UserMessage) and (
            message.date or not exchanges or not exchanges[-1].question.date
        ):
            exchanges.append(Exchange(message))
            continue
        if not exchanges:
            exchanges.append(Exchange(UserMessage("")))
        now = exchanges[-1]
        if isinstance(message, UserMessage):
            now.remarks.append(message.text)
        elif isinstance(message, AssistantMessage):
            now.answer = "" if message.calls else message.text
            now.steps += [[]] if message.calls else []
        elif f"{FOUND_IN}, {FOUND_VALUE}" in message.call.arguments and not (
            now.steps[-1] or was_denied(message)
        ):
            now.lookup = message
            now.steps.pop()
        else:
            now.steps[-1].append(message)
    return exchanges or [Exchange(UserMessage(""))]
