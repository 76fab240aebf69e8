"""`RawServer` on loopback HTTP, new and old, with sessions, faults and an authorization server."""

import itertools
import json
import queue
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.loopback import LoopbackServer
from tests.support.mcp_servers_raw import RawServer


class Site(LoopbackServer):
    def __init__(self, port, options):
        super().__init__(("127.0.0.1", port), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.mcp = RawServer(options)
        self.sessions = set()
        self.lost_session_status = 404
        self.fault = None
        """What becomes of the next call: an HTTP status, "drop", "garble" or "caught"."""
        self.calls = []
        self.tokens = None
        """The access tokens that are accepted, with their scopes. None needs no login."""
        self.call_scope = "read"
        self.grants = []
        self.numbers = itertools.count()
        self.streams = []
        """Of the old SSE, each a queue of lines."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def do_DELETE(self):
        self.server.sessions.discard(self.headers["Mcp-Session-Id"])
        self.reply(200)

    def do_GET(self):
        site, url = self.server, urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": site.url, "authorization_servers": [site.origin]})
        elif url.path == "/.well-known/oauth-authorization-server":
            paths = {"authorization": "authorize", "token": "token", "registration": "register"}
            endpoints = {f"{name}_endpoint": f"{site.origin}/{path}" for name, path in paths.items()}
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.reply(200, {"issuer": site.origin, **endpoints, **supported})
        elif url.path == "/sse":
            site.streams.append(lines := queue.SimpleQueue())
            self.reply(200, Content_Type="text/event-stream")
            self.wfile.write(b"event: endpoint\ndata: /messages\n\n")
            while line := lines.get():
                self.wfile.write(b"event: message\ndata: " + line + b"\n\n")
        elif url.path == "/authorize":
            query = dict(parse_qsl(url.query))
            answer = urlencode({"code": query["scope"], "state": query["state"]})
            self.reply(302, Location=f"{query['redirect_uri']}?{answer}")
        else:
            self.reply(405 if url.path == "/mcp" else 404)

    def do_POST(self):
        site, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/register":
            self.reply(201, {**json.loads(body), "client_id": "registered"})
        elif self.path == "/token":
            form, token = dict(parse_qsl(body.decode())), f"access-token-{next(site.numbers)}"
            scope = form.get("code") or form["refresh_token"].removeprefix("refresh-token ")
            site.grants.append(form)
            site.tokens[token] = scope.split()
            tokens = {"access_token": token, "refresh_token": f"refresh-token {scope}"}
            self.reply(200, {**tokens, "token_type": "Bearer", "expires_in": 3600, "scope": scope})
        elif self.path == "/moved":
            self.reply(307, Location="/mcp")
        elif self.path == "/messages":
            self.serve_sse(body, json.loads(body))
        elif urlsplit(self.path).path != "/mcp":
            self.reply(404)
        elif self.is_authorized(json.loads(body)):
            self.serve_mcp(body, json.loads(body))

    def is_authorized(self, message):
        site = self.server
        if site.tokens is None:
            return True
        scopes = site.tokens.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        needed = site.call_scope if message.get("method") == "tools/call" else "read"
        if scopes is None:
            self.reply(401, WWW_Authenticate='Bearer scope="read"')
        elif needed not in scopes:
            self.reply(403, WWW_Authenticate=f'Bearer error="insufficient_scope", scope="{needed}"')
        return needed in (scopes or ())

    def fault_for(self, message):
        site, fault = self.server, None
        if message.get("method") == "tools/call":
            site.calls.append(message["params"]["name"])
            fault, site.fault = site.fault, None
        return fault

    def serve_sse(self, body, message):
        if (fault := self.fault_for(message)) != "drop":
            self.reply(fault or 202)
        if not fault:
            self.server.mcp.handle(body, self.server.streams[-1].put)

    def serve_mcp(self, body, message):
        site, method, session = self.server, message.get("method"), self.headers["Mcp-Session-Id"]
        if method == "initialize":
            site.sessions.add(session := f"session-{next(site.numbers)}")
        if session not in site.sessions:
            error = {"code": -32000, "message": "No valid session ID provided"}
            status = site.lost_session_status if session else 400
            return self.reply(status, {"jsonrpc": "2.0", "id": None, "error": error})
        if method is None or "id" not in message:
            site.mcp.handle(body, None)
            return self.reply(202)
        if isinstance(fault := self.fault_for(message), int):
            return self.reply(fault)
        if fault == "large":
            result = {"content": [{"type": "text", "text": "x" * 5000}]}
            return self.reply(200, {"jsonrpc": "2.0", "id": message["id"], "result": result})
        if fault == "caught":
            return self.reply(
                500, {"jsonrpc": "2.0", "id": None, "error": {"code": -32603, "message": "Oops"}}
            )
        self.reply(200, Content_Type="text/event-stream", Mcp_Session_Id=session)
        with suppress(ConnectionError):
            if fault == "garble":
                self.wfile.write(b"data: {oops\n\n")
            elif not fault:
                site.mcp.handle(body, lambda line: self.wfile.write(b"data: " + line + b"\n\n"))
        return None


@contextmanager
def http_server(port=0, **options):
    with Site(port, options) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.mcp.released.set()
            for stream in site.streams:
                stream.put(None)
            site.shutdown()
