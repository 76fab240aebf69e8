"""Only the browser that was given the printed address gets in: to pages, files and sockets alike."""

import secrets
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Message, Receive, Scope, Send

from teashi.servers.serving.http import bearer_of, foreign_refusal, is_token

_HEADERS = {
    # NiceGUI needs inline scripts and eval. What this rules out is any request to another host.
    "Content-Security-Policy": "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; media-src data:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A browser that has been in knows the page's path. Unlike cookies, its storage is for one port.
_NO_TOKEN = """<!doctype html><script>
if (localStorage.path && localStorage.path !== location.pathname)
  location.replace(localStorage.path + location.search)
</script>
<p>Open the address that teashi printed in the terminal. It carries a token, which is new at each start.
<p>ターミナルに表示されたアドレスを開いてください。アドレスに含まれるトークンは起動のたびに変わります。
"""


class PageGuard:
    def __init__(self, app: Any, token: str, port: int) -> None:
        self._app = app
        self._token = token
        # A browser keeps one set of cookies for all of a host's ports, so this one is for a secret path.
        self._root = f"/{secrets.token_hex(8)}"
        self._cookie = f"teashi-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        if refusal := self._refusal(request):
            # Closing a socket before accepting it answers 403.
            await (
                send({"type": "websocket.close"})
                if scope["type"] == "websocket"
                else refusal(scope, receive, send)
            )
            return
        app = self._app
        if scope["path"].startswith(f"{self._root}/"):
            scope = {**scope, "root_path": self._root}
        elif scope["path"] == "/" and "token" in request.query_params:
            app = RedirectResponse(f"{self._root}/?{request.url.query}")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if "token" in request.query_params:
                    cookie = f"{self._cookie}={self._token}; Path={self._root}; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        await app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        if refusal := foreign_refusal(request.headers, is_local=True, from_other_ports=False):
            refusal.status_code = 403
            return refusal
        given = [request.query_params.get("token", ""), bearer_of(request.headers)]
        # A page on another port of this machine counts as the same site, and its requests get the cookie.
        if request.headers.get("sec-fetch-site") != "same-site":
            given.append(request.cookies.get(self._cookie, ""))
        return None if any(is_token(text, self._token) for text in given) else HTMLResponse(_NO_TOKEN, 401)
