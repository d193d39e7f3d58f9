"""Stop the model from making a call that may write a second time by mistake.

Answered after it asked a question, it may redo the part of the task that had already run. So it
may when a message is sent again because the first got no answer. And with `until_done` it may go
in circles. In each case it is given the earlier outcome instead.
"""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property

from ..catalogue import Catalogue
from ..histories import turn_start
from ..jsonvalue import JsonObject, to_json
from ..operations import Operation
from ..schema.parsing import parse_arguments
from ..stack import identity, stack_after
from ..state import Call, State
from .outcomes import failed

_Key = tuple[tuple[str, str], str]


class Repeats:
    def __init__(self, state: State, catalogue: Catalogue, until_done: bool) -> None:
        self._state = state
        self._catalogue = catalogue
        self._until_done = until_done
        self._twins: defaultdict[_Key, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def unless_done(
        self, call: Call, operation: Operation, run: Callable[[], Awaitable[JsonObject]]
    ) -> JsonObject:
        """The outcome of `run()`, or an earlier one."""
        if operation.read_only:
            return await run()
        key = _key(
            {
                "operation": operation.to_json(),
                "arguments": to_json(parse_arguments(call["arguments"])),
            }
        )
        if not self._until_done:
            return self._earlier(key) or await run()
        # Twins in one reply take turns, so that the second knows how the first went.
        async with self._twins[key]:
            if earlier := self._earlier(key):
                return earlier
            outcome = await run()
            if _took_effect(outcome):
                self._done[key].append(outcome)
            return outcome

    def _earlier(self, key: _Key) -> JsonObject | None:
        done = self._done[key]
        if any(outcome.get("unknown") for outcome in done):
            return failed(
                "NotRepeated", "Not run: an identical call may already have taken effect."
            )
        _, picks = self._task
        if len(done) < max(1, picks[key[0]]):
            return None
        return {"value": done[-1]["value"], "success": True, "repeated": True}

    @cached_property
    def _task(self) -> tuple[Sequence[JsonObject], Counter[tuple[str, str]]]:
        return _current_task(self._state["histories"])

    @cached_property
    def _done(self) -> defaultdict[_Key, list[JsonObject]]:
        task, _ = self._task
        turn = task[turn_start(task) :]
        earlier = [*_since_last_warning(task[: -len(turn) or None])]
        if unseen := self._state.get("unseen"):
            earlier += [each for each in self._state["histories"] if each["id"] in unseen]
        earlier += [each for each in turn if each.get("unknown")]
        if self._until_done:
            earlier += _latest_writes(turn, self._catalogue)
        done: defaultdict[_Key, list[JsonObject]] = defaultdict(list)
        for history in {each["id"]: each for each in earlier}.values():
            if history["type"] == "execute" and _took_effect(history):
                done[_key(history)].append(history)
        return done


def _key(execute: JsonObject) -> _Key:
    return identity(execute["operation"]), json.dumps(execute["arguments"], sort_keys=True)


def _took_effect(outcome: JsonObject) -> bool:
    return bool(outcome.get("success") or outcome.get("unknown")) and not outcome.get("repeated")


def _current_task(
    histories: Sequence[JsonObject],
) -> tuple[Sequence[JsonObject], Counter[tuple[str, str]]]:
    """The histories since the user last spoke with nothing pending, and how many times each
    function was on the stack at once since then."""
    start, picks = 0, Counter[tuple[str, str]]()
    stack: list[JsonObject] = []
    for place, history in enumerate(histories):
        if history["type"] == "userMessage" and not stack:
            start, picks = place, Counter()
        elif history["type"] in ("select", "cancel"):
            stack = stack_after([history], stack)
            if history["type"] == "select":
                picks |= Counter(identity(entry["operation"]) for entry in stack)
    return histories[start:], picks


def _since_last_warning(earlier_turns: Sequence[JsonObject]) -> Sequence[JsonObject]:
    """A user who was told that a call was not repeated, and asks again, means it."""
    warnings = [place for place, history in enumerate(earlier_turns) if history.get("repeated")]
    return earlier_turns[warnings[-1] :] if warnings else earlier_turns


def _latest_writes(turn: Sequence[JsonObject], catalogue: Catalogue) -> list[JsonObject]:
    """The writes that no other write has followed. Add, remove, add again is no circle."""
    writes = [
        history
        for history in turn
        if history["type"] == "execute"
        and _took_effect(history)
        and not getattr(catalogue.find(history["operation"]), "read_only", False)
    ]
    latest = {_key(each) for each in writes if each.get("reply_id") == writes[-1].get("reply_id")}
    kept: list[JsonObject] = []
    for history in reversed(writes):
        if _key(history) not in latest:
            break
        kept.insert(0, history)
    return kept
