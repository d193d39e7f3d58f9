"""One model at one server. It learns from the server's refusals how to ask."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..controllers.redaction import REDACTED
from ..jsonvalue import JsonObject
from ..schema.dialects import Dialect
from . import tool_calling
from .attachments import UPLOADED, Attachments, allowed_by
from .exchange import Reply, Request
from .failures import Backoff, ProviderError, default_backoff, wrapper_backoff
from .manner import Manner, binds_reasoning, dialect_for, wants_short_ids
from .models import name_of, provider_of, telemetry_name
from .remedies import remedy_for
from .request_limit import RequestLimit
from .sending import Observer, Sender
from .transports import transport_for
from .words import Words
from .wrappers import Unwrapped

_TIMEOUT = 300
_RETRIES = 2
_OPTIONS_OF_EVERY_PROVIDER = ("temperature", "top_p", "max_tokens", "stop", "timeout")

logger = logging.getLogger("agentica_graph")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a `Vendor` was given, besides its model."""

    calling: str
    dialect: Dialect | None
    hidden_keywords: frozenset[str]
    description_limit: int | None
    stream: bool
    timeout: float | None
    backoff: Backoff | None
    limit: RequestLimit
    options: Mapping[str, Any]
    attachments: Collection[str] | None

    def for_another_provider(self) -> "Settings":
        """Headers may hold keys, and one provider refuses the parameters of another."""
        options = {k: v for k, v in self.options.items() if k in _OPTIONS_OF_EVERY_PROVIDER}
        return replace(self, options=options, dialect=None, attachments=None)


class Endpoint:
    """A model with the manner of its requests.

    Attributes:
        learnt: The settings that would have spared it the refusals so far.
    """

    def __init__(self, given: Unwrapped, settings: Settings, *, is_first_provider: bool) -> None:
        settings = settings if is_first_provider else settings.for_another_provider()
        model, options = given.model, {**given.options, **settings.options}
        self.model, self.gives_way_on = model, given.gives_way_on
        self.name = options.get("model") or name_of(model)
        self.learnt: list[str] = []
        self._settings = settings
        self._has_uploads = is_first_provider
        self._transport = transport_for(replace(given, options=options))
        manner = Manner(
            provider=provider_of(model),
            dialect=dialect_for(self.name),
            hidden_keywords=settings.hidden_keywords,
            description_limit=settings.description_limit,
            stream=settings.stream,
            short_ids=wants_short_ids(self.name),
            binds_reasoning=binds_reasoning(self.name),
        )
        manner = self._transport.adapted(manner)
        self.manner = replace(manner, dialect=settings.dialect or manner.dialect)
        retries = getattr(model, "max_retries", None)
        backoff = settings.backoff or (wrapper_backoff(given.retry) if given.retry else None)
        self._sender = Sender(
            transport=self._transport,
            provider_name=telemetry_name(model),
            model_name=self.name,
            limit=settings.limit,
            timeout=settings.timeout or _own_timeout(model, options),
            backoff=backoff or default_backoff(_RETRIES if retries is None else retries),
            has_default_backoff=backoff is None,
            retries_unexplained=given.retry is not None,
            shown_options=_masked(options),
        )

    def attachments(self, manner: Manner) -> Attachments:
        kinds = self._settings.attachments
        if kinds is None:
            kinds = allowed_by(self.model.profile, self._transport.attachments(manner))
        kinds = [kind for kind in kinds if self._has_uploads or kind != UPLOADED]
        return Attachments(kinds, self.name or self.model.get_name())

    async def ask(self, request: Request, observer: Observer, words: Words) -> Reply:
        """Ask, and ask again in another manner if the server refuses one that can be changed."""
        manner, tried = self.manner, set()
        if manner.may_switch_api and _was_on_responses(request.histories, manner.provider):
            manner = replace(manner, responses=True)  # its reasoning can be read nowhere else
        while True:
            tried.add(manner)
            try:
                return await self._ask(request, observer, words, manner)
            except ProviderError as error:
                remedy = remedy_for(error, manner)
                if remedy is None or (manner := remedy.applied(manner)) in tried:
                    raise
                if not remedy.lasts:
                    logger.warning("Leaving out earlier reasoning. The server said: %s", error.said)
                elif remedy.applied(self.manner) != self.manner:  # or another request learnt it
                    self.manner = remedy.applied(self.manner)
                    self.learnt += filter(None, [remedy.setting])
                    advice = f" To start so, set {remedy.setting}." if remedy.setting else ""
                    logger.warning(
                        "Adjusting requests to suit the server.%s It said: %s", advice, error.said
                    )

    async def _ask(
        self, request: Request, observer: Observer, words: Words, manner: Manner
    ) -> Reply:
        send = partial(self._sender.send, request.stage, observer, words, manner)
        request = replace(request, histories=self.attachments(manner).readable(request.histories))
        if self._settings.calling == "tools":
            return await tool_calling.ask(request, send, manner)
        from . import json_calling

        return await json_calling.ask(request, send)


def _was_on_responses(histories: Sequence[JsonObject], provider: str) -> bool:
    replies = (each["assistant"] for each in reversed(histories) if "assistant" in each)
    return "responses" in next(replies, {}).get(provider, ())


def _own_timeout(model: Any, options: Mapping[str, Any]) -> float | None:
    if "stream_chunk_timeout" in model.model_fields_set:
        return model.stream_chunk_timeout or None
    names = ("request_timeout", "default_request_timeout", "timeout")
    own = [getattr(model, name, None) for name in names]
    own.append((getattr(model, "client_kwargs", None) or {}).get("timeout"))
    for given in (options.get("timeout"), *own):
        if isinstance(seconds := getattr(given, "read", given), int | float):
            return seconds
    return _TIMEOUT


def _masked(options: Mapping[str, Any]) -> JsonObject:
    return {
        key: dict.fromkeys(value, REDACTED) if key in ("extra_headers", "extra_query") else value
        for key, value in options.items()
    }
