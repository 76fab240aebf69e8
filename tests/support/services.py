"""Loopback stand-ins for Open-Meteo and Tavily. They refuse what the services are documented to refuse.

All weather and search results here are sample data. For a test in this process or a child:

    with open_meteo() as service:
        monkeypatch.setenv("TEASHI_OPEN_METEO_URL", service.url)
"""

import json
import threading
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from teashi.core.specs import BundledSpec
from teashi.core.tool import ToolContext
from teashi.servers import open_bundled
from tests.support.loopback import LoopbackServer

TAVILY_KEY = "tvly-sample-key-0123456789"
TEMPERATURE_NOW = 14.2


async def call_bundled(kind, tool_name, arguments, **spec):
    async with open_bundled(BundledSpec(name=kind, kind=kind, **spec), lambda event: None) as toolset:
        [tool] = [tool for tool in toolset.tools if tool.name == tool_name]
        return await tool.call(arguments, ToolContext(state=None))


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: object


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            address.path, dict(parse_qsl(address.query)), self.headers, json.loads(sent or "null")
        )
        self.server.requests.append(request)
        status, body = self.server.forced or self.server.answer(request)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def _serve(answer):
    """The server has `url` and `requests`. Set `forced` to a status and body to answer everything with."""
    with LoopbackServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.forced = answer, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def open_meteo():
    return _serve(
        lambda request: {"/v1/search": _geocode, "/v1/forecast": _forecast}[request.path](request.query)
    )


def tavily():
    return _serve(_search)


# English and Japanese names of the place, its region and country; then code, position and population.
_PLACES = [
    ("Hakodate/Hokkaido/Japan", "函館市/北海道/日本", "JP", 41.78, 140.74, 275_000),
    ("Fuchu/Hiroshima/Japan", "府中市/広島県/日本", "JP", 34.57, 133.24, 37_000),
    ("Fuchu/Tokyo/Japan", "府中市/東京都/日本", "JP", 35.67, 139.48, 260_000),
    ("Hakone/Kanagawa/Japan", "箱根町/神奈川県/日本", "JP", 35.23, 139.11, 11_000),
    ("Okinawa/Okinawa/Japan", "沖縄市/沖縄県/日本", "JP", 26.34, 127.80, 142_000),
    ("Beijing/Chongqing/China", "北京/重慶市/中国", "CN", 30.73, 108.67, None),
    ("Beijing/Beijing/China", "北京市/北京市/中国", "CN", 39.91, 116.40, 18_960_000),
    ("Paris/Texas/United States", "パリス/テキサス州/アメリカ合衆国", "US", 33.66, -95.56, 24_000),
    ("Paris/Île-de-France/France", "パリ/イル＝ド＝フランス/フランス", "FR", 48.85, 2.35, 2_138_000),
    ("Bathinda/Punjab/India", "バティンダー/パンジャーブ州/インド", "IN", 30.21, 74.94, 285_000),
    ("Bath/England/United Kingdom", "バース/イングランド/イギリス", "GB", 51.38, -2.36, 94_000),
]


def _geocode(query):
    wanted, count = query["name"].lower(), int(query.get("count", 10))
    if not 1 <= count <= 100:
        return 400, {"error": True, "reason": "Parameter count must be between 1 and 100."}
    results = []
    for english, japanese, code, latitude, longitude, population in _PLACES:
        name, region, country = (japanese if query.get("language") == "ja" else english).split("/")
        spellings = (name.lower(), english.split("/")[0].lower())
        if wanted in spellings or (len(wanted) > 2 and any(one.startswith(wanted) for one in spellings)):
            hit = {"name": name, "admin1": region, "country": country, "country_code": code}
            hit |= {"latitude": latitude, "longitude": longitude}
            results.append(hit | ({"population": population} if population else {}))
    return 200, {"generationtime_ms": 0.5} | ({"results": results[:count]} if results else {})


_CURRENT = {
    "weather_code": ("wmo code", 2),
    "temperature_2m": ("°C", TEMPERATURE_NOW),
    "relative_humidity_2m": ("%", 58),
    "precipitation": ("mm", 0.0),
    "wind_speed_10m": ("km/h", 3.4),
}
_DAILY = {
    "weather_code": ("wmo code", [2, 63, 0]),
    "temperature_2m_max": ("°C", [17.8, 13.1, 19.4]),
    "temperature_2m_min": ("°C", [8.6, 9.9, 7.3]),
    "precipitation_sum": ("mm", [0.0, 12.5, 0.0]),
    "precipitation_probability_max": ("%", [10, 90, None]),
}


def _forecast(query):
    days = int(query.get("forecast_days", 7))
    current, daily = query["current"].split(","), query["daily"].split(",")
    if not 0 <= days <= 16:
        return 400, {"error": True, "reason": "Forecast days is invalid. Allowed range 0 to 16."}
    if set(current) - set(_CURRENT) or set(daily) - set(_DAILY):
        return 400, {"error": True, "reason": "Cannot initialize a variable from an invalid String value"}
    wind = {"wind_speed_10m": "m/s"} if query.get("wind_speed_unit") == "ms" else {}
    return 200, {
        "timezone": "Asia/Tokyo" if query.get("timezone") == "auto" else "GMT",
        "current_units": {"time": "iso8601"} | {name: _CURRENT[name][0] for name in current} | wind,
        "current": {"time": "2025-04-01T12:00", "interval": 900}
        | {name: _CURRENT[name][1] for name in current},
        "daily_units": {"time": "iso8601"} | {name: _DAILY[name][0] for name in daily},
        "daily": {"time": [str(date(2025, 4, 1) + timedelta(day)) for day in range(days)]}
        | {name: (_DAILY[name][1] * 6)[:days] for name in daily},
    }


def _search(request):
    body = request.body
    if request.headers.get("Authorization") != f"Bearer {TAVILY_KEY}":
        return 401, {"detail": {"error": "Unauthorized: missing or invalid API key."}}
    if len(body["query"]) > 400:
        return 400, {"detail": {"error": "Query is too long. Max query length is 400 characters."}}
    if request.path != "/search" or body.get("time_range", "day") not in ("day", "week", "month", "year"):
        return 400, {"detail": {"error": "Invalid request."}}
    dated = {"published_date": "Tue, 01 Apr 2025 03:00:00 GMT"} if body.get("topic") == "news" else {}
    results = [
        {"title": f"Sample article {n}", "url": f"https://example.com/articles/{n}", "score": 0.9 / n}
        | {"content": f"Sample text about {body['query']}.", "raw_content": None, **dated}
        for n in range(1, body.get("max_results", 5) + 1)
    ]
    return 200, {"query": body["query"], "results": results, "response_time": 0.4}
