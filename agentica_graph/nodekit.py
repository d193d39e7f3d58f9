"""Have the model name functions, as `select` and `cancel` both do."""

from collections.abc import Sequence
from dataclasses import dataclass

from ._base.jsonvalue import JsonObject
from ._calls.catalogue import no_such_function
from ._data.operations import Operation
from ._data.state import Update
from ._model.exchange import Feedback, Reply, Tool, ToolCall
from ._model.internal_tools import REQUEST_FUNCTIONS
from ._runtime.context import NodeContext
from ._schema.parsing import UnreadableArguments, parse_json
from ._schema.repair import read_arguments

_SHAPE = 'Pass {"functions": [{"reason": ..., "name": ...}]}.'


@dataclass
class Picked:
    """Stack entries for the functions that the model named, and whatever it said."""

    entries: list[JsonObject]
    reply: Reply
    said: Update


async def ask_to_pick(
    ctx: NodeContext,
    tool: Tool,
    listed: Sequence[Operation],
    *,
    note: str = "",
    stream: bool = False,
) -> Picked:
    """Ask again, up to `retry` times, while the reply is ill-formed or has a wrong name."""
    feedback: list[Feedback] = []
    said = Update()
    while True:
        reply = await ctx.aask(
            tools=[tool], listed=listed, note=note, feedback=feedback, stream=stream
        )
        if stream:
            said |= ctx.reply(reply)
        entries: list[JsonObject] = []
        refused: list[Feedback] = []
        for call in reply.calls:
            found, problems = read_picks(ctx, call, tool, listed)
            entries += found
            if problems:
                text = " ".join([*problems, "Call it again, in full."])
                refused.append(Feedback(call, text, reply.vendor_fields))
        if not refused or len(feedback) >= ctx.config.retry:
            return Picked(entries, reply, said)
        feedback = [*feedback, refused[0]]


def read_picks(
    ctx: NodeContext, call: ToolCall, tool: Tool, listed: Sequence[Operation]
) -> tuple[list[JsonObject], list[str]]:
    """The stack entries that a call names, and what is wrong with it."""
    if call.name != tool.name:
        return [], [f"Only {tool.name} can be called here. {_SHAPE}"]
    if call.flaw:
        return [], [call.flaw]
    if call.cut_off:
        return [], ["The call was cut off. Keep the reasons short."]
    try:
        functions = read_arguments(call.arguments)[0].get("functions")
        if isinstance(functions, str):
            functions = parse_json(functions)
    except UnreadableArguments as error:
        return [], [f"{error}. {_SHAPE}"]
    if not isinstance(functions, list):
        return [], [_SHAPE]
    entries, problems = [], []
    for function in functions:
        name = function.get("name") if isinstance(function, dict) else function
        if not isinstance(name, str):
            problems.append(_SHAPE)
        elif operation := ctx.visit.catalogue.named(name):
            reason = function.get("reason") if isinstance(function, dict) else None
            entries.append({"operation": operation.to_json(), "reason": str(reason or "")})
        else:
            problems.append(no_such_function(name, [each.name for each in listed]))
    return entries, list(dict.fromkeys(problems))


def read_need(call: ToolCall) -> str:
    """What a call asks more functions for, if it is a readable request for them."""
    if call.name != REQUEST_FUNCTIONS.name or call.cut_off:
        return ""
    try:
        return " ".join(map(str, read_arguments(call.arguments)[0].values())).strip()
    except UnreadableArguments:
        return ""
