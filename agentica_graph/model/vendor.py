"""A chat model, and how to ask it. Every request of an agent goes through here."""

import sys
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any, Literal, Protocol, get_args

from langchain_core.language_models import BaseChatModel

from ..controllers.redaction import REDACTED
from ..errors import ConfigurationError
from ..histories import new_entry
from ..jsonvalue import JsonObject
from ..usage import Stage
from . import tool_calling
from .assembly import Assembly, completion_of
from .exchange import Reply, Request, Tool
from .langchain_transport import LangChainTransport
from .request_limit import RequestLimit, Semaphore

Calling = Literal["tools", "json_schema"]


class Transport(Protocol):
    def body(self, request: JsonObject) -> JsonObject:
        """The request as it is sent, with the model's own settings."""

    def chunks(self, body: JsonObject) -> AsyncGenerator[JsonObject]:
        """Send it, and yield Chat Completions chunks."""


class Observer(Protocol):
    """The node that asks: it follows each request from start to end."""

    async def on_request(self, event: JsonObject) -> None: ...

    def on_text(self, chunk: str) -> None: ...

    async def on_response(self, event: JsonObject, reply: Reply) -> None: ...


class Vendor:
    """A LangChain chat model with the settings of its requests. Use it in place of the model.

    Args:
        calling: "tools", or "json_schema" for a model with no tool support.
        semaphore: The most requests in flight: a number, or a `threading` or `asyncio` semaphore.
            Agents that share the vendor or the semaphore share the limit.
        options: Added to every request: `timeout`, `extra_headers`, `extra_query`, `extra_body`,
            or parameters such as `temperature`.
    """

    def __init__(
        self,
        model: BaseChatModel,
        *,
        calling: Calling = "tools",
        semaphore: Semaphore | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(model, BaseChatModel):
            raise ConfigurationError(
                f"The model must be a LangChain chat model, not a {type(model).__name__}. "
                "For example: ChatOpenAI(model='gpt-4o-mini')."
            )
        if calling not in get_args(Calling):
            raise ConfigurationError(f"calling is 'tools' or 'json_schema', not {calling!r}.")
        self.model = model
        self.calling = calling
        self._limit = RequestLimit(semaphore)
        self._transport = _transport_for(model, options or {})
        self._shown_options = _masked(options or {})

    async def ask(self, request: Request, observer: Observer) -> Reply:
        send = partial(self._send, request.stage, observer)
        if self.calling == "tools":
            return await tool_calling.ask(request, send)
        from . import json_calling

        return await json_calling.ask(request, send)

    async def _send(
        self,
        stage: Stage,
        observer: Observer,
        messages: list[JsonObject],
        *,
        tools: Sequence[Tool] = (),
        schema: JsonObject | None = None,
    ) -> Reply:
        body = self._transport.body(_request_body(messages, tools, schema))
        about = {"source": stage, "body": body, "options": self._shown_options}
        request = new_entry("request", **about)
        await observer.on_request(request)
        assembly = Assembly()
        async with self._limit.slot(), aclosing(self._transport.chunks(body)) as chunks:
            async for chunk in chunks:
                if (text := assembly.add(chunk)) and schema is None:
                    observer.on_text(text)
        reply = assembly.reply()
        outcome = {"completion": completion_of(reply), "stream": assembly.chunks}
        response = new_entry("response", request_id=request["id"], **about, **outcome)
        await observer.on_response(response, reply)
        return reply


def _transport_for(model: BaseChatModel, options: Mapping[str, Any]) -> Transport:
    # A subclass may change the wire format. And a program that never imported it has none.
    if type(model) is getattr(sys.modules.get("langchain_openai"), "ChatOpenAI", None):
        from .openai_transport import OpenAITransport, speaks_chat_completions

        openai_model: Any = model
        if speaks_chat_completions(openai_model):
            return OpenAITransport(openai_model, options)
    return LangChainTransport(model, options)


def _request_body(
    messages: list[JsonObject], tools: Sequence[Tool], schema: JsonObject | None
) -> JsonObject:
    body: JsonObject = {}
    if tools:
        body["tools"] = [{"type": "function", "function": dict(vars(tool))} for tool in tools]
    if schema is not None:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema},
        }
    return {**body, "messages": messages}


def _masked(options: Mapping[str, Any]) -> JsonObject:
    return {
        key: dict.fromkeys(value, REDACTED) if key in ("extra_headers", "extra_query") else value
        for key, value in options.items()
    }
