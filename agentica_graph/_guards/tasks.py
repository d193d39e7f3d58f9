"""Find where the user's current task began. It may span turns: questions, and interruptions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .._base.jsonvalue import JsonObject
from .._data.histories import is_answer, is_question
from .._data.stack import identity, stack_after


@dataclass
class Exchange:
    """A message of the user and all that followed it.

    Attributes:
        waiting: The functions that were on the stack when the message came.
        picks: The most times that each function was on the stack at once.
    """

    waiting: set[tuple[str, str]]
    histories: list[JsonObject] = field(default_factory=list)
    picks: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def executes(self) -> list[JsonObject]:
        return [history for history in self.histories if history["type"] == "execute"]

    @property
    def ending(self) -> JsonObject | None:
        """The answer that the user saw after the last result, if there was one."""
        for history in reversed(self.histories):
            if history["type"] == "execute":
                break
            if is_answer(history) and history.get("notice") != "interrupted":
                return history
        return None


def current_task(
    histories: Sequence[JsonObject], is_write: Callable[[JsonObject], bool], *, describes: bool
) -> list[Exchange]:
    """The turns of the task, of which the last is the current one.

    Args:
        describes: Whether a turn that ends with results, and no words, was cut short.
    """
    *earlier, current = _exchanges(histories)
    task = [current]
    for turn in reversed(earlier):
        ending, following = turn.ending, task[0]
        if ending is None:
            was_interrupted = any(each.get("notice") for each in turn.histories)
            goes_on = describes or was_interrupted or not turn.executes
        else:
            # A turn that made a write which nobody was waiting for has begun something new.
            moved_on = following is not current and any(
                is_write(each) and identity(each["operation"]) not in following.waiting
                for each in following.executes
            )
            is_open = following.waiting or is_question(ending) or ending.get("notice")
            goes_on = bool(is_open) and not moved_on
        if not goes_on:
            break
        task.insert(0, turn)
    return task


def _exchanges(histories: Sequence[JsonObject]) -> list[Exchange]:
    turns = [Exchange(set())]
    stack: list[JsonObject] = []
    for history in histories:
        kind = history["type"]
        if kind == "userMessage":
            turns.append(Exchange({identity(entry["operation"]) for entry in stack}))
        elif kind in ("select", "cancel"):
            stack = stack_after([history], stack)
            if kind == "select" and len(stack) > 1:
                turns[-1].picks |= Counter(identity(entry["operation"]) for entry in stack)
        turns[-1].histories.append(history)
    return turns
