"""Stop a call that may write from running twice by mistake.

A model repeats itself in two ways. Answered after it asked a question, it may redo the part of the
task that had already run. And with `until_done` it may go in circles.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from json import dumps

from ..catalogue import Catalogue
from ..histories import turn_start
from ..jsonvalue import JsonObject
from ..operations import Operation, Result
from ..stack import identity, stack_after

_Key = tuple[tuple[str, str], str]


@dataclass
class Run:
    """`earlier` is the result to reuse. Where there is none, run the call and set `result`."""

    earlier: Result | None = None
    result: Result | None = None


class Repeats:
    def __init__(
        self, histories: Sequence[JsonObject], catalogue: Catalogue, until_done: bool
    ) -> None:
        self._until_done = until_done
        self._locks: defaultdict[_Key, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._done: defaultdict[_Key, list[Result]] = defaultdict(list)
        task, self._picks = _current_task(histories)
        start = turn_start(task)
        for history in _since_last_warning(task[:start]):
            self._remember(history)
        if until_done:
            for history in _latest_writes(task[start:], catalogue):
                self._remember(history)

    @asynccontextmanager
    async def guard(self, operation: Operation, arguments: JsonObject) -> AsyncIterator[Run]:
        if operation.read_only:
            yield Run()
            return
        key = _key(operation.to_json(), arguments)
        # Twins in one reply take turns, so that the second knows how the first went.
        async with self._locks[key] if self._until_done else asyncio.Lock():
            done = self._done[key]
            run = Run(done[-1] if len(done) >= max(1, self._picks[key[0]]) else None)
            yield run
            if self._until_done and run.result and run.result.success:
                done.append(run.result)

    def _remember(self, history: JsonObject) -> None:
        if _really_succeeded(history):
            key = _key(history["operation"], history["arguments"])
            self._done[key].append(Result(history["value"]))


def _key(operation: JsonObject, arguments: JsonObject) -> _Key:
    return identity(operation), dumps(arguments, sort_keys=True)


def _really_succeeded(history: JsonObject) -> bool:
    return history["type"] == "execute" and history["success"] and not history.get("repeated")


def _current_task(
    histories: Sequence[JsonObject],
) -> tuple[Sequence[JsonObject], Counter[tuple[str, str]]]:
    """The histories since the user last spoke with nothing pending, and how often each function
    was on the stack at once in that time."""
    start, picks = 0, Counter[tuple[str, str]]()
    stack: list[JsonObject] = []
    for place, history in enumerate(histories):
        if history["type"] == "userMessage" and not stack:
            start, picks = place, Counter()
        elif history["type"] in ("select", "cancel"):
            stack = stack_after([history], stack)
            if history["type"] == "select":
                picks |= Counter(identity(entry["operation"]) for entry in stack)
            elif not stack and histories[place - 1]["type"] == "userMessage":
                start, picks = place - 1, Counter()  # the user called the old task off
    return histories[start:], picks


def _since_last_warning(earlier_turns: Sequence[JsonObject]) -> Sequence[JsonObject]:
    """A user who was told that a call was not repeated, and asks again, means it."""
    warnings = [place for place, history in enumerate(earlier_turns) if history.get("repeated")]
    return earlier_turns[warnings[-1] :] if warnings else earlier_turns


def _latest_writes(turn: Sequence[JsonObject], catalogue: Catalogue) -> list[JsonObject]:
    """The successful writes, going back until one that is followed by some different write."""
    writes = [
        history
        for history in turn
        if _really_succeeded(history)
        and not getattr(catalogue.find(history["operation"]), "read_only", False)
    ]
    latest = {
        _key(each["operation"], each["arguments"])
        for each in writes
        if each.get("reply_id") == writes[-1].get("reply_id")
    }
    kept: list[JsonObject] = []
    for history in reversed(writes):
        if _key(history["operation"], history["arguments"]) not in latest:
            break
        kept.insert(0, history)
    return kept
