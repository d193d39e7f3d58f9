"""Settle what an unfinished turn left behind, so that a thread is never stuck."""

from .._base.jsonvalue import JsonObject
from .._calls.approval import is_waiting
from .._calls.ledger import Ledger
from .._calls.outcomes import INTERRUPTED, executed, refused_by_user, spent_pick, unknown
from .._calls.summary import list_of_calls
from .._data.histories import new_entry, this_turn
from .._data.operations import Operation
from .._data.stack import cancelled, difference, holds, stack_after
from .._data.state import Call, State, Update
from .._runtime.context import NodeContext


async def settle_leftovers(state: State, ctx: NodeContext) -> list[JsonObject]:
    """The histories that close the last turn."""
    turn = this_turn(state["histories"])
    recorded = {history["id"] for history in turn}
    found = [await _ending(call, ctx) for call in state["calls"] if call["id"] not in recorded]
    executes = [history for history in found if history]
    histories = list(executes)
    stack = state["stack"]
    for execute in executes:
        if holds(stack, execute["operation"]):
            histories.append(cancelled(spent_pick(execute), spent_pick(execute)["reason"]))
            stack = difference(stack, [execute])

    steps = [each for each in turn if each["type"] in ("assistantMessage", "describe", "execute")]
    waits_for_user = (
        steps and steps[-1]["type"] == "assistantMessage" and not steps[-1].get("interim")
    )
    if state["calls"] or not waits_for_user:
        # Nobody was asked about these picks, so the next message must not set them off.
        own_picks = stack_after(each for each in turn if each["type"] == "select")
        stale = difference(stack, difference(stack, own_picks))
        histories += [cancelled(entry, "the turn did not finish") for entry in stale]

    if uncertain := [each for each in (*ctx.visit.untold, *executes) if each.get("unknown")]:
        text = "\n".join(["The last turn was interrupted.", "", *list_of_calls(uncertain)])
        histories.append(new_entry("assistantMessage", text=text, notice="interrupted"))
    return histories


async def record_started(state: State, ctx: NodeContext) -> Update:
    """After Ctrl-C or a cancellation: record the calls that were started, and keep the others."""
    found = [await _recorded_ending(call, ctx) for call in state["calls"]]
    executes = [history for history in found if history]
    ctx.visit.silent.update(each["id"] for each in executes if not each.get("unknown"))
    return Update(
        histories=executes,
        calls=[call for call, history in zip(state["calls"], found, strict=True) if not history],
        cancel=[spent_pick(each) for each in executes],
        problem="a call was interrupted" if any(each.get("unknown") for each in executes) else "",
    )


async def _recorded_ending(call: Call, ctx: NodeContext) -> JsonObject | None:
    """The history of a call that was started, according to the ledger."""
    claim = await Ledger(sync=ctx.visit.is_sync).find(call)
    if claim is None:
        return None
    operation = ctx.visit.catalogue.named(call["name"]) or _stand_in(call)
    if claim.outcome is None:
        return None if operation.read_only else executed(call, operation, unknown(INTERRUPTED))
    return executed(call, operation, claim.outcome) if "value" in claim.outcome else None


async def _ending(call: Call, ctx: NodeContext) -> JsonObject | None:
    if call["status"] != "valid":
        return None
    if history := await _recorded_ending(call, ctx):
        return history
    operation = ctx.visit.catalogue.named(call["name"])
    if operation and is_waiting(call, ctx.config):
        return executed(call, operation, refused_by_user("they sent a new message instead"))
    return None


def _stand_in(call: Call) -> Operation:
    """The function is gone, as after a deployment; that it was called must still be recorded."""
    return Operation(call["name"], execute=lambda _: None)
