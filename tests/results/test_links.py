import io

import pytest
from rich.console import Console

from teashi.agent.rendering.markup import answer_html
from teashi.cli.markdown import Answer
from teashi.results.links import unsourced_links
from teashi.testing import ScriptedModel, call
from tests.support.agents import scripted_run

READ = (
    r'{"url": "https:\/\/www.example.com\/news\/a-1?x=1\u0026y=2", "site": "Shop:\nshop.example"}'
    " <a href='https://example.org/wiki/%E6%9D%B1%E4%BA%AC_(city)'> ann@example.org"
)


@pytest.mark.parametrize(
    "answer",
    [
        "See https://example.com/news/a-1?x=1&y=2.",
        "[記事](http://www.example.com/news/a-1#top)と、https://example.com/をご覧ください。",
        "(**https://example.org/wiki/%e6%9d%b1%e4%ba%ac_(city)**) [a](https://example.org/wiki/東京_(city))",
        "<https://shop.example> [Ann](mailto:ann@example.org) [up](#top)",
        "`http://localhost:8000`\n```sh\ncurl https://example.net\n```",
    ],
)
def test_a_link_that_was_read_passes_however_it_is_spelled(answer):
    assert unsourced_links(answer, [READ], {}) == []


@pytest.mark.parametrize("form", ["See {}.", "[a]({})", '[a](<{}> "b")', "<{}>", "[a]\n\n[a]: {}"])
def test_an_invented_link_shows_its_address_and_does_not_open(form):
    for end in ["example.com/news/a", "example.com/news/a-1?q=Ann", "ample.com", "example.co"]:
        answer = form.format(address := f"https://{end}")
        links = unsourced_links(answer, [READ], {})
        assert [answer[link.start : link.end] for link in links] == [address]

    html = answer_html(answer, links, lambda _, link: f"<i>{link.text}</i>")
    Console(file=(screen := io.StringIO())).print(Answer(answer, links))
    assert ("<a " in html, f"<i>{address}</i>" in html, "\\" in html) == (False, True, False)
    assert f"{address}[?]" in screen.getvalue()


def test_a_link_does_not_open_before_it_is_checked():
    assert "href" not in answer_html("[a](https://example.com)")


async def test_a_link_that_only_a_sub_agent_gave_sends_the_answer_back():
    def fetch(url: str) -> str:
        return "A page."

    answer = "[Read](https://example.com/a), [not read](https://example.com/2031)."
    member = ScriptedModel([call("fetch", url="https://example.com/a"), answer, answer])
    turns = [call("delegate", agent="clerk", task="Look."), answer, answer]
    run, lead = await scripted_run(turns, agents={"clerk": {"model": member, "tools": [fetch]}})

    assert [(link.text, link.kind) for link in run.unsourced] == [("https://example.com/2031", "link")]
    assert "https://example.com/2031" in lead.prompts[-1].messages[-1].text
