"""One request: its limits, its retries and its events."""

import asyncio
import logging
import math
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from time import monotonic
from typing import Protocol

from .._base.errors import LimitReached, TurnStopped
from .._base.jsonvalue import JsonObject, to_json
from .._base.roles import Stage
from .._data.billing import Biller
from .._data.config import Limits
from .._data.histories import new_entry
from .assembly import Assembly, completion_of
from .caching import CacheWatch, with_marks
from .endings import CAUSES, MALFORMED_CALL
from .exchange import Reply, Tool
from .failures import Backoff, PromptBlocked, ProviderError
from .quirks import ServerQuirks
from .reply_limits import too_slow
from .request_limit import RequestLimit
from .stray_calls import malformed_call, refused_generation, take_calls_from_text
from .telemetry import note_reply, request_span
from .transports.base import Transport
from .words import Words, before_next_stamp, split_thought, without_stamp

# Setting a timer costs more than reading a chunk, so a deadline has this much slack.
_SLACK = 0.02

logger = logging.getLogger("agentica_graph")


class Observer(Protocol):
    """The node that asks: it follows each request from start to end."""

    @property
    def limits(self) -> Limits: ...

    @property
    def wants_chunks(self) -> bool:
        """Whether anyone listens for the response. Its chunks are a hundred times its text."""

    async def on_request(self, event: JsonObject) -> None: ...

    def on_text(self, chunk: str) -> None: ...

    def on_usage(self, usage: JsonObject | None, biller: Biller) -> None: ...

    async def on_response(self, event: JsonObject, reply: Reply) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Sender:
    transport: Transport
    provider_name: str
    model_name: str
    biller: Biller
    limit: RequestLimit
    timeout: float | None
    backoff: Backoff
    has_default_backoff: bool
    retries_unexplained: bool
    shown_options: JsonObject
    cache_watch: CacheWatch | None

    async def send(
        self,
        stage: Stage,
        observer: Observer,
        words: Words,
        quirks: ServerQuirks,
        messages: list[JsonObject],
        *,
        tools: Sequence[Tool] = (),
        schema: JsonObject | None = None,
        recurs: bool = False,
    ) -> Reply:
        body = unmarked = _request_body(messages, tools, schema, quirks)
        if quirks.cache_marks and not quirks.responses:
            own = self.transport.own_cache_control()
            body = {**body, "messages": with_marks(messages, recurs=recurs, own=own)}
        body = self.transport.build_body(body, quirks)
        about = {"source": stage, "body": body, "options": self.shown_options}
        spoken = words if schema is None else None
        for failures in count():
            words.restart()
            request = new_entry("request", **about)
            assembly = Assembly(observer.limits, keeps_chunks=observer.wants_chunks)
            await observer.on_request(request)
            try:
                async with self.limit.slot():
                    began = monotonic()
                    with request_span(self.provider_name, self.model_name, stage) as span:
                        await self._receive(body, quirks, assembly, spoken, observer.limits)
                        reply = _finish_reply(assembly, tools, spoken, quirks.provider)
                        note_reply(span, messages, reply)
                break
            except ProviderError as error:
                if (generation := _reply_from_error(error, tools)) is not None:
                    reply = generation
                    break
                self._count_unfinished(assembly, observer)
                await self._wait_or_raise(failures, error, started=assembly.started)
            except LimitReached:
                self._count_unfinished(assembly, observer)
                raise
        observer.on_usage(reply.usage, replace(self.biller, **assembly.signed))
        if recurs and reply.usage and self.cache_watch:
            self.cache_watch.note(unmarked, reply.usage, began)
        outcome = {"completion": completion_of(reply), "stream": assembly.chunks}
        response = new_entry("response", request_id=request["id"], **about, **outcome)
        await observer.on_response(response, reply)
        _stop_if_unusable(reply)
        return reply

    def _count_unfinished(self, assembly: Assembly, observer: Observer) -> None:
        """What the model wrote is charged for, though the usage that ends a reply seldom came."""
        if assembly.has_written:
            observer.on_usage(None, self.biller)

    async def _receive(
        self,
        body: JsonObject,
        quirks: ServerQuirks,
        assembly: Assembly,
        words: Words | None,
        limits: Limits,
    ) -> None:
        now, patience = asyncio.get_running_loop().time, self.timeout or math.inf
        end = now() + (limits.reply_seconds or math.inf)
        renew_at, due = min(now() + patience * _SLACK, end), min(now() + patience, end)
        try:
            async with (
                asyncio.timeout_at(None if due == math.inf else due) as deadline,
                aclosing(self.transport.chunks(body, quirks, limits)) as chunks,
            ):
                async for chunk in chunks:
                    if (text := assembly.add(chunk)) and words:
                        words.add(text)
                    if now() > renew_at:
                        if now() > end:  # no timer fires while a model never waits
                            raise too_slow(limits)
                        renew_at = min(now() + patience * _SLACK, end)
                        deadline.reschedule(due := min(renew_at + patience, end))
        except TimeoutError:
            if limits.reply_seconds and due == end:
                raise too_slow(limits) from None
            fix = "If the model is just slow, raise Vendor(timeout=...)."
            said = f"nothing arrived for {patience:g} seconds."
            raise ProviderError(said, transient=True, fix=fix) from None
        if assembly.broke_off:
            raise ProviderError("the reply broke off before its end.", transient=True)

    async def _wait_or_raise(self, failures: int, error: ProviderError, *, started: bool) -> None:
        is_retried = self.has_default_backoff and self.transport.retries_itself(started)
        may_pass = error.transient or (self.retries_unexplained and error.status is None)
        wait = self.backoff(failures, error) if may_pass and not is_retried else None
        if wait is None:
            raise error
        logger.info("Asking again in %.1f s. %s", wait, error)
        await asyncio.sleep(wait)


