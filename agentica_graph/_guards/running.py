"""Run one valid call: at most once, within its time, and never raising."""

import asyncio

from .._base.concurrency import call_function
from .._base.errors import ArgumentIssue, InvalidArguments, OutcomeUnknown
from .._base.jsonvalue import dumps, to_json
from .._calls.ledger import Ledger
from .._calls.outcomes import INTERRUPTED, Outcome, failed, returned, unknown
from .._data.operations import Operation, Result
from .._data.state import Call
from .._model.budget import shortened
from .._model.telemetry import call_span, note_outcome
from .._runtime.context import NodeContext, run_of
from .._schema.parsing import parse_arguments

_ARGUMENTS_REFUSED = (400, 422)
_FEEDBACK_BYTES = 2000


async def run_once(call: Call, operation: Operation, ctx: NodeContext) -> Outcome:
    # A lone read needs no record: if it is lost, it is simply made again.
    if operation.read_only and len(ctx.state["calls"]) == 1:
        return await _traced(call, operation, ctx)
    ledger = Ledger(sync=run_of(ctx).is_sync)
    claim = await ledger.claim(call)
    if claim.outcome is not None:
        return claim.outcome
    if not claim.is_mine and not operation.read_only:
        return {**unknown(INTERRUPTED), "problem": "a call was interrupted"}
    outcome = await _traced(call, operation, ctx)
    await ledger.store(call, outcome)
    return outcome


async def _traced(call: Call, operation: Operation, ctx: NodeContext) -> Outcome:
    with call_span(operation, call["call_id"]) as span:
        outcome = await _outcome(call, operation, ctx)
        note_outcome(span, operation, call["arguments"], outcome)
    return outcome


async def _outcome(call: Call, operation: Operation, ctx: NodeContext) -> Outcome:
    limits = ctx.config.limits
    deadline = asyncio.timeout(limits.call_seconds)
    try:
        async with deadline:
            value = await call_function(operation.execute, parse_arguments(call["arguments"]))
    except InvalidArguments as error:
        message = f"The function refused the arguments: {error}"
        return {"refusal": to_json({"message": message, "errors": error.errors})}
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None  # the turn was cancelled, not just the function
        if not deadline.expired():
            return _raised(error, operation, ctx)
        cause = f"it timed out after {limits.call_seconds:g} seconds"
        outcome = failed("TimeoutError", cause) if operation.read_only else unknown(cause)
        return {**outcome, "problem": f"a call timed out after {limits.call_seconds:g} seconds"}
    outcome = returned(value if isinstance(value, Result) else Result(value), limits.stored_bytes)
    if operation.protocol == "http" and ctx.config.correct_http_errors:
        outcome |= _http_refusal(outcome["value"])
    return outcome


def _raised(error: BaseException, operation: Operation, ctx: NodeContext) -> Outcome:
    try:
        message = str(ctx.config.error_text(error))
    except Exception:
        message = "The function failed."  # the call's record matters more than its wording
    if isinstance(error, OutcomeUnknown) and not operation.read_only:
        return unknown(message)
    return failed(type(error).__name__, message)


def _http_refusal(response: object) -> Outcome:
    if not isinstance(response, dict) or response.get("status") not in _ARGUMENTS_REFUSED:
        return {}
    body = dumps(shortened(response.get("body"), _FEEDBACK_BYTES))
    message = f"The server refused the arguments with status {response['status']}: {body}"
    errors = [ArgumentIssue(path="$input", expected="arguments that the server accepts")]
    return {"refusal": {"message": message, "errors": errors}}
