"""The `call` stage: choose one of the offered functions, then fill in its form."""

from datetime import datetime
from zoneinfo import ZoneInfo

from ...jsonvalue import JsonObject
from ...prompts import default_prompt
from ..exchange import Reply, Request, Send, Tool
from ..internal_tools import CANCEL_FUNCTIONS, REQUEST_FUNCTIONS
from . import wording
from .answers import Unreadable, ask_for_object, call_of, naming
from .choosing import NO_FUNCTION, Choice, choose
from .conversation import Conversation
from .form import Form
from .grounding import is_grounded

_FINISHED = "The request has been dealt with."
# A `call` prompt that names this field lets a capable model write "DE" for Germany. The default
# prompt does not, since a small model lists its inventions there too.
_DERIVED = "_derived"


async def call(request: Request, send: Send) -> Reply:
    """Make one call, ask for a missing value, or finish."""
    conversation = Conversation(request)
    tools = {tool.name: tool for tool in request.tools if tool != CANCEL_FUNCTIONS}
    try:
        choice = await _choose_tool(request, send, conversation, list(tools.values()))
    except Unreadable:
        return Reply()
    if choice.name is None:
        return await _finish(request, send)
    tool = tools[choice.name]
    if tool == REQUEST_FUNCTIONS:
        return call_of(tool.name, {"need": choice.wants})
    form = Form(tool.parameters)
    try:
        filled = await _fill(request, send, conversation, tool, form) if form.fields else {}
    except Unreadable as unreadable:
        return unreadable.as_call(tool.name)
    arguments, missing = form.read(filled)
    if missing:
        return wording.ask_for_values(tool, form, missing)
    if conversation.has_run(tool.name, arguments):
        # A small model goes on making the call whose result it has just been shown.
        return await _finish(request, send)
    return call_of(tool.name, arguments)


async def _choose_tool(
    request: Request, send: Send, conversation: Conversation, tools: list[Tool]
) -> Choice:
    none: str | None = _FINISHED if conversation.executions else NO_FUNCTION
    picked = [tool for tool in tools if tool.name in request.pending]
    if request.feedback:
        none = None
    elif picked and not conversation.executions:
        tools, none = picked, None
    if len(tools) == 1 and none is None:
        return Choice(tools[0].name, "")
    return await choose(request, send, default_prompt("json_schema/select"), tools, none=none)


async def _fill(
    request: Request, send: Send, conversation: Conversation, tool: Tool, form: Form
) -> JsonObject:
    """The form as the model fills it in, without the values that it made up."""
    today = datetime.now(ZoneInfo(request.timezone))
    system = [request.instructions, f"Today is {today:%A %Y-%m-%d}, UTC{today:%z}."]
    recap, asked = conversation.question()
    lines = [f"Function: {tool.name}. {tool.description}".strip(), form.describe(), asked]
    for feedback in request.feedback:
        lines.append(f"Refused: {feedback.call.arguments}\nBecause: {feedback.text}")
    schema = form.schema()
    if _DERIVED in request.instructions:
        schema["properties"][_DERIVED] = {"type": "array", "items": {"enum": list(form.fields)}}
    messages = conversation.messages(system, [recap, "\n".join(lines)])
    filled = await ask_for_object(send, messages, schema)
    if conversation.attachments:
        return filled
    said = conversation.sources()
    return {
        label: filled[label]
        for label, field in form.fields.items()
        if label in filled
        and (
            label in (filled.get(_DERIVED) or ()) or is_grounded(filled[label], field.schema, said)
        )
    }


async def _finish(request: Request, send: Send) -> Reply:
    if CANCEL_FUNCTIONS in request.tools:
        return naming(CANCEL_FUNCTIONS, request.pending, "not needed")
    return await wording.answer(request, send)
