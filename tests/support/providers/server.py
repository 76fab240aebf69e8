"""The HTTP side of a stand-in. It runs in threads, so tests of any kind and child processes can use it."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler

from teashi.core.specs import ModelSpec
from tests.support.loopback import LoopbackServer
from tests.support.providers import anthropic, oci, openai
from tests.support.providers.script import Cut, Fail, Hang, Raw, RefusalError, Request, Say, require

KEY = "sk-stand-in-0123456789"

# The model, the path of its base URL, its wire format, and the options that it needs.
PROVIDERS = {
    "openai-chat": ("openai-chat:some-model", "/v1", openai.Chat, {}),
    "openai-responses": ("openai-responses:gpt-6-luna", "/v1", openai.Responses, {}),
    "azure": ("azure:my-deployment", "", openai.Azure, {}),
    "azure-chat": ("azure:my-deployment", "", openai.AzureChat, {"api": "chat", "api_version": "2024-10-21"}),
    "anthropic": ("anthropic:claude-haiku-5-5", "", anthropic.Messages, {}),
    "gemini": ("gemini:gemini-flash-latest", "/v1beta/openai/", openai.Gemini, {}),
    "dashscope": ("dashscope:qwen-plus", "/compatible-mode/v1", openai.DashScope, {}),
    "ollama": ("ollama:qwen3:8b", "/v1", openai.Ollama, {}),
    "vllm": ("vllm:Qwen/Qwen3-1.7B", "/v1", openai.Vllm, {}),
    "oci-chat": ("oci:openai.gpt-oss-120b", "", oci.OciChat, {}),
    "oci-cohere": ("oci:cohere.command-r-08-2024", "", oci.Cohere, {}),
}


class StandIn:
    def __init__(self, provider, *script, otherwise=None, key=KEY):
        """With `key=None` it asks for none."""
        self.provider = provider
        self.model, path, wire, self.options = PROVIDERS[provider]
        self.wire, self.script, self.otherwise, self.key = wire(), list(script), otherwise, key
        self.environment = {self.wire.key_variable: key} if key else {}
        if provider == "oci-cohere" and key:
            self.environment["OCI_COMPARTMENT_ID"] = "ocid1.compartment.oc1..sample"
        self.requests = []
        self.refusals = []
        """What it refused of its own accord, as opposed to by script."""
        self.client_left = threading.Event()
        self._faults = []
        self._lock = threading.Lock()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}{path}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True)

    def spec(self, options=None, model=None, **fields):
        return ModelSpec(model or self.model, self.url, options=self.options | (options or {}), **fields)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *details):
        self._server.shutdown()
        for connection in self._server.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()
        if self._faults:
            raise self._faults[0]

    def answer(self, request, raw_body):
        try:
            with self._lock:
                if other := hasattr(self.wire, "other") and self.wire.other(request.path, request.body):
                    return Raw(json.dumps(other).encode())
                self.requests.append(request)
                require(request.path == self.wire.path, "Not found", 404)
                require(request.headers.get("content-type") == "application/json", "Not JSON", 415)
                if self.key:
                    self.wire.authenticate(request, raw_body, self.key)
                self.wire.read(request)
                turn = self.script.pop(0) if self.script else self.otherwise
            turn = turn(request) if callable(turn) else turn
            assert turn, "the script has run out"
            with self._lock:
                return self._rendered(turn, request)
        except RefusalError as refusal:
            self.refusals.append(str(refusal))
            return self._error(refusal)
        except Exception as fault:
            self._faults.append(fault)
            return self._error(RefusalError(f"The stand-in failed: {fault!r}"))

    def _rendered(self, turn, request):
        match turn:
            case Say():
                return Raw(self.wire.events(turn, request))
            case Fail():
                return self._error(self.wire.refusal(turn.kind), turn.retry_after)
            case Cut():
                events = self.wire.events(turn.say, request)
                ending = [self.wire.stream_error()] if turn.error else [] if turn.politely else [Cut]
                return Raw(events[: len(events) // 2] + ending)
            case Hang():
                return Raw([*self.wire.events(Say("1 2 3 4 5 6 7 8 9 " * 4), request)[:8], Hang])
        return turn

    def _error(self, refusal, retry_after=None):
        headers = {"Retry-After": retry_after} if retry_after else {}
        return Raw(json.dumps(self.wire.error_body(refusal)).encode(), refusal.status, headers)


class _Server(LoopbackServer):
    request_queue_size = 256

    def __init__(self, stand_in):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.stand_in, self.connections = stand_in, []


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw_body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(raw_body) < length:
            return  # the client died while sending
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, json.loads(raw_body or "{}"), self.client_address[1])
        response = self.server.stand_in.answer(request, raw_body)
        is_stream = isinstance(response.body, list)
        try:
            self._send(response, is_stream)
        finally:
            if is_stream and Hang in response.body:
                self.server.stand_in.client_left.set()

    def _send(self, response, is_stream):
        self.send_response(response.status)
        kind = "text/event-stream" if is_stream else "application/json"
        for name, value in {"Content-Type": kind, "Transfer-Encoding": "chunked", **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for event in response.body if is_stream else [response.body]:
            if event is Hang:
                self.rfile.read(1)
            if event in (Hang, Cut):
                self.close_connection = True
                return
            if data := _framed(event):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def do_GET(self):
        self.do_POST()

    def log_message(self, *details):
        pass


def _framed(event):
    if isinstance(event, bytes):
        return event
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()
