"""Check one call: its name, its JSON, its schema, and the function's own rules."""

import json
from collections.abc import Sequence
from functools import partial

from pydantic_core import to_jsonable_python

from .._base.errors import ArgumentIssue
from .._base.jsonvalue import JsonObject, to_json
from .._calls.calls import is_edited, raw_text, refused
from .._calls.catalogue import no_such_function
from .._data.events import CallEvent
from .._data.histories import new_entry
from .._data.operations import Operation
from .._data.scripts import RUN_SCRIPT
from .._data.state import Call
from .._lean.toolset import toolset_of
from .._model.exchange import Tool, tool_for
from .._model.internal_tools import FINAL_ANSWER
from .._runtime.context import NodeContext, run_of
from .._schema.parsing import UnreadableArguments, parse_arguments, storable
from .._schema.repair import read_arguments, repaired
from .._schema.validation import argument_errors, validator_for
from .answering import is_final
from .scripts import functions_in, script_errors

INVALID = "The arguments are invalid, so nothing ran."
_NULL_REFUSED = "A refused null clears nothing. Leave out an optional key that has no value."
_TOO_EARLY = "Not taken, as it came before the results. Give the answer alone, after them."
_IN_WORDS = "The latest message asks for no form. Answer it in words, with no call."


async def check_call(call: Call, ctx: NodeContext) -> Call:
    """The call as valid, or with one more failed attempt."""
    operation = ctx.find(call["name"])
    if operation is None or not _may_call(operation, call, ctx):
        message = no_such_function(call["name"], [offered.name for offered in ctx.offered])
        if call["name"] == FINAL_ANSWER.name:  # `plans.lean` still offers an earlier turn's
            message = _IN_WORDS
        message = f"{call.get('flaw', '')} {message}".strip()
        return refused(call, "UnknownFunction", message, retry=ctx.config.retry)
    if is_final(call, ctx) and not all(is_final(other, ctx) for other in ctx.state["calls"]):
        return {**call, "status": "returned", "answer": _TOO_EARLY}
    if "flaw" in call:
        return await _refuse_text(call, operation, call["flaw"], call["flaw"], ctx)
    try:
        arguments, repairs = repaired_arguments(call, operation, ctx)
    except UnreadableArguments as error:
        return await _refuse_unreadable(call, operation, error, ctx)
    except ValueError as error:
        return _fail_for_good(call, error)
    event = new_entry("call", id=call["id"], operation=operation.to_json(), arguments=arguments)
    if isinstance(heard := await run_of(ctx).reporter.emit(event), CallEvent):
        try:
            arguments = parse_arguments(json.dumps(heard.arguments, default=to_jsonable_python))
        except UnreadableArguments as error:
            return await _refuse_unreadable(call, operation, error, ctx)
    call = {**call, "arguments": storable(arguments)}
    if repairs:
        call["repairs"] = repairs
    try:
        errors = errors_in(arguments, operation)
        if operation is RUN_SCRIPT and not errors:
            functions = functions_in(arguments["code"], ctx)
            call["functions"] = {name: function.name for name, function in functions.items()}
            errors = await script_errors(arguments["code"], functions)
    except Exception as error:
        return _fail_for_good(call, error)
    if errors:
        has_null = any(error.get("value", "") is None for error in errors)
        message = f"{INVALID} {_NULL_REFUSED}" if has_null else INVALID
        return await refuse_arguments(call, operation, message, errors, ctx)
    return {**call, "status": "valid"}


def repaired_arguments(
    call: Call, operation: Operation, ctx: NodeContext
) -> tuple[JsonObject, list[str]]:
    """The call's arguments as the function would get them, and the repairs that this took."""
    if call.get("cut_off") and isinstance(call["arguments"], str):
        raise UnreadableArguments("the reply was cut off before the call ended")
    arguments, unwrapped = read_arguments(call["arguments"])
    tool = FINAL_ANSWER if ctx.loop.appends and is_final(call, ctx) else tool_for(operation)
    restore = partial(run_of(ctx).vendor.declared, tool)
    # In a write, a null may mean "clear this", and the call would succeed without doing so.
    drops_nulls = operation.read_only or _is_null_forced(call, tool, ctx)
    validator = validator_for(operation)
    arguments, converted = repaired(
        validator, arguments, restore, drops_nulls=drops_nulls, is_http=bool(operation.method)
    )
    return arguments, [*unwrapped, *converted]


def _is_null_forced(call: Call, tool: Tool, ctx: NodeContext) -> bool:
    """Whether the model had a strict schema, where null is the only way to leave a key out."""
    run = run_of(ctx)
    is_dispatched = ctx.loop.appends and toolset_of(run.catalogue).dispatches
    if "script" in call or is_edited(call) or is_dispatched or run.vendor.calling != "tools":
        return False
    return any(endpoint.quirks.shown(tool).strict for endpoint in run.vendor.endpoints())


def errors_in(arguments: JsonObject, operation: Operation) -> Sequence[ArgumentIssue]:
    errors = argument_errors(operation, arguments)
    if errors or operation.check is None:
        return errors
    return operation.check(parse_arguments(arguments))


async def refuse_arguments(
    call: Call,
    operation: Operation,
    message: str,
    errors: Sequence[ArgumentIssue],
    ctx: NodeContext,
) -> Call:
    call = refused(call, "ValidationError", message, errors, retry=ctx.config.retry)
    data = to_json(parse_arguments(call["arguments"]))
    result = {"success": False, "data": data, "errors": call["attempts"][-1]["errors"]}
    await _report("validate", call, operation, ctx, result=result)
    return call


def _fail_for_good(call: Call, error: Exception) -> Call:
    """A flaw of the schema or of the function's own check: no other attempt would get past it."""
    return refused(call, type(error).__name__, str(error), retry=0)


async def _refuse_unreadable(
    call: Call, operation: Operation, error: UnreadableArguments, ctx: NodeContext
) -> Call:
    message = f"The arguments could not be read, so nothing ran: {error}."
    return await _refuse_text(call, operation, message, str(error), ctx)


async def _refuse_text(
    call: Call, operation: Operation, message: str, cause: str, ctx: NodeContext
) -> Call:
    call = refused(call, "JsonParseError", message, retry=ctx.config.retry)
    text = raw_text(call["arguments"])
    await _report("jsonParseError", call, operation, ctx, arguments=text, errorMessage=cause)
    return call


async def _report(
    type: str, call: Call, operation: Operation, ctx: NodeContext, **fields: object
) -> None:
    life = max(0, ctx.config.retry - len(call["attempts"]))
    about = {"call_id": call["id"], "operation": operation.to_json(), "life": life}
    await run_of(ctx).reporter.emit(new_entry(type, **about, **fields))


def _may_call(operation: Operation, call: Call, ctx: NodeContext) -> bool:
    """The model may call only what it was offered. A node's own proposal may name anything."""
    is_ours = operation is RUN_SCRIPT or is_final(call, ctx)
    return is_ours or call.get("by_node", False) or operation in ctx.offered
