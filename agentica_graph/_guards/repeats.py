"""Stop the model from making a call that may write a second time by mistake.

Answered after it asked a question, it may redo the part of the task that had already run. So it
may when a message is sent again because the first got no answer. And with `until_done` it may go
in circles. In each case it is given the earlier outcome instead.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import cached_property

from .._base.jsonvalue import JsonObject, to_json
from .._calls.outcomes import failed
from .._data.operations import Operation
from .._data.stack import identity
from .._data.state import Call
from .._runtime.context import NodeContext
from .._schema.parsing import parse_arguments
from .tasks import Exchange, current_task

_Key = tuple[tuple[str, str], str]


class Repeats:
    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._twins: defaultdict[_Key, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def unless_done(
        self, call: Call, operation: Operation, run: Callable[[], Awaitable[JsonObject]]
    ) -> JsonObject:
        """The outcome of `run()`, or an earlier one."""
        if operation.read_only:
            return await run()
        arguments = to_json(parse_arguments(call["arguments"]))
        key = _key({"operation": operation.to_json(), "arguments": arguments})
        if not self._ctx.config.until_done:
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
            message = "Not run: an identical call may already have taken effect."
            return failed("NotRepeated", message)
        if len(done) < max(1, *(turn.picks[key[0]] for turn in self._task)):
            return None
        return {"value": done[-1]["value"], "success": True, "repeated": True}

    @cached_property
    def _task(self) -> list[Exchange]:
        describes = self._ctx.visit.bindings.describes
        return current_task(self._ctx.state["histories"], self._is_write, describes=describes)

    @cached_property
    def _done(self) -> defaultdict[_Key, list[JsonObject]]:
        """The calls not to make again. The user may ask again for one that they were warned of."""
        *earlier, current = self._task
        done: defaultdict[_Key, list[JsonObject]] = defaultdict(list)
        for turn in earlier:
            for execute in filter(self._is_write, turn.executes):
                done[_key(execute)].append(execute)
            if turn.ending and not turn.ending.get("notice"):
                for execute in turn.executes:
                    if execute.get("repeated"):
                        done.pop(_key(execute), None)
            if turn.ending:
                for outcomes in done.values():
                    outcomes[:] = [each for each in outcomes if not each.get("unknown")]
        writes = list(filter(self._is_write, current.executes))
        latest = _latest(writes) if self._ctx.config.until_done else []
        for execute in writes:
            if execute.get("unknown") or execute in latest:
                done[_key(execute)].append(execute)
        return done

    def _is_write(self, execute: JsonObject) -> bool:
        operation = self._ctx.visit.catalogue.find(execute["operation"])
        return _took_effect(execute) and not (operation and operation.read_only)


def _key(execute: JsonObject) -> _Key:
    return identity(execute["operation"]), json.dumps(execute["arguments"], sort_keys=True)


def _took_effect(outcome: JsonObject) -> bool:
    return bool(outcome.get("success") or outcome.get("unknown")) and not outcome.get("repeated")


def _latest(writes: list[JsonObject]) -> list[JsonObject]:
    """The writes that no other write has followed. Add, remove, add again is no circle."""
    keys = {_key(each) for each in writes if each.get("reply_id") == writes[-1].get("reply_id")}
    others = [place for place, each in enumerate(writes) if _key(each) not in keys]
    return writes[others[-1] + 1 :] if others else writes
