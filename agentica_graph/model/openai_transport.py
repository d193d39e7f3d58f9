"""Talk to a `ChatOpenAI` model's server through its SDK client, reading the raw stream.

LangChain's own path completes cut-off arguments and drops vendor fields, at twice the CPU.
"""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from typing import Any

import httpx2
import openai
from langchain_openai import ChatOpenAI
from pydantic_core import to_json

from ..controllers.redaction import redact
from ..jsonvalue import JsonObject
from .assembly import END
from .callbacks import reported
from .failures import ProviderError, reported_error
from .manner import Manner
from .models import secrets_of
from .pools import borrowed_pool

# The wait for a reply is bounded by the vendor, which keep-alive bytes do not fool.
_CONNECT_TIMEOUT = httpx2.Timeout(None, connect=10)
_SDK_OPTIONS = {"extra_headers": "headers", "extra_query": "params", "timeout": "timeout"}
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")
_EXCERPT = 300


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
        self._options: Any = {
            name: settings.pop(key) for key, name in _SDK_OPTIONS.items() if key in settings
        }
        self._options["security"] = {"bearer_auth": True}  # the API key, and never an admin key
        if model.request_timeout is None:
            self._options.setdefault("timeout", _CONNECT_TIMEOUT)
        for key in ("_type", "model_name", "extra_body"):
            settings.pop(key, None)
        self._settings = {**settings, **(model.extra_body or {}), **options.get("extra_body", {})}
        self._client: tuple[object, openai.AsyncOpenAI] | None = None
        self._source = model.root_async_client.base_url.netloc.decode()

    def body(self, request: JsonObject, manner: Manner) -> JsonObject:
        model, has_tools = self._model, "tools" in request
        is_off = model.disable_streaming is True or (model.disable_streaming and has_tools)
        is_off = is_off or ("streaming" in model.model_fields_set and not model.streaming)
        body = {**self._settings, **request, "stream": manner.stream and not is_off}
        if not (body["stream"] and manner.stream_usage):
            body.pop("stream_options", None)
        elif model.stream_usage is not False:
            body.setdefault("stream_options", {"include_usage": True})
        for key in () if has_tools else _ONLY_WITH_TOOLS:
            body.pop(key, None)
        for key, values in (model.disabled_params or {}).items():
            if key in body and (values is None or body[key] in values):
                del body[key]
        if re.match(r"o\d", model.model_name):
            body["messages"] = [
                {**each, "role": "developer"} if each["role"] == "system" else each
                for each in body["messages"]
            ]
        return body

    def retries_itself(self, started: bool) -> bool:
        return False

    def chunks(self, body: JsonObject) -> AsyncGenerator[JsonObject]:
        return reported(self._model, body, self._receive(body))

    async def _receive(self, body: JsonObject) -> AsyncGenerator[JsonObject]:
        if self._model.rate_limiter:
            await self._model.rate_limiter.aacquire()
        client = self._model.root_async_client
        try:
            async with self._pool() as pool:
                client = self._client_on(pool)
                # As bytes, the messages skip the SDK's slow walk over every typed parameter.
                response = await client.post(
                    "/chat/completions",
                    content=to_json(body),
                    cast_to=httpx2.Response,
                    stream=True,
                    options=self._options,
                )
                async with aclosing(response):
                    async for chunks in self._read(response, client):
                        for chunk in chunks:
                            yield chunk
        except (openai.OpenAIError, httpx2.HTTPError, ValueError) as error:
            secrets = self._secrets(client)
            is_clean = redact(str(error), secrets) == str(error)
            raise self._failure(error, secrets) from (error if is_clean else None)

    async def _read(
        self, response: httpx2.Response, client: openai.AsyncOpenAI
    ) -> AsyncIterator[Iterable[JsonObject]]:
        """The chunks that each read from the network brings."""
        if "json" in response.headers.get("content-type", ""):
            yield self._checked(json.loads(await response.aread()), client, is_whole=True), END
            return
        stray: bytes | None = b""
        async for lines in _whole_lines(response.aiter_bytes()):
            events = [data for line in lines if line[:5] == b"data:" and (data := line[5:].strip())]
            if any(data != b"[DONE]" for data in events):
                stray = None
            elif stray is not None and len(stray) < _EXCERPT:
                stray += b"".join(line for line in lines if not line.startswith((b":", b"data:")))
            yield (
                END
                if data == b"[DONE]"
                else self._checked(json.loads(data.decode()), client, is_whole=False)
                for data in events
            )
        if stray:
            excerpt = stray[:_EXCERPT].decode(errors="replace")
            raise ValueError(f"this is not a chat completion: {excerpt}")

    def _checked(self, chunk: Any, client: openai.AsyncOpenAI, *, is_whole: bool) -> JsonObject:
        """The chunk, unless it is an error that came with the status 200."""
        if isinstance(chunk, dict) and not chunk.get("error") and chunk.get("object") != "error":
            choices = chunk.get("choices")
            if choices and choices[0].get("error"):
                chunk = choices[0]
            elif choices or not is_whole:
                return chunk
        raise reported_error(chunk, self._secrets(client), source=self._source)

    def _failure(self, error: Exception, secrets: list[str]) -> ProviderError:
        if isinstance(error, openai.APIStatusError):
            known = {"status": error.status_code, "headers": error.response.headers}
            return reported_error(error.body, secrets, source=self._source, **known)
        is_lost = isinstance(error, openai.APIConnectionError | httpx2.TransportError)
        cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else None
        return ProviderError(
            redact(f"{str(error) or type(error).__name__} {cause or ''}".strip(), secrets),
            source=self._source,
            transient=is_lost or isinstance(error, json.JSONDecodeError),
            fix="Check that the server is running, and that the base URL is that of its API.",
        )

    def _secrets(self, client: openai.AsyncOpenAI) -> list[str]:
        tables = (self._options.get("headers"), self._options.get("params"))
        return [client.api_key, *secrets_of(self._model, *tables)]

    def _pool(self) -> AbstractAsyncContextManager[Any]:
        model = self._model
        if model.http_async_client is None or model.openai_proxy:
            return borrowed_pool(model.openai_proxy)
        return nullcontext(model.http_async_client)

    def _client_on(self, pool: httpx2.AsyncClient) -> openai.AsyncOpenAI:
        """The model's client, without the SDK's retries."""
        held = self._client
        if held is None or held[0] is not pool:
            client = self._model.root_async_client.with_options(http_client=pool, max_retries=0)
            held = self._client = pool, client
        return held[1]


async def _whole_lines(pieces: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """Split as bytes: as text, a U+2028 inside a JSON string would count as a line's end."""
    unfinished = b""
    async for piece in pieces:
        lines = (unfinished + piece).splitlines()
        unfinished = b"" if piece.endswith((b"\n", b"\r")) or not lines else lines.pop()
        yield lines
    yield [unfinished]
