"""A chat model, and how to ask it. Every request of an agent goes through here."""

import logging
import sys
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, Literal, get_args

from langchain_core.language_models import BaseChatModel

from ..controllers.redaction import REDACTED
from ..errors import ConfigurationError
from ..jsonvalue import JsonObject
from ..schema.dialects import DIALECTS
from . import tool_calling
from .exchange import Reply, Request, Tool
from .failures import Backoff, ProviderError, default_backoff
from .langchain_transport import LangChainTransport
from .manner import Manner, dialect_for, wants_short_ids
from .models import chat_model, name_of, provider_of
from .request_limit import RequestLimit, Semaphore
from .sending import Observer, Sender, Transport

Calling = Literal["tools", "json_schema"]
DialectName = Literal["plain", "strict", "gemini", "chatgpt", "claude", "deepseek", "llama"]

_TIMEOUT = 300
_RETRIES = 2
_STRUCTURE = frozenset({"type", "properties", "description", "$ref", "$defs"})

logger = logging.getLogger("agentica_graph")


class Vendor:
    """A chat model with the settings of its requests. Use it in place of the model.

    Args:
        model: A LangChain chat model, or a name such as "openai:gpt-4o-mini".
        calling: "tools", or "json_schema" for a model with no tool support.
        dialect: How schemas are written for the model. By default it follows the model's name.
        hidden_keywords: Schema keywords to move into descriptions, for a server that refuses them.
        description_limit: The most characters of a function's description.
        stream: Whether replies are streamed.
        timeout: The most seconds to wait for a reply, or for its next piece. By default the
            model's own setting, or 300.
        backoff: `backoff(count, error)` gives the seconds to wait after a passing failure, or
            None to give up. `count` starts at 0.
        semaphore: The most requests in flight: a number, or a `threading` or `asyncio` semaphore.
            Agents that share the vendor or the semaphore share the limit.
        options: Added to every request: `timeout`, `extra_headers`, `extra_query`, `extra_body`,
            or parameters such as `temperature`.
    """

    def __init__(
        self,
        model: BaseChatModel | str,
        *,
        calling: Calling = "tools",
        dialect: DialectName | None = None,
        hidden_keywords: Collection[str] = (),
        description_limit: int | None = None,
        stream: bool = True,
        timeout: float | None = None,
        backoff: Backoff | None = None,
        semaphore: Semaphore | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        _check_choice("calling", calling, get_args(Calling))
        _check_choice("dialect", dialect or "plain", DIALECTS)
        _check_positive("description_limit", description_limit, int)
        _check_positive("timeout", timeout, int, float)
        _check_hidden(hidden_keywords)
        if backoff is not None and not callable(backoff):
            raise ConfigurationError(f"backoff is a function of (count, error), not {backoff!r}.")
        self.model = chat_model(model)
        self.calling = calling
        name, options = name_of(self.model), options or {}
        self._manner = Manner(
            provider=provider_of(self.model),
            dialect=DIALECTS[dialect] if dialect else dialect_for(name),
            hidden_keywords=frozenset(hidden_keywords),
            description_limit=description_limit,
            stream=stream,
            short_ids=wants_short_ids(name),
        )
        retries = getattr(self.model, "max_retries", None)
        self._sender = Sender(
            transport=_transport_for(self.model, options),
            provider_name=type(self.model).__name__.lower().replace("chat", ""),
            model_name=name,
            limit=RequestLimit(semaphore),
            timeout=timeout or _own_timeout(self.model, options),
            backoff=backoff or default_backoff(_RETRIES if retries is None else retries),
            has_default_backoff=backoff is None,
            shown_options=_masked(options),
        )

    async def ask(self, request: Request, observer: Observer) -> Reply:
        """Ask, and ask again in another manner if the server refuses one that can be changed."""
        while True:
            manner = self._manner
            try:
                return await self._ask(request, observer, manner)
            except ProviderError as error:
                if error.status in (None, 401, 429) or manner.after(error.said) == manner:
                    raise
                if self._manner == manner:  # a concurrent request may have learnt it already
                    self._manner = manner.after(error.said)
                    logger.warning("Adjusting requests to suit the server. %s", error)

    def declared(self, tool: Tool, arguments: JsonObject) -> JsonObject:
        """Arguments written for the tool as it was offered, under their declared keys."""
        return self._manner.shown(tool).restore(arguments)

    async def _ask(self, request: Request, observer: Observer, manner: Manner) -> Reply:
        send = partial(self._sender.send, request.stage, observer, manner)
        if self.calling == "tools":
            return await tool_calling.ask(request, send, manner)
        from . import json_calling

        return await json_calling.ask(request, send)


def _transport_for(model: Any, options: Mapping[str, Any]) -> Transport:
    # A subclass may change the wire format. And a program that never imported it has none.
    if type(model) is getattr(sys.modules.get("langchain_openai"), "ChatOpenAI", None):
        from .openai_transport import OpenAITransport, speaks_chat_completions

        if speaks_chat_completions(model):
            return OpenAITransport(model, options)
    return LangChainTransport(model, options)


def _own_timeout(model: Any, options: Mapping[str, Any]) -> float | None:
    if "stream_chunk_timeout" in model.model_fields_set:
        return model.stream_chunk_timeout or None
    names = ("request_timeout", "default_request_timeout", "timeout")
    for given in (options.get("timeout"), *(getattr(model, name, None) for name in names)):
        if isinstance(seconds := getattr(given, "read", given), int | float):
            return seconds
    return _TIMEOUT


def _masked(options: Mapping[str, Any]) -> JsonObject:
    return {
        key: dict.fromkeys(value, REDACTED) if key in ("extra_headers", "extra_query") else value
        for key, value in options.items()
    }


def _check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ConfigurationError(f"{name} is one of {', '.join(choices)}, not {value!r}.")


def _check_positive(name: str, value: Any, *kinds: type) -> None:
    if value is not None and not (type(value) in kinds and value > 0):
        raise ConfigurationError(f"{name} must be a number above 0, not {value!r}.")


def _check_hidden(keywords: Collection[str]) -> None:
    if isinstance(keywords, str) or not _STRUCTURE.isdisjoint(keywords):
        raise ConfigurationError(
            f"hidden_keywords is a list of limits, such as ['pattern'], not {keywords!r}."
        )
