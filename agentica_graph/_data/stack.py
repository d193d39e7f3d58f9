"""The operation stack: functions that were picked and have not run yet."""

from collections.abc import Iterable, Sequence

from .._base.jsonvalue import JsonObject
from .histories import new_entry


def identity(operation: JsonObject) -> tuple[str, str]:
    """What tells operations apart. The name does not: it changes when a new one clashes with it."""
    return operation["controller"], operation["function"]


def holds(stack: Sequence[JsonObject], operation: JsonObject) -> bool:
    return any(identity(entry["operation"]) == identity(operation) for entry in stack)


def without_one(stack: Sequence[JsonObject], operation: JsonObject) -> list[JsonObject]:
    """The stack less its first entry for the operation, if it has one."""
    for place, entry in enumerate(stack):
        if identity(entry["operation"]) == identity(operation):
            return [*stack[:place], *stack[place + 1 :]]
    return list(stack)


def difference(left: Sequence[JsonObject], right: Sequence[JsonObject]) -> list[JsonObject]:
    """The entries of `left` that `right` has no match for, counting repeats."""
    for entry in right:
        left = without_one(left, entry["operation"])
    return list(left)


def stack_after(
    histories: Iterable[JsonObject], stack: Sequence[JsonObject] = ()
) -> list[JsonObject]:
    """Replay selections and cancellations.

    Agentica's own selections are skipped: it never records which of them were withdrawn.
    """
    for history in histories:
        if history["type"] == "select" and history.get("tracked"):
            stack = [*stack, history["selection"]]
        elif history["type"] == "cancel" and stack:
            stack = without_one(stack, history["selection"]["operation"])
    return list(stack)


def selected(entry: JsonObject) -> JsonObject:
    return new_entry("select", selection=entry, tracked=True)


def cancelled(entry: JsonObject, reason: str) -> JsonObject:
    return new_entry("cancel", selection={"operation": entry["operation"], "reason": reason})


def changes(old: Sequence[JsonObject], new: Sequence[JsonObject], reason: str) -> list[JsonObject]:
    """The histories that turn one stack into another."""
    return [
        *(cancelled(entry, reason) for entry in difference(old, new)),
        *(selected(entry) for entry in difference(new, old)),
    ]
