"""Requests through OpenAI's or Anthropic's own SDK, which have the same shape.

The SDK supplies the headers, version and authentication. Bodies go in and events come out as bytes, because
the SDKs' typed methods re-encode the whole history for each request, and items must return as they came.
"""

import asyncio
import os
from types import ModuleType
from typing import Any, Literal

import httpx2

from teashi import net
from teashi.core.errors import TeashiError
from teashi.core.loading import import_sdk
from teashi.models.endpoint import Reader, read_events
from teashi.models.service import Service


class SdkEndpoint:
    def __init__(
        self, package: Literal["openai", "anthropic"], service: Service, path: str, *, is_home: bool
    ) -> None:
        """`is_home`: the SDK may add the organisation and headers that it finds in the environment."""
        self._package = package
        self._service = service
        self._path = path
        self._is_home = is_home
        self._loaded: tuple[ModuleType, Any] | None = None

    async def post(self, body: bytes, reader: Reader) -> None:
        if not self._loaded:
            # The import takes a second or more.
            loaded = await asyncio.to_thread(self._load)
            self._loaded = self._loaded or loaded
        sdk, client = self._loaded
        try:
            stream = await client.post(
                self._path, content=body, cast_to=object, stream=True, stream_cls=sdk.AsyncStream[object]
            )
            try:
                await read_events(self._service, stream.response, reader)
            finally:
                await stream.response.aclose()
        except sdk.APIStatusError as error:
            response = error.response
            raise self._service.failure(response.status_code, response.text, response.headers) from None
        except (sdk.APIConnectionError, httpx2.RequestError) as error:
            cause = error if isinstance(error, httpx2.RequestError) else error.__cause__
            if isinstance(cause, TeashiError):
                raise cause from None
            if not reader.is_complete:
                raise self._service.broken(cause) from None

    def _load(self) -> tuple[ModuleType, Any]:
        sdk, service = import_sdk(self._package), self._service
        url = httpx2.URL(service.url)
        withheld = []
        if not self._is_home:
            lines = os.environ.get(f"{self._package.upper()}_CUSTOM_HEADERS", "").splitlines()
            withheld = [line.partition(":")[0].strip() for line in lines]
            withheld += ["OpenAI-Organization", "OpenAI-Project"]
        # Without a key of its own the SDK would look for one, and send it here.
        key = service.key or "none"
        headers = dict.fromkeys((name for name in withheld if name.lower() != "authorization"), sdk.Omit())
        if any(name.lower() == "authorization" for name in withheld):
            headers["Authorization"] = f"Bearer {key}"
        settings = {
            "api_key": key,
            "base_url": url.copy_with(query=None),
            "default_query": dict(url.params),
            "default_headers": {**headers, "Content-Type": "application/json", **service.headers},
            "timeout": service.timeouts,
            "max_retries": 0,
            "http_client": net.http_client(service.url),
        }
        if self._package == "openai":
            return sdk, sdk.AsyncOpenAI(**settings)
        return sdk, sdk.AsyncAnthropic(**settings, open_telemetry=False)

    async def aclose(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded:
            await loaded[1].close()
