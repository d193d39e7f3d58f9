"""Turn histories into Chat Completions messages."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

from ..content import to_openai
from ..histories import UNKNOWN_TIME
from ..jsonvalue import JsonObject, dumps
from ..operations import tool_name
from ..schema.parsing import UnreadableArguments, parse_arguments
from .exchange import Feedback, ToolCall

_SHOWN = ("userMessage", "assistantMessage", "describe", "execute")
_LEFT_OUT = "(binary data, given to the application)"
_REPEATED = "Not run again: this exact call has already succeeded, with this result."


def replay(
    histories: Sequence[JsonObject], timezone: str, note: str, feedback: Sequence[Feedback]
) -> list[JsonObject]:
    """The messages after the system message. The note joins the latest user message.

    Selections and cancellations are left out: they are the agent's own bookkeeping.
    """
    messages: list[JsonObject] = []
    call_ids: set[str] = set()
    shown = (history for history in histories if history["type"] in _SHOWN)
    for _, group in groupby(shown, key=lambda history: history.get("reply_id") or history["id"]):
        first, *rest = group
        if first["type"] == "userMessage":
            content = to_openai(first["contents"])
            messages.append({"role": "user", "content": content})
            _append_text(messages[-1], _local_time(first["created_at"], timezone))
        elif first["type"] == "execute":
            answered = [_answered(execute) for execute in (first, *rest)]
            _add(messages, _exchange(answered, call_ids, first.get("assistant") or {}))
        else:
            _add(messages, [{"role": "assistant", "content": first["text"]}])
    if latest := next((each for each in reversed(messages) if each["role"] == "user"), None):
        _append_text(latest, note and f"[{note}]")
    for refused in feedback:
        _add(messages, _exchange([refused], call_ids, {}))
    # A trailing assistant message asks some providers to continue it, and others refuse it.
    while messages and messages[-1]["role"] == "assistant":
        messages.pop()
    return messages


def _add(messages: list[JsonObject], new: Iterable[JsonObject]) -> None:
    for message in new:
        previous = messages[-1] if messages else {}
        if message["role"] == previous.get("role") == "assistant":
            texts = (previous["content"], message["content"])
            messages[-1] = {**message, "content": "\n\n".join(filter(None, texts))}
        else:
            messages.append(message)


def _append_text(message: JsonObject, text: str) -> None:
    if not text:
        return
    if isinstance(message["content"], str):
        message["content"] += f"\n\n{text}"
    else:
        message["content"].append({"type": "text", "text": text})


@lru_cache(maxsize=4096)
def _local_time(created_at: str, timezone: str) -> str:
    """Each message carries its own time, so the clock never changes the start of a request."""
    if created_at == UNKNOWN_TIME:
        return ""
    try:
        sent = datetime.fromisoformat(created_at).astimezone(ZoneInfo(timezone))
    except ValueError:
        return ""
    return f"[{sent:%a %Y-%m-%d %H:%M}]"


def _answered(execute: JsonObject) -> Feedback:
    call = ToolCall(
        name=execute["operation"]["name"],
        arguments=dumps(execute["arguments"]),
        id=execute.get("call_id") or execute["id"],
        vendor_fields=execute.get("vendor_fields") or {},
    )
    result = execute["value"]
    if execute["protocol"] == "http" and isinstance(result, dict) and "headers" in result:
        result = {**result, "headers": _telling(result["headers"])}
    result = _without_bytes(result)
    if execute.get("repeated"):
        result = {"note": _REPEATED, "result": result}
    elif not execute["success"] and not (isinstance(result, dict) and "status" in result):
        result = {"error": result}
    return Feedback(call, dumps(result))


_ROUTINE_HEADERS = frozenset(
    {"cache-control", "connection", "content-encoding", "content-length", "date", "expires"}
    | {"keep-alive", "pragma", "server", "transfer-encoding", "vary", "via"}
    | {"content-security-policy", "referrer-policy", "strict-transport-security"}
    | {"x-content-type-options", "x-frame-options", "x-xss-protection"}
)


def _telling(headers: JsonObject) -> JsonObject:
    """Headers such as Link and Location help the model; most others only cost tokens."""
    return {
        name: value
        for name, value in headers.items()
        if name not in _ROUTINE_HEADERS and not name.startswith("access-control-")
    }


def _without_bytes(result: Any) -> Any:
    """Base64 in a result is for the caller. To the model it is noise, at a great price."""
    match result:
        case {"status": _, "body": {"content_type": _, "base64": str()} as body}:
            return {**result, "body": {**body, "base64": _LEFT_OUT}}
        case [*parts]:
            return [_without_bytes(part) for part in parts]
        case {"type": "image" | "audio", "data": str()}:
            return {**result, "data": _LEFT_OUT}
        case {"type": "resource", "resource": {"blob": str()} as resource}:
            return {**result, "resource": {**resource, "blob": _LEFT_OUT}}
    return result


def _exchange(
    answered: Sequence[Feedback], call_ids: set[str], vendor_fields: JsonObject
) -> Iterator[JsonObject]:
    """One assistant message with its calls, and exactly one result for each."""
    ids = [_unique_id(each.call.id, call_ids) for each in answered]
    calls = [
        {
            **each.call.vendor_fields,
            "id": call_id,
            "type": "function",
            "function": {"name": tool_name(each.call.name), "arguments": _valid_json(each.call)},
        }
        for each, call_id in zip(answered, ids, strict=True)
    ]
    yield {**vendor_fields, "role": "assistant", "content": None, "tool_calls": calls}
    for each, call_id in zip(answered, ids, strict=True):
        yield {"role": "tool", "tool_call_id": call_id, "content": each.text}


def _unique_id(call_id: str, taken: set[str]) -> str:
    while not call_id or call_id in taken:
        call_id = hashlib.sha256(f"{call_id} {len(taken)}".encode()).hexdigest()[:9]
    taken.add(call_id)
    return call_id


def _valid_json(call: ToolCall) -> str:
    """Some servers parse past arguments, and refuse the request if they are broken."""
    try:
        parse_arguments(call.arguments)
    except UnreadableArguments:
        return "{}"
    return call.arguments.strip() or "{}"
