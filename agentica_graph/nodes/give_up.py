"""End a turn that cannot go on, in words that need no model."""

from collections import Counter
from collections.abc import Sequence

from ..calls import raw_text
from ..context import NodeContext
from ..histories import this_turn
from ..jsonvalue import JsonObject
from ..state import State, Update

_ARGUMENTS_LIMIT = 120


async def give_up(state: State, ctx: NodeContext) -> Update:
    """Say why the turn stops, what was done and what was not. Nothing stays on the stack."""
    problem = state.get("problem") or "I found no way to go on"
    if state["turn"]["rounds"] < 0:
        problem = f"this turn reached its limit of {ctx.config.limits.rounds} rounds of calls"
    proposed = {call["name"] for call in state["calls"]}
    undone = [
        *(_spelt(call["name"], call["arguments"]) for call in state["calls"]),
        *(f"`{each.operation.name}`" for each in ctx.stack if each.operation.name not in proposed),
    ]
    lines = [
        *outcomes(this_turn(state["histories"])),
        *(f"- Not done: {each}" for each in dict.fromkeys(undone)),
    ]
    report = "\n".join(lines) or "Nothing was done."
    return (
        ctx.cancel(ctx.stack, "the turn stopped")
        | ctx.reply(f"I had to stop: {problem}.\n\n{report}")
        | {"calls": [], "need": ""}
    )


def outcomes(histories: Sequence[JsonObject]) -> list[str]:
    """A list item for each call that ran."""
    counts = Counter(
        f"- {_verdict(each)}: " + _spelt(each["operation"]["name"], each["arguments"])
        for each in histories
        if each["type"] == "execute" and not each.get("repeated")
    )
    return [line if count == 1 else f"{line} ({count} times)" for line, count in counts.items()]


def _verdict(execute: JsonObject) -> str:
    if execute.get("unknown"):
        return "Outcome unknown, so check whether it took effect"
    return "Done" if execute["success"] else "Failed"


def _spelt(name: str, arguments: JsonObject | str) -> str:
    text = f"{name} {raw_text(arguments)}" if arguments else name
    text = " ".join(text.replace("`", "'").split())
    return f"`{text}`" if len(text) <= _ARGUMENTS_LIMIT else f"`{text[:_ARGUMENTS_LIMIT]}...`"
