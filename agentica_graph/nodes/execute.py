"""Run the calls. This is the only node with effects."""

from ..calls import failure_of
from ..concurrency import call_function, gather
from ..context import NodeContext
from ..errors import InvalidArguments
from ..histories import COMPLETED, new_entry
from ..jsonvalue import JsonObject, to_json
from ..operations import Operation, Result
from ..routing import unsettled
from ..schema.parsing import UnreadableArguments, parse_arguments
from ..schema.validation import argument_errors
from ..state import Call, State, Update
from .check import refuse_arguments
from .repeats import Repeats


async def execute(state: State, ctx: NodeContext) -> Update:
    """Run the valid calls together, and record every outcome in the model's order."""
    if state.get("problem"):
        return Update()
    calls = [_still_valid(call, ctx) for call in state["calls"]]
    if unsettled({"calls": calls}):
        return Update(calls=calls)
    known = [
        (call, operation)
        for call in calls
        if call["status"] != "asked" and (operation := _operation_of(call, ctx))
    ]
    if not known:
        return _nothing_to_run(calls, ctx)
    repeats = Repeats(state["histories"], ctx.visit.catalogue, ctx.config.until_done)
    runs = [_run(call, operation, ctx, repeats) for call, operation in known]
    outcomes = await gather(runs) if ctx.config.concurrent_calls else [await run for run in runs]
    executes = [outcome for outcome in outcomes if "type" in outcome]
    # With `until_done` a pick is spent by success, so a failed one can wait for the user's reply.
    spent = [each for each in executes if each["success"] or not ctx.config.until_done]
    return Update(
        histories=executes,
        executions=[*state["executions"], *(each["id"] for each in executes)],
        calls=[outcome for outcome in outcomes if "type" not in outcome],
        cancel=[{"operation": each["operation"], "reason": COMPLETED} for each in spent],
    )


def _operation_of(call: Call, ctx: NodeContext) -> Operation | None:
    if call["status"] == "failed" and call["attempts"][-1]["error"] == "UnknownFunction":
        return None
    return ctx.visit.catalogue.named(call["name"])


def _still_valid(call: Call, ctx: NodeContext) -> Call:
    """The state may have been edited since the check. What no longer fits is checked again."""
    if call["status"] != "valid":
        return call
    operation = _operation_of(call, ctx)
    try:
        if operation and not argument_errors(operation, parse_arguments(call["arguments"])):
            return call
    except UnreadableArguments:
        pass
    return {**call, "status": "proposed"}


def _nothing_to_run(calls: list[Call], ctx: NodeContext) -> Update:
    if questions := [call["question"] for call in calls if call["status"] == "asked"]:
        return ctx.reply("\n\n".join(dict.fromkeys(questions))) | {"calls": []}
    if calls:
        return Update(calls=[], problem="the model kept calling a function that does not exist")
    return Update()


async def _run(call: Call, operation: Operation, ctx: NodeContext, repeats: Repeats) -> JsonObject:
    """The call's `execute` history, or the call itself if it gets another attempt."""
    if call["status"] == "valid":
        arguments = parse_arguments(call["arguments"])
        async with repeats.guard(operation, to_json(arguments)) as run:
            if run.earlier is not None:
                return await _record(call, operation, run.earlier, ctx, repeated=True)
            try:
                run.result = await _outcome(operation, arguments)
                return await _record(call, operation, run.result, ctx)
            except InvalidArguments as refusal:
                message = f"The function refused the arguments: {refusal}"
                call = await refuse_arguments(call, operation, message, refusal.errors, ctx)
        if call["status"] == "invalid":
            return dict(call)
    return await _record(call, operation, Result(failure_of(call), success=False), ctx)


async def _outcome(operation: Operation, arguments: JsonObject) -> Result:
    try:
        value = await call_function(operation.execute, arguments)
    except InvalidArguments:
        raise
    except (Exception, SystemExit) as error:
        return Result(to_json({"name": type(error).__name__, "message": str(error)}), success=False)
    result = value if isinstance(value, Result) else Result(value)
    return Result(to_json(result.value), result.success)


async def _record(
    call: Call, operation: Operation, result: Result, ctx: NodeContext, **marks: bool
) -> JsonObject:
    try:
        arguments = to_json(parse_arguments(call["arguments"])) if not call.get("cut_off") else {}
    except UnreadableArguments:
        arguments = {}
    history = new_entry(
        "execute",
        id=call["id"],
        protocol=operation.protocol,
        operation=operation.to_json(),
        arguments=arguments,
        value=result.value,
        success=result.success,
        **{key: value for key, value in call.items() if key in _KEPT},
        **marks,
    )
    await ctx.visit.reporter.emit(history)
    return history


_KEPT = ("call_id", "reply_id", "vendor_fields", "assistant")
