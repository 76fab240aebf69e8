"""An Ollama server.

Ollama drops the oldest messages, the question first, when a prompt outgrows the window, and says nothing. So
the window is asked for, and a prompt that may not fit is never sent. It also drops half of the prompt when
the reply fills the window, so such a reply is not used.
"""

import re
from dataclasses import replace
from typing import Annotated

import httpx2
from msgspec import Meta

from teashi import net
from teashi.core.errors import ContextOverflowError
from teashi.core.events import Emit, Notice, ReplyRestarted
from teashi.core.jsonio import dumps, loads
from teashi.core.messages import AssistantMessage, Message, Prompt
from teashi.core.model import Model, Reply
from teashi.core.specs import ModelSpec
from teashi.models.chat import Chat, chat_fields, chat_model
from teashi.models.offer import Form, ToolRules
from teashi.models.resilient import resilient
from teashi.models.retrying import Wrapper
from teashi.models.service import Service
from teashi.models.settings import Options, Provider, from_environment, given, read_options, under_v1

_OLLAMA = Provider(
    url="http://localhost:11434/v1",
    key_variables=("OLLAMA_API_KEY",),
    start_advice="Start it with `ollama serve`, or give its address by --base-url.",
)
_RAISE_IT = "To raise it, start Ollama with OLLAMA_CONTEXT_LENGTH=64000, or set num_ctx in a Modelfile."
_STATE_IT = "Ollama did not tell its window. If it is larger, give ollama:NAME --model-option window=TOKENS."
_SMALLEST_DEFAULT = 4096
# A cloud model has its largest window, and is not among the loaded ones.
_IN_THE_CLOUD = re.compile(r"(?::|:[^/]*-)cloud\Z", re.IGNORECASE)
_ROOM_FOR_REPLY = 256
_TOKENS_AN_IMAGE = 768
_TOKENS_A_MESSAGE = 12
_TOKENS_OF_TEMPLATE = 100
# A high guess at tokens: a short run of letters or of marks, a digit, or one character of another script.
_TOKEN = re.compile(r" ?[A-Za-z]{1,6}| ?[!-/:-@\[-`{-~]{1,2}|\s{1,8}|.")


class _Options(Options, frozen=True):
    thinking: bool | None = None
    window: Annotated[int, Meta(gt=0)] | None = None


def open_model(spec: ModelSpec) -> Model:
    options = read_options(spec, _Options)
    if options.thinking is False:
        spec = replace(spec, reasoning_effort="none")
    host = from_environment("OLLAMA_HOST")
    if host and "://" not in host:
        address, port = re.fullmatch(r"(.*?)(:\d+)?", host.rstrip("/")).groups()  # type: ignore[union-attr]
        host = f"http://{address or 'localhost'}{port or ':11434'}"
    url = under_v1(replace(_OLLAMA, url=host or _OLLAMA.url).address(spec))
    return ollama_model(spec, options, _OLLAMA.service(spec, options, url), options.window)


def ollama_model(spec: ModelSpec, options: Options, service: Service, window: int | None = None) -> Model:
    model: Model = chat_model(Chat(service, chat_fields(spec, options)))
    is_hosted = _IN_THE_CLOUD.search(service.model_id) or httpx2.URL(service.url).host == "ollama.com"
    if window or not is_hosted:
        model = _WithinWindow(model, service, window)
    # Ollama reads a schema into a few fixed fields, and so loses references.
    return resilient(model, options, ToolRules(form=Form.SIMPLE))


class _WithinWindow(Wrapper):
    def __init__(self, model: Model, service: Service, stated: int | None) -> None:
        super().__init__(model)
        self._stated = stated
        self._service = service
        self._window = 0
        self._advice = _RAISE_IT
        self._has_warned = False
        self._correction = 1.0

    async def reply(self, prompt: Prompt, emit: Emit) -> Reply:
        guess = prompt.memo(_prefix_tokens) + sum(prompt.encoded(_message_tokens))
        needed = round(guess * self._correction) + _ROOM_FOR_REPLY
        # Asked again before a refusal, since the user may have followed the advice.
        if needed > self._window:
            told = await self._ask_window()
            self._window = told or self._stated or _SMALLEST_DEFAULT
            self._advice = _RAISE_IT if told or self._stated else _STATE_IT
        if needed > self._window:
            raise self._overflow(needed, emit)
        reply = await self._model.reply(prompt, emit)
        self._correction = max(self._correction, reply.usage.input_tokens / guess)
        if reply.usage.total_tokens > self._window:
            emit(ReplyRestarted("The reply outgrew the window, so the model lost part of the prompt."))
            raise self._overflow(reply.usage.total_tokens, emit)
        return reply

    def _overflow(self, needed: int, emit: Emit) -> ContextOverflowError:
        problem = f"{self.name} has a window of {self._window:,} tokens, and about {needed:,} are needed."
        text = f"{problem} {self._advice}"
        if not self._has_warned:
            self._has_warned = True
            emit(Notice(text))
        return ContextOverflowError(text)

    async def _ask_window(self) -> int | None:
        service = self._service
        root, name = service.url.removesuffix("/v1"), service.model_id
        headers = given(Authorization=service.key and f"Bearer {service.key}") | dict(service.headers)
        try:
            async with net.http_client(root, headers=headers, timeout=service.timeouts) as client:
                # A request without a prompt loads the model, and only a loaded model has a window.
                loading = await client.post(f"{root}/api/generate", json={"model": name, "stream": False})
                if loading.status_code == 404 and "model" in loading.text:
                    missing = replace(service, name_advice=f"Fetch it with `ollama pull {name}`.")
                    raise missing.failure(404, loading.text, {})
                running = loads((await client.get(f"{root}/api/ps")).content)["models"]
            names = (name.lower(), f"{name.lower()}:latest")
            return (
                next(int(model["context_length"]) for model in running if model["name"].lower() in names)
                or None
            )
        except httpx2.RequestError as error:
            raise service.broken(error) from None
        except (ValueError, LookupError, TypeError, StopIteration):
            return None


def _tokens(text: str) -> int:
    return _TOKEN.subn("", text)[1]


def _prefix_tokens(prompt: Prompt) -> int:
    tools = sum(_tokens(dumps(tool)) + _TOKENS_A_MESSAGE for tool in prompt.tools)
    return _TOKENS_OF_TEMPLATE + _tokens(prompt.system) + tools


def _message_tokens(message: Message) -> int:
    tokens = _TOKENS_A_MESSAGE + _tokens(message.text)
    if not isinstance(message, AssistantMessage):
        return tokens + _TOKENS_AN_IMAGE * len(message.images)
    calls = sum(_TOKENS_A_MESSAGE + _tokens(call.name + call.arguments) for call in message.calls)
    return tokens + calls + (_tokens(message.reasoning) if message.native else 0)
