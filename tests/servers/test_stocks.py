import pytest
import requests
from curl_cffi.requests import exceptions as curl

from teashi.core.errors import ConfigError, ToolError
from teashi.core.specs import BundledSpec
from teashi.servers.stocks import open_server
from tests.support.services import call_bundled
from tests.support.services_yahoo import fake_yahoo

WEEK = {"start": "2025-04-01", "end": "2025-04-05"}


@pytest.fixture(autouse=True)
def yahoo(tmp_path):
    with fake_yahoo(tmp_path) as fake:
        yield fake


async def call(tool, **arguments):
    return (await call_bundled("stocks", tool, arguments)).value


async def test_four_trading_days_with_both_closes_and_no_float_noise():
    prices = await call("get_prices", symbol="ORCL", **WEEK)
    assert [(row["date"], row["close"], row["adj_close"]) for row in prices["rows"]] == [
        ("2025-04-01", 141.94, 141.43),
        ("2025-04-02", 145.86, 145.34),
        ("2025-04-03", 137.23, 136.74),
        ("2025-04-04", 128.27, 127.81),
    ]
    assert (prices["currency"], prices["units"]["close"], prices["source"]) == ("USD", "USD", "Yahoo Finance")
    assert "still trading" not in prices["note"]


@pytest.mark.parametrize("symbol", ["ORCL", "7203.T", "BHP.AX"])
@pytest.mark.parametrize("day", ["2025-04-02", "2025/4/2", "２０２５年４月２日", "2025-04-02T00:00:00Z"])
async def test_the_end_is_included_and_dates_are_the_exchanges(symbol, day):
    prices = await call("get_prices", symbol=symbol, start=day, end=day)
    assert [row["date"] for row in prices["rows"]] == ["2025-04-02"]


async def test_a_tiny_price_keeps_its_digits():
    prices = await call("get_prices", symbol="BHP.AX", end="2025-03-31")
    assert prices["rows"][0]["close"] == 0.1283


@pytest.mark.parametrize(
    ("asked", "symbol"),
    [
        ("7203", "7203.T"),
        (7203, "7203.T"),
        ("７２０３", "7203.T"),
        ("7203.t", "7203.T"),
        ("285a", "285A.T"),
        ("トヨタ自動車", "7203.T"),
        ("トヨタ自動車株式会社", "7203.T"),
        ("ｿﾆｰ", "6758.T"),
        ("Oracle", "ORCL"),
        ("ORACLE", "ORCL"),
        ("orcl", "ORCL"),
        ("Ford Motor", "F"),
    ],
)
async def test_a_code_or_name_leads_to_its_symbol(asked, symbol):
    assert (await call("get_prices", symbol=asked, **WEEK))["symbol"] == symbol


@pytest.mark.parametrize(
    ("asked", "choice"),
    [
        ("Toyota", "7203.T: Toyota Motor Corporation (Tokyo)"),
        ("TOYOTA", "7203.T"),
        ("Toyota Motor", "TM: Toyota Motor Corporation (NYSE)"),
        ("トヨタ", "symbols:\n7203.T: トヨタ自動車"),
        ("Ford", "F: Ford Motor Company"),
        ("アップル", "give its English name"),
        ("オラクル", "4716.T: 日本オラクル"),
    ],
)
async def test_a_name_that_could_mean_another_listing_gives_a_list(asked, choice):
    with pytest.raises(ToolError, match="one of these symbols") as raised:
        await call("get_prices", symbol=asked, **WEEK)
    assert choice in str(raised.value)


async def test_quote():
    quote = await call("get_quote", symbol="7203")
    assert quote["currency"] == "JPY"
    assert quote["rows"] == [
        {
            "time": "2025-04-07T15:00:00+09:00",
            "price": 2266.5,
            "previous_close": 2407.5,
            "change": -141.0,
            "change_percent": -5.86,
        }
    ]


async def test_find_symbol(yahoo):
    assert (await call("find_symbol", name="任天堂"))["rows"][0]["symbol"] == "7974.T"
    assert not yahoo.requests
    assert [row["symbol"] for row in (await call("find_symbol", name="Toyota"))["rows"]] == ["TM", "7203.T"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"symbol": "ZZZZZ"}, "Unknown symbol"),
        ({"symbol": "存在しない会社"}, "Unknown symbol.*English name"),
        ({"symbol": "任天堂"}, "no prices for 任天堂"),
        ({"symbol": " "}, "one ticker or company name"),
        ({"symbol": "x" * 101}, "one ticker or company name"),
        ({"start": "2025-04-05", "end": "2025-04-06"}, "no trading days from 2025-04-05 to 2025-04-06"),
        ({"start": "1980-01-01", "end": "1980-02-01"}, "no trading days"),
        ({"start": "2025-04-06"}, "after end"),
        ({"start": "2025-02-30"}, "YYYY-MM-DD"),
        ({"end": "yesterday"}, "YYYY-MM-DD"),
    ],
)
@pytest.mark.limit("The name of a place or company")
async def test_bad_requests(arguments, message):
    with pytest.raises(ToolError, match=message):
        await call("get_prices", **{"symbol": "ORCL"} | WEEK | arguments)


async def test_a_name_never_becomes_part_of_an_address(yahoo):
    with pytest.raises(ToolError, match="Unknown symbol"):
        await call("get_quote", symbol="A/B?C=1")
    assert not any("chart" in path for path, _ in yahoo.requests)


@pytest.mark.parametrize("symbol", ["ORCL", "Oracle"])
@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((429, "Too Many Requests"), "rate limit"),
        (requests.ConnectionError("no route"), "Cannot reach Yahoo"),
        (curl.DNSError("no such host"), "Cannot reach Yahoo"),
        ((503, "<html>Will be right back</html>"), "is down"),
    ],
)
@pytest.mark.limit("Their rates")
async def test_each_outage_has_its_own_error_and_is_not_remembered(yahoo, symbol, failure, message):
    yahoo.forced = failure
    with pytest.raises(ToolError, match=message):
        await call("get_prices", symbol=symbol, **WEEK)
    yahoo.forced = None
    assert len((await call("get_prices", symbol=symbol, **WEEK))["rows"]) == 4


async def test_a_day_that_is_still_trading_is_flagged(yahoo, monkeypatch):
    monkeypatch.setattr("teashi.servers.stocks.yahoo.time", lambda: yahoo.closes_at - 60)
    assert "still trading" in (await call("get_prices", symbol="ORCL", start="2025-04-04"))["note"]


async def test_only_names_that_go_to_yahoo_are_free_text():
    async with open_server(BundledSpec(name="market", kind="stocks"), print) as toolset:
        prices, _, find = toolset.tools
    assert (prices.server, prices.approval, prices.repeatable, prices.private) == (
        "market",
        "none",
        True,
        False,
    )
    for symbol in ("ORCL", "7203", "BRK-B", "^N225", "USDJPY=X", "トヨタ自動車"):
        assert not prices.sends_text({"symbol": symbol})
    for symbol in ("Oracle", "山田太郎の年収", "A" * 30):
        assert prices.sends_text({"symbol": symbol})
        assert find.sends_text({"name": symbol})


async def test_an_option_is_refused():
    with pytest.raises(ConfigError, match="Remove key"):
        await call_bundled("stocks", "get_quote", {}, options={"key": "x"})
