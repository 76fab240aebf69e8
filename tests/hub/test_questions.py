"""Elicitation, sampling, roots and logs, and that none reaches another run."""

import asyncio

import pytest

from teashi.core.errors import ToolError
from teashi.core.events import ServerLogged
from teashi.core.messages import AssistantMessage, UserMessage
from teashi.core.model import Reply
from teashi.core.specs import HttpSpec
from teashi.core.tool import ElicitationAnswer
from tests.support.mcp_servers import begun, call, cancel, raw

SAMPLING = {
    "method": "sampling/createMessage",
    "params": {
        "systemPrompt": "Be brief.",
        "messages": [{"role": "user", "content": {"type": "text", "text": "俳句"}}],
        "maxTokens": 50,
    },
}


class User:
    def __init__(self, name):
        self.name, self.asked = name, []

    async def elicit(self, question):
        self.asked.append(question.url or question.message)
        return ElicitationAnswer("accept", {"word": self.name})

    def asks(self, hub):
        return call(hub, "ask", {"message": self.name}, run=self.name, elicit=self.elicit)


async def test_a_form_is_answered_with_its_defaults_or_declined(hub_of):
    hub = hub_of(raw())
    assert (await User("a").asks(hub)).value == {"action": "accept", "content": {"word": "a", "n": 7}}
    assert (await call(hub, "ask")).value == {"action": "decline"}


async def test_a_page_to_visit_is_shown_whether_asked_or_required(hub_of):
    hub, user = hub_of(raw()), User("a")
    page = {"mode": "url", "message": "Pay", "url": "https://example.com/pay", "elicitationId": "1"}
    assert (await call(hub, "ask", {"params": page}, elicit=user.elicit)).value == {"action": "accept"}
    error = {"code": -32042, "message": "Visit first", "data": {"elicitations": [page]}}
    with pytest.raises(ToolError, match="Visit first"):
        await call(hub, "reply", {"error": error}, elicit=user.elicit)
    assert user.asked == [page["url"]] * 2


async def test_sampling_goes_to_the_calls_model(hub_of):
    async def sample(server, prompt):
        assert (server, prompt.system, prompt.messages) == ("raw", "Be brief.", [UserMessage("俳句")])
        return Reply(AssistantMessage("古池や", model="m"))

    async def refuse(server, prompt):
        raise ToolError("The user refused.")

    hub = hub_of(raw())
    answer = (await call(hub, "ask", SAMPLING, sample=sample)).value
    assert (answer["content"]["text"], answer["model"]) == ("古池や", "m")
    assert (await call(hub, "ask", SAMPLING, sample=refuse)).value == {
        "code": -1,
        "message": "The user refused.",
    }
    assert (await call(hub, "ask", SAMPLING)).value["code"] == -1


async def test_roots_are_declared_only_when_there_are_some(hub_of, journal, tmp_path):
    hub = hub_of(raw(journal=journal), roots=[tmp_path / "売上"])
    answer = (await call(hub, "ask", {"method": "roots/list", "params": {}})).value
    assert answer == {"roots": [{"uri": (tmp_path / "売上").as_uri(), "name": "売上"}]}
    await call(hub_of(raw(journal=journal)), "release")
    declared = ["roots" in entry["params"]["capabilities"] for entry in journal.entries("initialize")]
    assert declared == [True, False]


@pytest.mark.parametrize("wants_roots", [True, False])
async def test_only_a_server_that_asks_for_roots_gets_time_to_apply_them(hub_of, journal, home, wants_roots):
    await call(hub_of(raw(journal=journal, wants_roots=wants_roots), roots=[home]), "release")
    assert (journal.count("has roots"), journal.count("ping")) == ((1, 3) if wants_roots else (0, 0))
    assert journal.path.read_text().splitlines()[-1].count("tools/call") == 1


async def test_a_question_of_unknown_origin_reaches_no_one_and_then_runs_take_turns(hub_of):
    hub, users = hub_of(raw()), [User(name) for name in "abcde"]
    other = await begun(hub, "wait", run="b", elicit=users[1].elicit)
    assert "cannot tell which call" in (await users[0].asks(hub)).value["message"]
    assert not users[0].asked + users[1].asked
    await call(hub, "release", run="b")
    await other
    for launch in (hub, hub_of(raw())):
        results = await asyncio.gather(*(user.asks(launch) for user in users))
        assert [result.value["content"]["word"] for result in results] == list("abcde")
    assert [user.asked for user in users] == [[name, name] for name in "abcde"]


async def test_an_abandoned_calls_question_does_not_reach_the_next_run(hub_of, journal):
    hub, second = hub_of(raw(journal=journal)), User("second")
    await cancel(await begun(hub, "ask", {"wait": True, "message": "private"}, run="first"))
    waiting = await begun(hub, "ask", {"wait": True}, run="second", elicit=second.elicit)
    await call(hub, "release", run="second")
    await waiting
    assert "private" not in second.asked


async def test_cancelling_a_call_closes_its_question_and_the_next_run_can_ask(hub_of):
    hub, opened, closed = hub_of(raw()), asyncio.Event(), asyncio.Event()

    async def never_answer(question):
        opened.set()
        try:
            await asyncio.Event().wait()
        finally:
            closed.set()

    task = asyncio.create_task(call(hub, "ask", run="first", elicit=never_answer))
    await opened.wait()
    await cancel(task)
    await closed.wait()
    assert (await User("second").asks(hub)).value["content"]["word"] == "second"


async def test_over_http_each_question_comes_on_its_calls_stream(hub_of, site):
    hub, users = hub_of(HttpSpec(name="web", url=site.url)), [User(name) for name in "abcd"]
    other = await begun(hub, "wait", run="other")
    await asyncio.gather(*(user.asks(hub) for user in users))
    assert [user.asked for user in users] == [[name] for name in "abcd"]
    await cancel(other)


async def test_a_log_line_goes_to_its_run_alone(hub_of):
    hub, events = hub_of(raw(env={"TOKEN": "very-secret-token"})), []
    await call(hub, "log", {"data": "\x1b[31mvery-secret-token\x07"}, run="a", emit=events.append)
    assert events == [ServerLogged("raw", "warning", "[hidden]\ufffd")]
    other = await begun(hub, "wait", run="b")
    await call(hub, "log", {"data": "whose?"}, run="a", emit=events.append)
    assert len(events) == 1
    await cancel(other)
