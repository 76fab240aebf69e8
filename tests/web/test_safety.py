"""The token, and text that stays text. Every request goes to the page that the test started."""

import csv
import http.client
import io
import json
from contextlib import closing

import nicegui
import pytest
from playwright.sync_api import expect

from tests.support.providers import Say
from tests.support.web import ask, calls, downloaded, press

pytestmark = pytest.mark.browser
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}
REQUESTS = {
    "/": ({}, 200),
    "/static/page.js": ({}, 200),
    f"/_nicegui/{nicegui.__version__}/static/nicegui.js": ({}, 200),
    f"{SOCKET}polling": ({}, 200),
    f"{SOCKET}websocket": (UPGRADE, 101),
}
MARKUP = "<img src=x onerror=window.ran=1><script>window.ran=1</script><u>{{ 6*7 }}</u>"


def status(site, path, headers, method="GET", body=None):
    with closing(http.client.HTTPConnection(site.origin.removeprefix("http://"))) as connection:
        connection.request(method, path, body, headers)
        with connection.getresponse() as response:
            return response.status


@pytest.mark.parametrize("path", REQUESTS)
def test_pages_files_and_sockets_need_the_token_and_this_host_and_origin(site, path):
    headers, success = REQUESTS[path]
    cookie = f"teashi-{site.origin.rpartition(':')[2]}"
    known = headers | {"Cookie": f"{cookie}={site.token}"}

    assert status(site, path, known | {"Origin": site.origin}) == success
    for refused in (
        headers,
        headers | {"Cookie": f"{cookie}=wrong"},
        known | {"Host": "other.example"},
        known | {"Origin": "https://other.example"},
        known | {"Origin": "http://127.0.0.1:1"},
        known | {"Sec-Fetch-Site": "same-site"},
    ):
        assert status(site, path, refused) in (401, 403), refused


def test_the_cookie_is_not_for_other_servers_on_this_machine(site, page, context):
    assert [cookie["value"] for cookie in context.cookies(page.url)] == [site.token]
    assert context.cookies(f"{site.origin}/") == []


def test_an_upload_needs_the_token_and_stays_in_its_folder(site):
    path = "/upload?name=..%2F..%2Fplaced.csv"
    assert status(site, path, {}, "POST", b"a\n1\n") == 401
    assert status(site, f"{path}&token={site.token}", {}, "POST", b"a\n1\n") == 200
    assert [file.parent.parent.name for file in site.home.rglob("*placed.csv")] == ["uploads"]


def test_a_file_over_the_limit_is_refused_with_the_limit(page, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(200_000_001)
    page.locator(".file-input").set_input_files(tmp_path / "large.csv")
    expect(page.locator(".toast")).to_contain_text("over 200 MB")


@pytest.mark.limit("A question")
def test_a_question_over_the_limit_is_kept_and_not_sent(site, page):
    page.locator("[data-question]").fill("word " * 20_001)
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("100,000 characters at most")
    assert len(page.locator("[data-question]").input_value()) == 100_005


def test_markup_stays_text_and_no_image_is_fetched_on_the_page_or_in_the_report(
    site, page, context, tmp_path
):
    def check():
        assert page.evaluate("window.ran") is None
        expect(
            page.locator("u, img:not([src^='static/']):not([src^='data:']), a[href^=javascript]")
        ).to_have_count(0)

    fetched = []
    context.on("request", lambda request: fetched.append(request.url))
    rows = json.dumps([{MARKUP: MARKUP, "n": 317}, {MARKUP: "b", "n": 2}])
    answer = f"{MARKUP} 317 ![picture]({site.origin}/picture.png) [link](javascript:window.ran=1)"
    site.script(
        Say(MARKUP, calls=[("web_shop__echo", {"text": rows})], reasoning=MARKUP),
        calls(("draw_chart", {"data": "$r1", "x": MARKUP, "y": "n", "kind": "bar", "title": MARKUP})),
        Say(answer),
    )
    turn = ask(page, MARKUP)
    expect(turn.locator(".question")).to_have_text(MARKUP)
    expect(turn.locator(".ending .answer")).to_contain_text(MARKUP)
    turn.locator(".chart svg").hover()
    turn.locator(".call summary").first.click()
    expect(turn.locator("td").first).to_have_text(MARKUP)
    turn.get_by_role("button", name="317").click()
    expect(page.locator(".source .hit")).to_have_text("317")
    check()

    (tmp_path / "report.html").write_bytes(downloaded(page, page.get_by_label("Export")))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h2")).to_have_text(MARKUP)
    check()
    assert [url for url in fetched if url.endswith(("picture.png", "/x"))] == []
    assert all(url.startswith((site.origin, "file:", "data:", "blob:")) for url in fetched)


def test_the_page_itself_loads_nothing_from_elsewhere(site, context):
    page, fetched = context.new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(site.address)
    press(page, "Inspector")
    expect(page.locator(".entry").first).to_be_visible()

    assert len(fetched) > 5
    assert all(url.startswith((site.origin, "data:")) for url in fetched)


def test_no_downloaded_csv_holds_a_live_formula(site, page):
    rows = json.dumps([{"=name": "=1+1", "n": -5}, {"=name": "@SUM(A1)", "n": 2}])
    made = {"text": "a,b\n=1+1,-5\n", "name": "made.csv", "mime_type": "text/csv"}
    site.script(calls(("web_shop__echo", {"text": rows}), ("web_shop__attachment", made)), Say("Here."))
    ask(page, "Files?").locator(".call summary").first.click()

    table = downloaded(page, page.get_by_label("Download CSV")).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(table))) == [["'=name", "n"], ["'=1+1", "-5"], ["'@SUM(A1)", "2"]]
    assert downloaded(page, page.get_by_role("button", name="made.csv")) == b"a,b\n'=1+1,-5\n"
