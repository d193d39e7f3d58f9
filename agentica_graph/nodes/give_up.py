"""End a turn that cannot go on."""

from .._calls.summary import list_of_calls, spelt
from .._data.histories import new_entry, this_turn
from .._data.state import State, Update
from .._runtime.context import NodeContext


async def give_up(state: State, ctx: NodeContext) -> Update:
    """Say why the turn stops, what was done and what was not. Nothing stays on the stack."""
    proposed = {call["name"] for call in state["calls"]}
    undone = [
        *(spelt(call["name"], call["arguments"]) for call in state["calls"]),
        *(
            spelt(each.operation.name, {})
            for each in ctx.stack
            if each.operation.name not in proposed
        ),
    ]
    lines = [
        *list_of_calls(this_turn(state["histories"])),
        *(f"- Not done: {each}" for each in dict.fromkeys(undone)),
    ]
    problem = state.get("problem") or "I found no way to go on"
    text = f"I had to stop: {problem}.\n\n" + ("\n".join(lines) or "No call was made this time.")
    notice = new_entry("assistantMessage", text=text, notice="stopped")
    return ctx.cancel(ctx.stack, "the turn stopped") | {
        "histories": [notice],
        "calls": [],
        "need": "",
    }
