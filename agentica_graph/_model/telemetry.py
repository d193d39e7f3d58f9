"""OpenTelemetry spans, by the GenAI conventions. They go nowhere until the application sets up
an exporter, and hold no content unless it asks for that."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from langgraph.errors import GraphBubbleUp
from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from .._base.jsonvalue import JsonObject, dumps
from .._data.operations import Operation
from .exchange import Reply

CONTENT_SWITCH = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

logger = logging.getLogger("agentica_graph")
_tracer = trace.get_tracer("agentica_graph")


def turn_span(thread_id: str) -> AbstractContextManager[Span]:
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": thread_id}
    return _span("invoke_agent", attributes)


def node_span(node: str) -> AbstractContextManager[Span]:
    return _span(f"node {node}", {"agentica_graph.node": node})


def request_span(provider: str, model: str, stage: str) -> AbstractContextManager[Span]:
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "agentica_graph.stage": stage,
    }
    return _span(f"chat {model}".strip(), attributes, SpanKind.CLIENT)


def call_span(operation: Operation, call_id: str) -> AbstractContextManager[Span]:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": operation.name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.type": "function" if operation.protocol == "class" else "extension",
        "agentica_graph.controller": operation.controller,
    }
    return _span(f"execute_tool {operation.name}", attributes)


def note_reply(span: Span, messages: list[JsonObject], reply: Reply) -> None:
    if not span.is_recording():
        return
    finish_reason = reply.finish_reason or "stop"
    span.set_attribute("gen_ai.response.finish_reasons", [finish_reason])
    for theirs, ours in (("prompt_tokens", "input_tokens"), ("completion_tokens", "output_tokens")):
        if (count := (reply.usage or {}).get(theirs)) is not None:
            span.set_attribute(f"gen_ai.usage.{ours}", count)
    if _captures_content():
        parts = [
            *_text_parts(reply.text),
            *(_call_part(call.id, call.name, call.arguments) for call in reply.calls),
        ]
        output = {"role": "assistant", "parts": parts, "finish_reason": finish_reason}
        span.set_attribute("gen_ai.input.messages", dumps(list(map(_format_message, messages))))
        span.set_attribute("gen_ai.output.messages", dumps([output]))


def note_outcome(
    span: Span, operation: Operation, arguments: Any, outcome: Mapping[str, Any]
) -> None:
    if not span.is_recording():
        return
    if not outcome.get("success"):
        _note_failure(span, _failure_type(operation, outcome))
    if _captures_content():
        span.set_attribute("gen_ai.tool.call.arguments", dumps(arguments))
        span.set_attribute("gen_ai.tool.call.result", dumps(outcome.get("value")))


def _span(
    name: str, attributes: JsonObject, kind: SpanKind = SpanKind.INTERNAL
) -> AbstractContextManager[Span]:
    is_traced = not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    if is_traced or logger.isEnabledFor(logging.DEBUG):
        return _record_span(name, attributes, kind)
    return nullcontext(trace.INVALID_SPAN)


@contextmanager
def _record_span(name: str, attributes: JsonObject, kind: SpanKind) -> Iterator[Span]:
    started = time.perf_counter()
    # An exception's message may quote content, so only its type is recorded.
    with _tracer.start_as_current_span(
        name,
        kind=kind,
        attributes=attributes,
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield span
        except GraphBubbleUp:
            raise  # a pause is no failure
        except BaseException as error:
            _note_failure(span, type(error).__name__)
            raise
        finally:
            logger.debug("%s took %.0f ms", name, (time.perf_counter() - started) * 1000)


def _note_failure(span: Span, error_type: str) -> None:
    span.set_status(StatusCode.ERROR)
    span.set_attribute("error.type", error_type)


def _failure_type(operation: Operation, outcome: Mapping[str, Any]) -> str:
    match outcome:
        case {"value": {"status": int(status)}} if operation.protocol == "http":
            return str(status)
        case {"refusal": _}:
            return "InvalidArguments"
        case {"value": {"name": str(name), "message": _}} if "size" not in outcome:
            return name  # ours; a value that the function returned is content
    return "_OTHER"


def _captures_content() -> bool:
    return os.environ.get(CONTENT_SWITCH, "").lower() in ("true", "span_only", "span_and_event")


def _format_message(message: JsonObject) -> JsonObject:
    if message["role"] == "tool":
        result = {"id": message["tool_call_id"], "response": message["content"]}
        return {"role": "tool", "parts": [{"type": "tool_call_response", **result}]}
    calls = [_call_part(call["id"], **call["function"]) for call in message.get("tool_calls", ())]
    return {"role": message["role"], "parts": [*_text_parts(message["content"]), *calls]}


def _text_parts(content: Any) -> list[JsonObject]:
    """Attachments are named by their type, and their bytes left out."""
    parts = [{"type": "text", "text": content}] if content and isinstance(content, str) else content
    return [
        {"type": "text", "content": part["text"]} if "text" in part else {"type": part["type"]}
        for part in parts or ()
    ]


def _call_part(call_id: str, name: str, arguments: str) -> JsonObject:
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