def _request_body(
    messages: list[JsonObject],
    tools: Sequence[Tool],
    schema: JsonObject | None,
    quirks: ServerQuirks,
) -> JsonObject:
    body: JsonObject = {}
    if tools:
        body["tools"] = [quirks.offer(tool) for tool in tools]
    if schema is not None:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": schema},
        }
    return {**body, "messages": messages}


def _finish_reply(
    assembly: Assembly, tools: Sequence[Tool], words: Words | None, provider: str
) -> Reply:
    """The reply with only the user's words as its text, and its fields under their provider."""
    reply = assembly.reply()
    thought, reply.text = split_thought(reply.text)
    if thought:
        reply.vendor_fields["think"] = thought
    if words:
        reply.text = without_stamp(reply.text)
        take_calls_from_text(reply, tools)
        reply.text = before_next_stamp(reply.text)
        words.finish(reply.text)
    if reply.ending in ("refusal", "content_filter"):
        reply.calls = []
    elif tools and not reply.calls and (reply.finish_reason or "").lower() in MALFORMED_CALL:
        reply.calls = malformed_call(tools)
    reply.vendor_fields = _key_by_provider(provider, reply.vendor_fields)
    for call in reply.calls:
        call.vendor_fields = _key_by_provider(provider, call.vendor_fields)
    if reply.usage is None:
        _warn_of_unknown_usage(provider)
    return reply


def _reply_from_error(error: ProviderError, tools: Sequence[Tool]) -> Reply | None:
    """Some servers report as an error what others report as the end of a reply."""
    if error.body.get("code") == "content_filter":  # Azure, of the prompt
        return Reply(finish_reason="content_filter")
    return refused_generation(error, tools)


def _stop_if_unusable(reply: Reply) -> None:
    """Asking again would meet the same end, and be billed again."""
    is_empty = not (reply.text.strip() or reply.calls)
    if reply.ending == "length" and is_empty:
        raise TurnStopped(f"{CAUSES['length']} before it said anything")
    if reply.ending in ("refusal", "content_filter"):
        words = f' ("{reply.refusal.strip()}")' if reply.refusal else ""
        has_written = not is_empty or (reply.usage or {}).get("completion_tokens")
        raise (TurnStopped if has_written else PromptBlocked)(CAUSES[reply.ending] + words)


def _key_by_provider(provider: str, fields: JsonObject) -> JsonObject:
    return {provider: to_json(fields)} if fields else {}


@cache
def _warn_of_unknown_usage(provider: str) -> None:
    logger.warning("%s reported no token usage, so the totals leave out its replies.", provider)
