"""The operation stack: functions that were picked and have not run yet."""

from collections.abc import Iterable, Sequence

from .histories import StackEntry, StoredHistory, new_history
from .operations import Operation, OperationJson

Identity = tuple[str, str]


def identity(operation: OperationJson) -> Identity:
    """What tells operations apart. The name does not: it changes when a new one clashes with it."""
    return operation["controller"], operation["function"]


def holds(stack: Sequence[StackEntry], operation: Operation) -> bool:
    """Whether the stack has an entry for the operation."""
    return any(identity(entry["operation"]) == identity(operation.to_json()) for entry in stack)


def difference(left: Sequence[StackEntry], right: Iterable[StackEntry]) -> list[StackEntry]:
    """The entries of `left` that `right` has no match for. Each match takes away one entry."""
    rest = list(left)
    for entry in right:
        for place, kept in enumerate(rest):
            if identity(kept["operation"]) == identity(entry["operation"]):
                del rest[place]
                break
    return rest


def stack_after(
    histories: Iterable[StoredHistory], stack: Sequence[StackEntry] = ()
) -> list[StackEntry]:
    """Replay selections and cancellations.

    Agentica's own selections are skipped: it never records which of them were withdrawn.
    """
    for history in histories:
        if history["type"] == "select" and history.get("tracked"):
            stack = [*stack, history["selection"]]
        elif history["type"] == "cancel" and stack:
            stack = difference(stack, [history["selection"]])
    return list(stack)


def select_history(entry: StackEntry) -> StoredHistory:
    return new_history("select", selection=entry, tracked=True)


def cancel_history(entry: StackEntry, reason: str) -> StoredHistory:
    return new_history("cancel", selection={"operation": entry["operation"], "reason": reason})


def stack_changes(
    old: Sequence[StackEntry], new: Sequence[StackEntry], reason: str
) -> list[StoredHistory]:
    """The histories that turn one stack into another."""
    return [
        *(cancel_history(entry, reason) for entry in difference(old, new)),
        *map(select_history, difference(new, old)),
    ]
