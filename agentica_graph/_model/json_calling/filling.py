"""Have the model write a list of calls, each a filled form, and keep what the user asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from ..._base.jsonvalue import JsonObject
from ..exchange import Request, Send, Tool
from .answers import ask_for_object, record
from .conversation import Conversation
from .form import Form
from .grounding import hints_at, is_grounded

# A `call` prompt that names this field lets a capable model write "DE" for Germany. The default
# prompt does not, since a small model lists its inventions there too.
_DERIVED = "_derived"


@dataclass(frozen=True)
class Draft:
    """One call as the model wrote it, less the values that it made up."""

    tool: Tool
    form: Form
    values: JsonObject


async def fill(request: Request, send: Send, tools: Sequence[Tool]) -> list[Draft]:
    """The calls to these functions, in the model's order. There is at least one."""
    blanks = {tool.name: Draft(tool, Form(tool.parameters), {}) for tool in tools}
    first = blanks[tools[0].name]
    if not any(blank.form.fields for blank in blanks.values()):
        return list(blanks.values())
    conversation = Conversation(request)
    messages = _messages(request, conversation, list(blanks.values()))
    asked = conversation.open_request()
    schema = _schema(list(blanks.values()), asked, may_derive=_DERIVED in request.instructions)
    drafts = [
        replace(blank, values=_given(filled, blank.form, conversation))
        for name, filled in _calls_in(await ask_for_object(send, messages, schema), first)
        if (blank := blanks.get(name))
    ]
    return _without_padding(drafts, asked) or [first]


def _messages(
    request: Request, conversation: Conversation, blanks: Sequence[Draft]
) -> list[JsonObject]:
    today = datetime.now(ZoneInfo(request.timezone))
    system = [request.instructions, f"Today is {today:%A %Y-%m-%d}, UTC{today:%z}."]
    recap, asked = conversation.question()
    lines = []
    for blank in blanks:
        lines += [f"Function: {blank.tool.name}. {blank.tool.description}", blank.form.describe()]
    lines.append(asked)
    for feedback in request.feedback:
        lines.append(f"Refused: {feedback.call.arguments}\nBecause: {feedback.text}")
    return conversation.messages(system, [recap, "\n".join(filter(None, map(str.strip, lines)))])


def _schema(blanks: Sequence[Draft], asked: str, *, may_derive: bool) -> JsonObject:
    definitions: JsonObject = {}
    kinds = []
    for blank in blanks:
        # A small model skips optional fields, so it must answer those that the user touched on.
        required = [
            label
            for label, field in blank.form.fields.items()
            if field.required or hints_at(label, field.schema, asked)
        ]
        arguments = blank.form.schema(required, definitions)
        if may_derive and blank.form.fields:
            labels = {"enum": list(blank.form.fields)}
            arguments["properties"][_DERIVED] = {"type": "array", "items": labels}
        kinds.append(
            record(name={"type": "string", "enum": [blank.tool.name]}, arguments=arguments)
        )
    schema = record(calls={"type": "array", "items": {"anyOf": kinds}, "minItems": 1})
    return schema | {"$defs": definitions} if definitions else schema


def _calls_in(answer: JsonObject, first: Draft) -> list[tuple[str, JsonObject]]:
    """A server that does not enforce the schema may give a bare form. It is for the first pick."""
    listed: Any = answer.get("calls")
    calls = []
    for each in listed if isinstance(listed, list) else ():
        match each:
            case {"name": str() as name, "arguments": dict() as filled}:
                calls.append((name, filled))
    return calls or [(first.tool.name, answer)]


def _given(filled: JsonObject, form: Form, conversation: Conversation) -> JsonObject:
    said, derived = conversation.sources(), filled.get(_DERIVED) or ()
    return {
        label: filled[label]
        for label, field in form.fields.items()
        if filled.get(label) is not None
        and (
            conversation.attachments
            or label in derived
            or is_grounded(filled[label], field.schema, said)
        )
    }


def _without_padding(drafts: Sequence[Draft], asked: str) -> list[Draft]:
    """A small model pads its list with repeats, and with the calls of earlier turns.

    So two calls of one function both stay only if each has a value of its own in what was asked.
    """
    kept: list[Draft] = []
    for draft in drafts:
        rivals = [each for each in kept if each.tool is draft.tool]
        if all(_adds_to(draft, rival, asked) for rival in rivals):
            outdone = [rival for rival in rivals if not _adds_to(rival, draft, asked)]
            kept = [*(each for each in kept if each not in outdone), draft]
    return kept


def _adds_to(draft: Draft, other: Draft, asked: str) -> bool:
    schemas = {label: field.schema for label, field in draft.form.fields.items()}
    return any(
        value != other.values.get(label, schemas[label].get("default"))
        and not isinstance(value, bool)
        # Here even a member of an enum has to be in the words.
        and is_grounded(value, {"format": schemas[label].get("format")}, asked)
        for label, value in draft.values.items()
    )
