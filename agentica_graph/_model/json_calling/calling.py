"""The `call` stage: choose among the offered functions, then fill in their forms."""

from collections.abc import Sequence

from ..._base.jsonvalue import dumps
from ...prompts import default_prompt
from ..exchange import Reply, Request, Send, Tool, ToolCall
from ..internal_tools import CANCEL_FUNCTIONS, REQUEST_FUNCTIONS
from . import wording
from .answers import Unreadable, call_of, naming
from .choosing import NO_FUNCTION, Choice, choose
from .conversation import Conversation
from .filling import Draft, fill

_FINISHED = "The request has been dealt with."


async def call(request: Request, send: Send) -> Reply:
    """Make calls, ask for a missing value, or finish."""
    conversation = Conversation(request)
    tools = {tool.name: tool for tool in request.tools if tool != CANCEL_FUNCTIONS}
    try:
        choice = await _choose_tools(request, send, conversation, list(tools.values()))
    except Unreadable:
        return Reply()
    chosen = [tools[name] for name in choice.names]
    if not chosen:
        return await _finish(request, send)
    if chosen[0] == REQUEST_FUNCTIONS:
        return call_of(REQUEST_FUNCTIONS.name, {"need": choice.wants})
    try:
        drafts = await fill(request, send, [tool for tool in chosen if tool != REQUEST_FUNCTIONS])
    except Unreadable as unreadable:
        return unreadable.as_call(chosen[0].name)
    reply = _as_far_as_complete(drafts, request, conversation)
    return reply if reply.calls or reply.text else await _finish(request, send)


async def _choose_tools(
    request: Request, send: Send, conversation: Conversation, tools: list[Tool]
) -> Choice:
    none: str | None = _FINISHED if conversation.executions else NO_FUNCTION
    picked = [tool for tool in tools if tool.name in request.pending]
    if request.feedback:
        none = None
    elif picked and not conversation.executions:
        tools, none = picked, None
    if len(tools) == 1 and none is None:
        return Choice([tools[0].name], "")
    return await choose(request, send, default_prompt("json_schema/select"), tools, none=none)


def _as_far_as_complete(
    drafts: Sequence[Draft], request: Request, conversation: Conversation
) -> Reply:
    """The calls before the first that lacks a value. Those after it may depend on it."""
    reply = Reply(finish_reason="stop")
    for draft in drafts:
        name, (arguments, missing) = draft.tool.name, draft.form.read(draft.values)
        if missing:
            stays_picked = name in request.pending and all(c.name != name for c in reply.calls)
            # A later round comes back to a pick, and the results may hold its value by then.
            if not (reply.calls and stays_picked):
                reply.text = wording.ask_for_values(draft.tool, draft.form, missing)
            break
        # A small model goes on making the call whose result it has just been shown.
        if not conversation.has_run(name, arguments):
            reply.calls.append(ToolCall(name, dumps(arguments)))
            reply.finish_reason = "tool_calls"
    return reply


async def _finish(request: Request, send: Send) -> Reply:
    if CANCEL_FUNCTIONS in request.tools:
        return naming(CANCEL_FUNCTIONS, request.pending, "not needed")
    return await wording.answer(request, send)
