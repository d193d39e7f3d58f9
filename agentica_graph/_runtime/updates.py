"""Turn what a node returned into a change of state, with its histories and events.

This is why a user's node needs no bookkeeping: the stack cannot change without a record.
"""

from collections.abc import Collection, Mapping
from typing import Any

from langchain_core.messages import AIMessage

from .._base.errors import ConfigurationError
from .._base.jsonvalue import JsonObject, to_json
from .._calls.calls import question_in
from .._calls.catalogue import no_such_function
from .._calls.summary import list_of_calls
from .._data.histories import Entry, is_answer, new_entry, short_id, typed, with_executes
from .._data.stack import cancelled, changes, difference, selected, stack_after, without_one
from .._data.state import Call
from .visit import Visit, new_counts

_REQUESTS = ("select", "cancel", "propose")
_REPLACED = ("calls", "ready", "turn", "need", "problem")
_SPOKEN = ("assistantMessage", "describe")


async def settle(visit: Visit, returned: object, state_keys: Collection[str]) -> JsonObject:
    update = _checked(visit, returned, state_keys)
    histories = _histories(visit, update)
    if visit.node == "describe" and not update.get("problem"):
        histories += _rest_of_description(visit, update, histories)
    histories += _change_stack(visit, update, histories)
    _count(visit, update, histories)
    _add_calls(visit, update)
    await _announce(visit, update, histories)
    if histories:
        update["histories"] = histories
    if visit.usage:
        update["token_usage"] = visit.usage
    said = [
        each for each in histories if each["type"] in _SPOKEN and each["id"] not in visit.silent
    ]
    if said and visit.state.get("messages"):
        messages = (AIMessage(each["text"], id=each["id"]) for each in said)
        update["messages"] = [*update.get("messages", ()), *messages]
    return _only_changes(visit, update)


def _only_changes(visit: Visit, update: JsonObject) -> JsonObject:
    """Every write is a row in the database, and every key ever written is in each checkpoint."""
    stored: JsonObject = {"need": "", "problem": "", **visit.given}
    first: JsonObject = {
        key: empty
        for key, empty in (("stack", []), ("calls", []), ("ready", False))
        if key not in stored
    }
    return first | {
        key: value
        for key, value in update.items()
        if key not in _REPLACED or key not in stored or value != stored[key]
    }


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
    # A node that returns `{**state, ...}` means to add nothing to the keys that add up.
    if update.get("token_usage") == visit.state.get("token_usage"):
        update.pop("token_usage", None)
    old, returned_histories = visit.state["histories"], list(update.get("histories", ()))
    if old and returned_histories[: len(old)] == old:
        update["histories"] = returned_histories[len(old) :]
    update.pop("prompt", None)
    return update


def _histories(visit: Visit, update: JsonObject) -> list[JsonObject]:
    histories = [_history(visit, each) for each in update.pop("histories", ())]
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


def _history(visit: Visit, given: Any) -> JsonObject:
    """Checked now, because one that is stored can never be taken out again."""
    try:
        history = given.to_json() if isinstance(given, Entry) else given
        history = history if "created_at" in history else new_entry(**to_json(history))
        typed([with_executes(history, visit.state["histories"])])
    except (TypeError, ValueError, KeyError, RuntimeError, StopIteration):
        raise ConfigurationError(
            f"The {visit.node!r} node returned {given!r} as a history. Use `ctx.reply(...)`."
        ) from None
    return dict(history)


def _rest_of_description(
    visit: Visit, update: JsonObject, said: list[JsonObject]
) -> list[JsonObject]:
    """Results are always told, and then comes any question that a correction raised."""
    rest = []
    if visit.untold and not any(map(is_answer, said)):
        text, ids = "\n".join(list_of_calls(visit.untold)), [each["id"] for each in visit.untold]
        rest.append(new_entry("describe", text=text, executes=ids))
    if question := question_in(visit.state["calls"]):
        rest.append(new_entry("assistantMessage", text=question, asks=True))
        update["calls"] = []
    return rest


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
        entry = entry if _is_spelt_in_full(entry) else _entry(visit, entry)
        rest = without_one(stack, entry["operation"])
        if len(rest) < len(stack):
            records.append(cancelled(entry, to_json(entry["reason"])))
        stack = rest
    picks = difference([_entry(visit, entry) for entry in update.pop("select", ())], stack)
    records += map(selected, picks)
    if "stack" in update or [*stack, *picks] != visit.state["stack"]:
        update["stack"] = [*stack, *picks]
    return records


def _is_spelt_in_full(entry: Any) -> bool:
    """Such an entry can be cancelled even if its function no longer exists."""
    match entry:
        case {"operation": {"controller": _, "function": _}, "reason": _}:
            return True
    return False


def _entry(visit: Visit, entry: Any) -> JsonObject:
    """A stack entry with its operation spelt in full."""
    entry = entry.to_json() if hasattr(entry, "to_json") else entry
    if not isinstance(entry, Mapping) or "operation" not in entry:
        raise ConfigurationError(
            f"The {visit.node!r} node returned {entry!r} as a stack entry. Use `ctx.select(...)`, "
            "`ctx.cancel(...)`, or entries like {'operation': {'name': ...}, 'reason': ...}."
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


def _count(visit: Visit, update: JsonObject, histories: list[JsonObject]) -> None:
    counts = visit.counts
    if update.get("propose") or visit.node == "call":
        counts["rounds"] += 1
        update.setdefault("need", "")
        most = visit.bindings.config.limits.rounds
        # After the last round the model may still answer, but not go on.
        if counts["rounds"] > most and any(map(update.get, ("propose", "calls", "need"))):
            update["problem"] = f"this turn reached its limit of {most} rounds of calls"
    if any(history["type"] == "userMessage" for history in histories):
        counts = new_counts()
    update["turn"] = counts


def _add_calls(visit: Visit, update: JsonObject) -> None:
    if proposed := update.pop("propose", None):
        reply_id = short_id()
        earlier = update.get("calls", visit.state["calls"])
        update["calls"] = [*earlier, *({**call, "reply_id": reply_id} for call in proposed)]
    for call in update.get("calls", ()):
        if not isinstance(call, dict) or not Call.__required_keys__ <= call.keys():
            raise ConfigurationError(
                f"The {visit.node!r} node returned {call!r} as a call. Use `ctx.propose(...)`."
            )


async def _announce(visit: Visit, update: JsonObject, histories: list[JsonObject]) -> None:
    reporter = visit.reporter
    emitted = {event["id"] for event in reporter.events} | visit.silent
    for history in histories:
        if history["id"] not in emitted and history["type"] != "systemMessage":
            await reporter.emit(with_executes(history, visit.state["histories"]))
    if update.get("ready") and not visit.state.get("ready"):
        await reporter.emit(new_entry("initialize"))
