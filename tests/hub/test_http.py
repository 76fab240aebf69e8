import stat
import webbrowser

import httpx2
import pytest

from teashi.core import jsonio, secrets
from teashi.core.errors import ConfigError, ToolError, UnknownOutcomeError
from teashi.core.specs import HttpSpec
from teashi.hub import LoginRequiredError
from tests.support.mcp_servers import call, notices, raw
from tests.support.mcp_servers_http import http_server


def web(site, **options):
    return HttpSpec(name="web", **{"url": site.url, **options})


@pytest.fixture
def visits(monkeypatch):
    """A browser whose user consents to everything."""
    opened = []

    def visit(url):
        opened.append(url)
        httpx2.get(url, follow_redirects=True, trust_env=False, verify=False)

    monkeypatch.setattr(webbrowser, "open", visit)
    return opened


@pytest.mark.parametrize("status", [404, 400])
async def test_an_expired_session_is_renewed_and_the_call_runs_once(hub_of, site, status):
    hub, site.lost_session_status = hub_of(web(site)), status
    await call(hub, "echo")
    site.sessions.clear()
    assert (await call(hub, "release")).text == "release done"
    assert site.calls == ["echo", "release"]


@pytest.mark.limit("One message from a server")
async def test_a_reply_past_the_size_limit_is_unknown_and_the_next_call_works(hub_of, site, monkeypatch):
    hub = hub_of(web(site))
    site.fault = "large"
    assert len((await call(hub, "echo")).text) == 5000

    monkeypatch.setattr("teashi.hub.http.MAX_MESSAGE_BYTES", 4000)
    site.fault = "large"
    with pytest.raises(UnknownOutcomeError):
        await call(hub, "echo")
    assert (await call(hub, "release")).text == "release done"


@pytest.mark.parametrize(
    ("fault", "may_have_run"),
    [
        ("drop", True),
        ("garble", True),
        ("caught", True),
        (500, True),
        (504, True),
        (202, True),
        (429, False),
        (413, False),
    ],
)
async def test_a_call_with_no_result_is_never_resent(hub_of, site, fault, may_have_run):
    hub, site.fault = hub_of(web(site)), fault
    with pytest.raises(ToolError) as raised:
        await call(hub, "log")
    assert isinstance(raised.value, UnknownOutcomeError) == may_have_run
    await call(hub, "release")
    assert site.calls == ["log", "release"]


@pytest.mark.parametrize("fault", ["drop", 500])
async def test_a_failed_post_on_the_old_sse_is_unknown_and_no_hang(hub_of, site, fault):
    hub, site.fault = hub_of(web(site, url=f"{site.origin}/sse")), fault
    with pytest.raises(UnknownOutcomeError):
        await call(hub, "log")
    await call(hub, "release")
    assert site.calls == ["log", "release"]


async def test_an_expired_session_on_the_old_sse_is_renewed(hub_of, site):
    hub, site.fault = hub_of(web(site, url=f"{site.origin}/sse")), 404
    assert (await call(hub, "release")).text == "release done"
    assert len(site.streams) == 2


@pytest.mark.parametrize("path", ["mcp", "moved", "sse"])
async def test_messages_are_read_and_written_as_on_stdio(hub_of, site, path):
    hub = hub_of(web(site, url=f"{site.origin}/{path}"))
    written = '{"price":1.10,"balance":12345678901234567.89}'
    assert jsonio.dumps((await call(hub, "echo", jsonio.loads(written))).value) == written
    line = '{"jsonrpc":"2.0","id":ID,"result":%s}'
    assert (await call(hub, "raw", {"line": line % '{"content":"caf\xe9 \\ud83d"}'})).text == "caf\ufffd ?"
    with pytest.raises(UnknownOutcomeError, match="no usable answer"):
        await call(hub, "raw", {"line": line % "null"})


async def test_a_server_that_went_away_comes_back(hub_of):
    with http_server() as site:
        await call(hub := hub_of(web(site)), "release")
    with pytest.raises(ToolError, match="Check that it is running") as raised:
        await call(hub, "release")
    assert not isinstance(raised.value, UnknownOutcomeError)
    with http_server(site.server_port) as site:
        await call(hub, "release")
        assert (site.calls, hub.failures()) == (["release"], {})
        await hub.aclose()
        assert not site.sessions


async def test_a_wrong_url_or_header_is_explained_without_its_secret(hub_of, site):
    [notice] = await notices(hub_of(web(site, url=f"{site.origin}/s/private-path?key=private-key")))
    assert "HTTP 404" in notice
    assert "private" not in notice
    [notice] = await notices(hub_of(web(site, headers={"X-Mine": "private\nline"})))
    assert "a header holds a character" in notice
    [notice] = await notices(hub_of(web(site, url="http://[bad")))
    assert "URL of the server 'web' is not valid" in notice


async def test_a_bearer_token_is_sent_and_a_wrong_one_named(hub_of, site, home):
    site.tokens = {"right-token": ["read"]}
    hub = hub_of(web(site, headers={"Authorization": "Bearer right-token"}))
    assert (await call(hub, "release")).text == "release done"
    assert secrets.redact("right-token") == secrets.HIDDEN
    assert not (home / "state").exists()
    [notice] = await notices(hub_of(web(site, headers={"Authorization": "Bearer wrong-token"})))
    assert "HTTP 401. Check the key or token" in notice
    with pytest.raises(ConfigError, match="has credentials in its config"):
        await hub.login("web", print)


async def test_only_login_opens_a_browser_and_tokens_are_kept_and_refreshed(hub_of, site, visits, home):
    site.tokens, events = {}, []
    hub = hub_of(web(site))
    assert await notices(hub) == ["The server 'web' needs you to sign in. Run `teashi servers login web`."]
    assert ((await hub.status("web")).state, visits) == ("needs_login", [])
    await hub.login("web", events.append)
    assert visits[0] in events[0].text
    site.tokens.clear()
    assert (await call(hub_of(web(site)), "release")).text == "release done"
    assert [grant["grant_type"] for grant in site.grants] == ["authorization_code", "refresh_token"]
    assert (len(visits), site.calls) == (1, ["release"])
    assert secrets.redact(f"{next(iter(site.tokens))} refresh-token read") == "[hidden] [hidden]"
    files = [path for path in (home / "state").rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


async def test_a_later_login_asks_for_the_scope_that_a_call_lacked(hub_of, site, visits):
    site.tokens, site.call_scope = {}, "write"
    spec = web(site, oauth={"clientId": "configured", "clientSecret": "configured-secret"})
    await hub_of(spec).login("web", lambda event: None)
    with pytest.raises(LoginRequiredError, match="more permissions"):
        await call(hub := hub_of(spec), "release")
    await hub_of(spec).login("web", lambda event: None)
    assert (await call(hub, "release")).text == "release done"
    assert [grant["code"] for grant in site.grants] == ["read", "read write"]


async def test_a_local_program_has_no_login(hub_of):
    with pytest.raises(ConfigError, match="Give its keys in `env`"):
        await hub_of(raw()).login("raw", print)
