"""The loop: ask the model, run its calls, record both, until it answers or meets a limit."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from teashi.agent import rules
from teashi.agent.actor import Actor
from teashi.agent.calling import run_calls
from teashi.agent.catalog import Catalog
from teashi.agent.compaction import make_room
from teashi.agent.output import ASK_FOR_OUTPUT, FINAL_ANSWER
from teashi.agent.sources import with_figures
from teashi.core.calls import Call
from teashi.core.errors import ContextOverflowError, ModelError, ToolError
from teashi.core.events import AnswerSuperseded, Notice, PrefixSet, Replied, RunFinished, RunStatus
from teashi.core.jsonio import encode
from teashi.core.model import Reply
from teashi.core.results import ToolResult
from teashi.core.secrets import redact
from teashi.core.usage import Usage
from teashi.core.views import Figure
from teashi.results.figures import trace

MAX_REPEATS = 4
_MAX_OUTPUT_RETRIES = 2
_BYTES_IN_A_TOKEN = 4


def new_prefix(actor: Actor, question: str) -> PrefixSet | None:
    """The prefix to record, if the thread has none or what it has is no longer true."""
    catalog, old = actor.catalog(), actor.thread.prefix
    tools = catalog.offer(question, old.tools if old else ())
    guidance = rules.WITH_TOOLS if tools else rules.WITHOUT_TOOLS
    parts = [
        actor.settings.instructions if actor.is_lead else rules.AS_MEMBER,
        actor.role.instructions,
        rules.AS_LEAD if actor.role.agents else "",
        catalog.instructions,
    ]
    instructions = redact("\n\n".join(filter(None, parts)))
    if old and (old.rules, old.instructions, old.tools) == (guidance, instructions, tools):
        return None
    return PrefixSet(guidance, instructions, tools, catalog.private)


class Loop:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._catalog: Catalog | None = None
        self._results: defaultdict[bytes, list[ToolResult]] = defaultdict(list)
        self._output_retries = 0
        self._estimates = False
        self._answer = ""
        self._figures: tuple[Figure, ...] = ()

    async def run(self) -> RunFinished:
        actor = self._actor
        actor.runtime.warm_likely_server(actor.catalog(), actor.thread.question.text)
        logged = actor.thread.reply  # after a crash: a reply that may not have been acted on
        while logged or not actor.limit_reached:
            reply, logged = logged or await self._ask(), None
            if reply.message.calls:
                calls = await run_calls(actor, reply.message.calls)
                if repeated := self._repeated(calls):
                    return self.ended("stopped", repeated)
                answer = self._typed_answer(calls) if actor.output else None
            elif reply.cut_short:
                self._keep(reply.message.text)
                return self.ended("stopped", "Stopped at the output limit. --max-output-tokens raises it.")
            else:
                answer = self._text_answer(reply.message.text)
            if answer is not None and self._stands(answer):
                return self.ended("completed")
        return self.ended("stopped", actor.limit_reached)

    def ended(self, status: RunStatus, error: str | None = None) -> RunFinished:
        """However it ends, the run keeps the last answer that it had."""
        return RunFinished(status, self._answer, error, self._figures)

    async def _ask(self) -> Replied:
        actor, thread = self._actor, self._actor.thread
        actor.journal.steps += 1
        if self._catalog is not actor.catalog():
            self._catalog = actor.catalog()
            if prefix := new_prefix(actor, thread.question.text):
                actor.record(prefix)
        may_summarise = True
        while True:
            try:
                reply = await actor.model.reply(thread.prompt, actor.emit)
            except ContextOverflowError as error:
                step = await make_room(actor, may_summarise=may_summarise)
                if step is None:
                    raise ModelError(
                        f"{error} Nothing more can be left out: ask a shorter question, connect fewer "
                        "servers, or use a model with a larger window."
                    ) from error
                may_summarise &= not step.summary
            else:
                message = replace(reply.message, model=actor.model.name)
                replied = Replied(message, self._usage(reply), reply.cut_short)
                actor.record(replied)
                return replied

    def _usage(self, reply: Reply) -> Usage:
        """A budget must also hold on an endpoint that reports no tokens."""
        actor, prompt = self._actor, self._actor.thread.prompt
        if reply.usage.total_tokens or actor.settings.token_budget is None:
            return reply.usage
        if not self._estimates:
            self._estimates = True
            actor.emit(Notice(f"{actor.model.name} reports no tokens, so they are estimated for the budget."))
        read = len(encode([prompt.system, prompt.tools, [message.text for message in prompt.messages]]))
        written = len(encode([reply.message.text, reply.message.reasoning, reply.message.calls]))
        return Usage(1, read // _BYTES_IN_A_TOKEN, written // _BYTES_IN_A_TOKEN)

    def _repeated(self, calls: Sequence[Call]) -> str | None:
        """A call that keeps getting the same result is going nowhere; one whose result changes is polling."""
        for key, call in {encode([call.server, call.tool, call.arguments]): call for call in calls}.items():
            self._results[key].append(call.result)
            if self._results[key].count(call.result) >= MAX_REPEATS:
                return f"Stopped: the model repeated the same call to {call.tool} {MAX_REPEATS} times."
        return None

    def _typed_answer(self, calls: Sequence[Call]) -> str | None:
        accepted = (call.result.meta for call in calls if _is_final_answer(call))
        answer: str | None = next((meta["answer"] for meta in accepted if meta), None)
        if answer is not None and any(call.status != "ok" for call in calls):
            self._actor.record(AnswerSuperseded(f"Another call of that turn failed. {ASK_FOR_OUTPUT}"))
            return None
        return answer

    def _text_answer(self, text: str) -> str | None:
        output = self._actor.output
        if output is None:
            if not text.strip():
                raise ModelError("The model gave an empty reply. Ask again, or try another model.")
            return text
        try:
            return output.from_text(text)
        except ToolError as error:
            self._output_retries += 1
            if self._output_retries > _MAX_OUTPUT_RETRIES:
                raise ModelError(str(error)) from None
            self._actor.record(AnswerSuperseded(f"{error}\n{ASK_FOR_OUTPUT}"))
            return None

    def _keep(self, answer: str) -> None:
        actor, conversation = self._actor, self._actor.journal.conversation
        self._answer = answer
        if actor.figures != "off":
            own_words = [*conversation.user_texts, actor.settings.instructions, actor.role.instructions]
            links = self._links(answer, own_words)
            figures = trace(with_figures(answer, links, _blank), own_words, conversation.calls)
            self._figures = tuple(sorted([*figures, *links], key=lambda figure: figure.start))

    def _links(self, answer: str, own_words: Sequence[str]) -> list[Figure]:
        if "://" not in answer and "](" not in answer:
            return []
        from teashi.results.links import unsourced_links

        prompt = self._actor.thread.prompt
        given = [*own_words, prompt.system, *(tool.description for tool in prompt.tools)]
        return unsourced_links(answer, given, self._actor.journal.conversation.calls)

    def _stands(self, answer: str) -> bool:
        """An answer with unsourced figures goes back once, if there are results and there is room to."""
        actor = self._actor
        self._keep(answer)
        unsourced = [figure for figure in self._figures if figure.source is None and not figure.hedged]
        can_correct = actor.figures == "fix" and not (actor.thread.was_corrected or actor.limit_reached)
        if not (unsourced and can_correct) or all(map(_is_final_answer, actor.thread.calls.values())):
            return True
        actor.record(AnswerSuperseded(rules.about_unsourced(unsourced), self._figures))
        return False


def _blank(figure: Figure) -> str:
    return " " * len(figure.text)


def _is_final_answer(call: Call) -> bool:
    return call.is_builtin(FINAL_ANSWER)
