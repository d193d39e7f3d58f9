"""Turn what a node returned into a change of state, with its histories and events.

This is why a user's node needs no bookkeeping: the stack cannot change without a record.
"""

from collections.abc import Collection, Mapping
from typing import Any

from langchain_core.messages import AIMessage

from .catalogue import no_such_function
from .errors import ConfigurationError
from .histories import Entry, is_answer, new_entry, new_id, with_executes
from .jsonvalue import JsonObject, to_json
from .stack import cancelled, changes, difference, selected, stack_after, without_one
from .visit import Visit

_REQUESTS = ("select", "cancel", "propose")
_SPOKEN = ("assistantMessage", "describe")


async def settle(visit: Visit, returned: object, state_keys: Collection[str]) -> JsonObject:
    update = _checked(visit, returned, state_keys)
    histories = _histories(visit, update)
    histories += _change_stack(visit, update, histories)
    _count_round(visit, update)
    await _announce(visit, update, histories)
    if histories:
        update["histories"] = histories
    if visit.requests:
        update["spent"] = visit.spent
    if visit.usage:
        update["token_usage"] = visit.usage
    has_told = visit.node == "describe" or any(map(is_answer, histories))
    if has_told and visit.state["executions"] and not update.get("problem"):
        update.setdefault("executions", [])
    if visit.state.get("messages"):
        said = [
            AIMessage(each["text"], id=each["id"])
            for each in histories
            if each["type"] in _SPOKEN and each["id"] not in visit.silent
        ]
        update["messages"] = [*update.get("messages", ()), *said]
    return update


def _checked(visit: Visit, returned: object, state_keys: Collection[str]) -> JsonObject:
    if not isinstance(returned, Mapping | None):
        raise ConfigurationError(
            f"The {visit.node!r} node returned a {type(returned).__name__}. Return an update, "
            "such as `ctx.reply(...)` or a dict, or None."
        )
    update = dict(returned or {})
    for key in update:
        if key not in state_keys and key not in _REQUESTS:
            known = ", ".join(sorted([*state_keys, *_REQUESTS]))
            raise ConfigurationError(
                f"The {visit.node!r} node returned the unknown key {key!r}. Choose from {known}."
            )
    return update


def _histories(visit: Visit, update: JsonObject) -> list[JsonObject]:
    given = [
        each.to_json() if isinstance(each, Entry) else each for each in update.pop("histories", ())
    ]
    for history in given:
        if not isinstance(history, dict) or "type" not in history:
            raise ConfigurationError(
                f"The {visit.node!r} node returned {history!r} as a history. Use `ctx.reply(...)`."
            )
    histories = [each if "created_at" in each else new_entry(**to_json(each)) for each in given]
    # What the user has seen is on record, even if the node did not return it.
    ids = {history["id"] for history in histories}
    replaced = any(
        each["type"] in _SPOKEN and each["id"] not in visit.reporter.spoken for each in histories
    )
    unreturned = [
        _as_history(event)
        for event in visit.reporter.spoken.values()
        if event["id"] not in ids and not replaced
    ]
    return [*unreturned, *histories]


def _as_history(event: JsonObject) -> JsonObject:
    history = {key: value for key, value in event.items() if key != "done"}
    if "executes" in history:
        history["executes"] = [execute["id"] for execute in history["executes"]]
    return to_json(history)  # type: ignore[no-any-return]


def _change_stack(visit: Visit, update: JsonObject, given: list[JsonObject]) -> list[JsonObject]:
    """Apply `stack`, `cancel` and `select`, in that order. Returns the histories that record it."""
    stack = stack_after(
        (each for each in given if each["id"] not in visit.silent), visit.state["stack"]
    )
    records: list[JsonObject] = []
    if "stack" in update:
        replacement = [_entry(visit, entry) for entry in update["stack"]]
        records += changes(stack, replacement, f"removed by {visit.node}")
        stack = replacement
    for entry in update.pop("cancel", ()):
        rest = without_one(stack, entry["operation"])
        if len(rest) < len(stack):
            records.append(cancelled(entry, to_json(entry["reason"])))
        stack = rest
    picks = difference([_entry(visit, entry) for entry in update.pop("select", ())], stack)
    records += map(selected, picks)
    if "stack" in update or [*stack, *picks] != visit.state["stack"]:
        update["stack"] = [*stack, *picks]
    return records


def _entry(visit: Visit, entry: Any) -> JsonObject:
    """A stack entry with its operation spelt in full."""
    entry = entry.to_json() if hasattr(entry, "to_json") else entry
    if not isinstance(entry, Mapping) or "operation" not in entry:
        raise ConfigurationError(
            f"The {visit.node!r} node put {entry!r} on the stack. Use `ctx.select(...)`, or "
            "entries like {'operation': {'name': ...}, 'reason': ...}."
        )
    given, catalogue = entry["operation"], visit.catalogue
    reference = {"name": given} if isinstance(given, str) else given
    reference = reference.to_json() if hasattr(reference, "to_json") else reference
    operation = catalogue.find(reference)
    if operation is None:
        known = [each.name for each in catalogue.operations]
        problem = no_such_function(str(reference.get("name")), known)
        raise ConfigurationError(f"In the {visit.node!r} node: {problem}")
    return {"operation": operation.to_json(), "reason": to_json(str(entry.get("reason", "")))}


def _count_round(visit: Visit, update: JsonObject) -> None:
    proposed = update.pop("propose", None)
    if proposed:
        reply_id = new_id()
        update["calls"] = [
            *update.get("calls", visit.state["calls"]),
            *({**call, "reply_id": reply_id} for call in proposed),
        ]
    if proposed or visit.node == "call":
        update["rounds_left"] = (
            visit.state.get("rounds_left", visit.bindings.config.limits.rounds) - 1
        )
        if visit.state["need"]:
            update.setdefault("need", "")


async def _announce(visit: Visit, update: JsonObject, histories: list[JsonObject]) -> None:
    reporter = visit.reporter
    emitted = {event["id"] for event in reporter.events} | visit.silent
    for history in histories:
        if history["id"] not in emitted and history["type"] != "systemMessage":
            await reporter.emit(with_executes(history, visit.state["histories"]))
    if update.get("ready") and not visit.state.get("ready"):
        await reporter.emit(new_entry("initialize"))
