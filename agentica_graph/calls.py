"""A call's way from the model's text to a function: proposed, refused, corrected."""

from collections.abc import Sequence

from .errors import ArgumentError
from .histories import new_id
from .jsonvalue import JsonObject, dumps, to_json
from .model.exchange import Feedback, ToolCall
from .schema.parsing import storable
from .state import Attempt, Call

_QUOTE_LIMIT = 200


def new_call(written: ToolCall, assistant: JsonObject) -> Call:
    call_id = new_id()
    call: Call = {
        "id": call_id,
        "call_id": to_json(written.id) or call_id.replace("-", "")[:9],
        "reply_id": "",
        "name": to_json(written.name),
        "arguments": to_json(written.arguments) if written.cut_off else storable(written.arguments),
        "status": "proposed",
        "attempts": [],
    }
    if written.cut_off:
        call["cut_off"] = True
    if written.vendor_fields:
        call["vendor_fields"] = written.vendor_fields
    if assistant:
        call["assistant"] = assistant
    return call


def corrected(call: Call, written: ToolCall, assistant: JsonObject) -> Call:
    """The same call, as the model wrote it at its next attempt."""
    new = new_call(written, assistant)
    return {**new, "id": call["id"], "reply_id": call["reply_id"], "attempts": call["attempts"]}


def refused(
    call: Call, error: str, message: str, errors: Sequence[ArgumentError] = (), *, retry: int
) -> Call:
    """Count a failed attempt. The call awaits a correction if any attempts are left."""
    attempt: Attempt = {
        "name": call["name"],
        "arguments": call["arguments"],
        "call_id": call["call_id"],
        "error": error,
        "message": to_json(message),
        "errors": to_json(errors),
    }
    if "vendor_fields" in call:
        attempt["vendor_fields"] = call["vendor_fields"]
    attempts = [*call["attempts"], attempt]
    return {
        **call,
        "attempts": attempts,
        "status": "invalid" if len(attempts) < retry else "failed",
    }


def raw_text(arguments: JsonObject | str) -> str:
    return arguments if isinstance(arguments, str) else dumps(arguments)


def feedback_on(attempt: Attempt) -> Feedback:
    """What the model is told about a failed attempt."""
    lines = [attempt["message"]]
    for error in attempt["errors"]:
        given = f"; got {_quoted(dumps(error['value']))}" if "value" in error else ""
        lines.append(f"- {error['path']}: expected {error['expected']}{given}")
    if attempt["error"] == "JsonParseError":
        lines.append(f"You wrote: {_quoted(raw_text(attempt['arguments']))}")
    lines.append("Call again with this fixed. If a value is not known, ask the user for it.")
    call = ToolCall(
        attempt["name"],
        raw_text(attempt["arguments"]),
        attempt["call_id"],
        vendor_fields=attempt.get("vendor_fields", {}),
    )
    return Feedback(call, "\n".join(lines))


def failure_of(call: Call) -> JsonObject:
    """The value of a call that never ran, in Agentica's shape."""
    attempts, last = len(call["attempts"]), call["attempts"][-1]
    counted = f"{attempts} attempt{'s' if attempts > 1 else ''}"
    failure = {"name": last["error"], "message": f"Gave up after {counted}. {last['message']}"}
    if last["error"] == "JsonParseError":
        return {
            **failure,
            "arguments": raw_text(last["arguments"]),
            "errorMessage": last["message"],
        }
    return {**failure, "errors": last["errors"]}


def _quoted(text: str) -> str:
    return text if len(text) <= _QUOTE_LIMIT else f"{text[:_QUOTE_LIMIT]}..."
