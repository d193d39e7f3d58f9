"""How a call ended, as an `execute` history."""

from .._base.jsonvalue import JsonObject, dumps, to_json
from .._data.histories import COMPLETED, new_entry
from .._data.operations import Operation, Result
from .._data.state import Call
from .._model.budget import shortened
from .._schema.parsing import UnreadableArguments, parse_arguments

INTERRUPTED = "it was interrupted"

_FROM_THE_CALL = ("call_id", "reply_id", "vendor_fields", "assistant", "repairs")


def executed(call: Call, operation: Operation, outcome: JsonObject) -> JsonObject:
    try:
        arguments = {} if call.get("cut_off") else to_json(parse_arguments(call["arguments"]))
    except UnreadableArguments:
        arguments = {}
    return new_entry(
        "execute",
        id=call["id"],
        protocol=operation.protocol,
        operation=operation.to_json(),
        arguments=arguments,
        **{key: value for key, value in outcome.items() if key not in ("refusal", "problem")},
        **{key: value for key, value in call.items() if key in _FROM_THE_CALL},
    )


def spent_pick(execute: JsonObject) -> JsonObject:
    return {"operation": execute["operation"], "reason": COMPLETED}


def returned(result: Result, most_bytes: int) -> JsonObject:
    """The size is kept, so that no later request has to measure the value again."""
    value = to_json(result.value)
    outcome = {"value": value, "success": result.success, "size": len(dumps(value).encode())}
    if outcome["size"] > most_bytes:
        outcome |= {"value": shortened(value, most_bytes), "size": most_bytes, "shortened": True}
    return outcome


def failed(name: str, message: str) -> JsonObject:
    return {"value": to_json({"name": name, "message": message}), "success": False}


def unknown(cause: str) -> JsonObject:
    message = f"outcome unknown: {cause.rstrip('.')}. It may have taken effect; do not repeat it."
    return {**failed("OutcomeUnknown", message), "unknown": True}


def refused_by_user(reason: str) -> JsonObject:
    because = f" Their reason: {reason}" if reason else ""
    return failed("Refused", f"The user refused this call, so it did not run.{because}")
