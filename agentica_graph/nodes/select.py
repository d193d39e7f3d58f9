"""Pick the functions that a request needs, from names and descriptions alone."""

import math
import warnings
from collections.abc import Sequence
from weakref import WeakSet

from .._base.concurrency import gather
from .._base.jsonvalue import JsonObject
from .._calls.catalogue import Controllers
from .._data.operations import Operation
from .._data.stack import difference
from .._data.state import State, Update
from .._data.usage import BYTES_PER_TOKEN
from .._model.internal_tools import SELECT_FUNCTIONS
from .._model.tool_calling import listing
from .._runtime.context import NodeContext
from ..nodekit import ask_to_pick

_VERY_MANY = 300

_warned: WeakSet[Controllers] = WeakSet()


async def select(state: State, ctx: NodeContext) -> Update:
    """Put candidates on the stack, or answer when no function is needed."""
    if len(ctx.operations) > _VERY_MANY:
        _warn_of_cost(ctx)
    return await select_among(ctx.operations, ctx)


async def select_among(operations: Sequence[Operation], ctx: NodeContext) -> Update:
    """`select`, over some of the functions."""
    if len(operations) > ctx.config.capacity:
        update = await _select_in_groups(operations, ctx)
    else:
        update = await _select_once(operations, ctx) if operations else Update()
    return await concluded(update, ctx)


async def concluded(update: Update, ctx: NodeContext) -> Update:
    """The update, with an answer in words if it leaves nothing to call and says nothing."""
    answered = any(not history.get("interim") for history in update.get("histories", ()))
    if update.get("select") or answered or ctx.stack or ctx.visit.reselecting:
        return update
    return update | await _answer_in_words(ctx)


async def _select_once(operations: Sequence[Operation], ctx: NodeContext) -> Update:
    picked = await ask_to_pick(ctx, SELECT_FUNCTIONS, operations, note=situation(ctx), stream=True)
    return picked.said | {"select": picked.entries}


async def _select_in_groups(operations: Sequence[Operation], ctx: NodeContext) -> Update:
    size = math.ceil(len(operations) / math.ceil(len(operations) / ctx.config.capacity))
    answers = await gather(
        ask_to_pick(ctx, SELECT_FUNCTIONS, operations[start : start + size], note=situation(ctx))
        for start in range(0, len(operations), size)
    )
    entries: list[JsonObject] = []
    for answer in answers:
        entries += difference(answer.entries, entries)
    if not entries:
        words = (each.reply for each in answers if each.reply.text.strip() and not each.reply.calls)
        return Update() if ctx.stack else ctx.reply(next(words, ""))
    if not ctx.config.eliticism:
        return Update(select=entries)
    finalists = dict.fromkeys(ctx.operation(entry["operation"]["name"]) for entry in entries)
    return await _select_once(list(finalists), ctx)


async def _answer_in_words(ctx: NodeContext) -> Update:
    instructions = "No function fits the latest message. Reply in words, and claim no action."
    for _ in range(max(1, ctx.config.retry)):
        reply = await ctx.aask(instructions if ctx.operations else "", stream=True)
        reply.calls = []
        if update := ctx.reply(reply):
            return update
    return Update(problem="the model gave no answer")


def situation(ctx: NodeContext) -> str:
    """What the model must know of the turn so far, to pick well."""
    if ctx.visit.reselecting:
        return f"The task is under way. Pick the functions for its next step: {ctx.prompt}"
    if ctx.stack:
        return f"Already picked: {', '.join(entry.operation.name for entry in ctx.stack)}"
    return ""


def _warn_of_cost(ctx: NodeContext) -> None:
    if ctx.visit.bindings.controllers in _warned:
        return
    _warned.add(ctx.visit.bindings.controllers)
    count = len(ctx.operations)
    requests = math.ceil(count / ctx.config.capacity)
    tokens = sum(len(listing(each)) for each in ctx.operations) // BYTES_PER_TOKEN
    warnings.warn(
        f"Selecting among {count:,} functions costs about {round(tokens, -2):,} tokens a turn, in "
        f"{requests} request{'s' * (requests > 1)}. To show the model a shortlist, pass "
        "nodes={'select': SearchSelect()}, from agentica_graph.retrieval.",
        stacklevel=1,
    )
