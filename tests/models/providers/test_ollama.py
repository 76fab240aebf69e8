import pytest

from teashi.core.errors import ContextOverflowError
from teashi.core.events import Notice, ReplyRestarted
from tests.support.providers import Raw, Say


@pytest.mark.parametrize("text", ["売上は増えた。" * 700, "1234567," * 600, "one more word " * 1500], ids=len)
async def test_a_prompt_that_may_not_fit_is_never_sent(start, text):
    talk = start("ollama")
    talk.stand_in.wire.window = 4096
    await talk.ask("Hi", Say("Hello."))
    with pytest.raises(ContextOverflowError, match=r"window of 4,096 tokens.*OLLAMA_CONTEXT_LENGTH"):
        await talk.ask(text)
    assert len(talk.stand_in.requests) == 1
    assert talk.emitted(Notice)

    talk.stand_in.wire.window = 64_000
    assert (await talk.reply(Say("Read."))).message.text == "Read."


async def test_an_unknown_window_is_taken_for_the_smallest_unless_it_is_stated(start):
    unknown, stated = start("ollama"), start("ollama", {"window": "8192"})
    unknown.stand_in.wire.window = stated.stand_in.wire.window = None
    with pytest.raises(ContextOverflowError, match=r"4,096 tokens.*window=TOKENS"):
        await unknown.ask("word " * 5000)
    assert (await stated.ask("word " * 5000, Say("Read."))).message.text == "Read."


@pytest.mark.parametrize("name", ["glm-5:cloud", "gpt-oss:120b-cloud"])
async def test_a_cloud_model_is_not_held_to_a_local_window(start, name):
    talk = start("ollama", model=f"ollama:{name}")
    assert (await talk.ask("word " * 40_000, Say("Read."))).message.text == "Read."


async def test_a_reply_that_outgrew_the_window_is_not_used(start):
    talk = start("ollama")
    talk.stand_in.wire.window = 4096
    choice = {"index": 0, "delta": {"content": "What was the question?"}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 4000}
    with pytest.raises(ContextOverflowError, match="about 4,100 are needed"):
        await talk.ask("Hi", Raw([{"choices": [choice], "usage": usage}]))
    assert talk.emitted(ReplyRestarted)
