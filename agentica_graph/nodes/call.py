"""Have the model fill in arguments. Nothing runs here."""

from collections.abc import Sequence
from dataclasses import replace

from .._data.histories import is_question, this_turn
from .._data.operations import Operation
from .._data.stack import difference, holds
from .._data.state import State, Update
from .._model.exchange import Reply, Tool
from .._model.internal_tools import CANCEL_FUNCTIONS, REQUEST_FUNCTIONS
from .._runtime.context import NodeContext
from ..nodekit import read_need, read_picks
from ..prompts import default_prompt


async def call(state: State, ctx: NodeContext) -> Update:
    """Propose calls to the offered functions, or ask the user for what is missing."""
    if state["calls"]:  # an earlier node has proposed them
        return Update()
    has_results = any(each["type"] == "execute" for each in this_turn(state["histories"]))
    if ctx.config.until_done:
        return await _continue_task(state, ctx, has_results)
    if has_results:
        return await _later_round(state, ctx)
    reply = await _ask(ctx, ctx.offered, _picks(ctx))
    if not reply.calls and not reply.text.strip():
        return Update(problem="the model gave no answer")
    return ctx.reply(reply) | ctx.propose(reply)


async def _later_round(state: State, ctx: NodeContext) -> Update:
    """The user has had an answer, so the picks that are left may be dropped without another."""
    stack, dropped = state["stack"], Update()
    while offered := [each for each in ctx.offered if holds(stack, each.to_json())]:
        note = f"{_picks(ctx)} {default_prompt('later_round')}"
        reply = await ctx.aask(tools=[*offered, CANCEL_FUNCTIONS], note=note)
        drops = [each for each in reply.calls if each.name == CANCEL_FUNCTIONS.name]
        reply = replace(reply, calls=[each for each in reply.calls if each not in drops])
        entries = [
            entry for each in drops for entry in read_picks(ctx, each, CANCEL_FUNCTIONS, offered)[0]
        ]
        dropped |= {"cancel": entries}
        if reply.calls or (reply.text.strip() and not drops):
            return dropped | ctx.reply(reply) | ctx.propose(reply)
        rest = difference(stack, entries)
        if len(rest) == len(stack):
            return dropped | {"cancel": [{**entry, "reason": "not needed"} for entry in rest]}
        stack = rest
    return dropped


async def _continue_task(state: State, ctx: NodeContext, has_results: bool) -> Update:
    """One round of `until_done`: call again, ask for more functions, or end the turn."""
    can_select = not ctx.visit.bindings.offers_everything
    note = default_prompt("until_done")
    if state["need"]:
        note += f' Your tools now hold all that was found for: "{state["need"]}".'
    tools: list[Operation | Tool] = [*ctx.offered, *([REQUEST_FUNCTIONS] if can_select else [])]
    # With results to tell, silence is not the end: `describe` takes over.
    reply = await _ask(ctx, tools, f"{_picks(ctx)} {note}".strip(), once=has_results)
    update = ctx.reply(reply)
    unpicked = {each.name for each in ctx.operations} - {each.name for each in ctx.offered}
    wishable = {REQUEST_FUNCTIONS.name, *unpicked} if can_select else set()
    wishes = [each for each in reply.calls if each.name in wishable]
    if calls := [each for each in reply.calls if each not in wishes]:
        return update | ctx.propose(replace(reply, calls=calls))
    if wishes:
        needs = (each.name if each.name in unpicked else read_need(each) for each in wishes)
        return update | {"need": "; ".join(need or ctx.prompt for need in needs)}
    waits_for_user = not has_results or any(map(is_question, update.get("histories", ())))
    return update if waits_for_user else update | ctx.cancel(ctx.stack, "not needed")


async def _ask(
    ctx: NodeContext,
    tools: Sequence[Operation | Tool],
    note: str,
    *,
    once: bool = False,
) -> Reply:
    for _ in range(1 if once else max(1, ctx.config.retry)):
        reply = await ctx.aask(tools=tools, note=note, stream=True)
        if reply.calls or reply.text.strip():
            break
    return reply


def _picks(ctx: NodeContext) -> str:
    """With several picks, their reasons tell steps from alternatives, and show repeats."""
    if len(ctx.stack) < 2:
        return ""
    picks = (f"{each.operation.name} ({each.reason})".removesuffix(" ()") for each in ctx.stack)
    return f"Picked: {'; '.join(picks)}."
