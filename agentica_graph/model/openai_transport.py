"""Talk to a `ChatOpenAI` model's server through its SDK client, reading the raw stream.

LangChain's own path completes cut-off arguments and drops vendor fields, at twice the CPU.
"""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing
from typing import Any

import httpx2
import openai
from langchain_openai import ChatOpenAI

from ..concurrency import LoopLocal
from ..controllers.redaction import redact
from ..errors import ModelError
from ..jsonvalue import JsonObject
from .callbacks import reported

DEFAULT_TIMEOUT = httpx2.Timeout(300, connect=10)
_SDK_OPTIONS = ("extra_headers", "extra_query", "timeout")

_pool = LoopLocal(openai.DefaultAsyncHttpxClient)


def speaks_chat_completions(model: ChatOpenAI) -> bool:
    """False where LangChain would choose OpenAI's Responses API, which is left to it."""
    if model.use_responses_api is not None:
        return not model.use_responses_api
    settings = (model.reasoning, model.include, model.truncation, model.context_management)
    name = model.model_name.lower()
    return not (
        any(setting is not None for setting in settings)
        or model.use_previous_response_id
        or model.output_version == "responses/v1"
        or "codex" in name
        or name.startswith(("gpt-5.6-sol", "gpt-6"))
        or (name.startswith("gpt-5") and "-pro" in name)
    )


class OpenAITransport:
    def __init__(self, model: ChatOpenAI, options: Mapping[str, Any]) -> None:
        self._model = model
        settings = {**model.asdict(), **options}
        self._options = {key: settings.pop(key) for key in _SDK_OPTIONS if key in settings}
        if model.request_timeout is None:
            self._options.setdefault("timeout", DEFAULT_TIMEOUT)
        for key in ("_type", "model_name", "extra_body"):
            settings.pop(key, None)
        self._settings = {**settings, **(model.extra_body or {}), **options.get("extra_body", {})}
        self._client: tuple[object, openai.AsyncOpenAI] | None = None

    def body(self, request: JsonObject) -> JsonObject:
        disabled = self._model.disable_streaming
        streams = not disabled or (disabled == "tool_calling" and "tools" not in request)
        body = {**self._settings, **request, "stream": streams}
        if streams and self._model.stream_usage is not False:
            body.setdefault("stream_options", {"include_usage": True})
        return body

    async def chunks(self, body: JsonObject) -> AsyncGenerator[JsonObject]:
        if self._model.rate_limiter:
            await self._model.rate_limiter.aacquire()
        async with aclosing(reported(self._model, body, self._receive(body))) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _receive(self, body: JsonObject) -> AsyncGenerator[JsonObject]:
        client = await self._client_for_this_loop()
        try:
            # In `extra_body` the messages skip the SDK's slow walk over every typed parameter.
            async with client.chat.completions.with_streaming_response.create(
                model=body["model"],
                messages=[],
                stream=body["stream"],
                extra_body=body,
                **self._options,
            ) as response:
                if "json" in response.headers.get("content-type", ""):
                    yield json.loads(await response.read())
                else:
                    async for chunk in _events(response.iter_lines()):
                        yield chunk
        except (openai.OpenAIError, httpx2.HTTPError, ValueError) as error:
            message = redact(str(error) or type(error).__name__, [client.api_key])
            raise ModelError(f"The request to {client.base_url.host} failed: {message}") from error

    async def _client_for_this_loop(self) -> openai.AsyncOpenAI:
        client: openai.AsyncOpenAI = self._model.root_async_client
        if self._model.http_async_client is not None:
            return client
        pool = await _pool.get()
        held = self._client
        if held is None or held[0] is not pool:
            held = self._client = pool, client.with_options(http_client=pool)
        return held[1]


async def _events(lines: AsyncIterator[str]) -> AsyncIterator[JsonObject]:
    async for line in lines:
        if line.startswith("data:") and (data := line[5:].strip()) not in ("", "[DONE]"):
            yield json.loads(data)
