import pytest

from teashi.core.errors import ToolError
from teashi.core.specs import BundledSpec
from teashi.servers.search import open_server
from tests.support.services import TAVILY_KEY, call_bundled, tavily


@pytest.fixture(autouse=True)
def service(monkeypatch):
    with tavily() as server:
        monkeypatch.setenv("TEASHI_TAVILY_URL", server.url + "/")
        monkeypatch.setenv("TAVILY_API_KEY", TAVILY_KEY + "\n")
        yield server


async def search(query="AI ニュース", **arguments):
    return (await call_bundled("search", "web_search", {"query": query, **arguments})).value


async def test_results_keep_their_links():
    result = await search()
    assert (len(result["rows"]), result["source"]) == (5, "Tavily")
    assert result["rows"][0] == {
        "title": "Sample article 1",
        "url": "https://example.com/articles/1",
        "content": "Sample text about AI ニュース.",
    }


async def test_recent_news_is_dated(service):
    [row] = (await search(topic="news", time_range="day", max_results=1))["rows"]
    assert "2025" in row["published_date"]
    assert service.requests[0].body["time_range"] == "day"


async def test_without_a_key_nothing_is_sent(service, monkeypatch):
    monkeypatch.delenv("TAVILY_API_KEY")
    with pytest.raises(ToolError, match="set TAVILY_API_KEY"):
        await search()
    assert not service.requests


@pytest.mark.parametrize(
    ("key", "message"), [("tvly-wrong", "Check TAVILY_API_KEY"), ("ｔｖｌｙ", "Copy the key")]
)
async def test_a_wrong_key(monkeypatch, key, message):
    monkeypatch.setenv("TAVILY_API_KEY", key)
    with pytest.raises(ToolError, match=message):
        await search()


@pytest.mark.parametrize(
    ("forced", "message"),
    [
        ((429, {"detail": {"error": "Too many requests"}}), "rate limit"),
        ((432, {"detail": {"error": "Plan limit exceeded"}}), "credits are used up"),
        ((500, {"detail": {"error": "Internal"}}), "is down"),
        ((200, {"answer": None}), "cannot be read"),
    ],
)
@pytest.mark.limit("Their rates")
async def test_service_failures(service, forced, message):
    service.forced = forced
    with pytest.raises(ToolError, match=message):
        await search()


@pytest.mark.parametrize(("query", "message"), [(" ", "empty"), ("x" * 401, "400 characters")])
async def test_bad_queries(query, message):
    with pytest.raises(ToolError, match=message):
        await search(query)


async def test_every_query_is_free_text():
    async with open_server(BundledSpec(name="search", kind="search"), print) as toolset:
        assert toolset.tools[0].sends_text({"query": "a"})
