"""The words for the user: answers, reports of results, and questions."""

from collections.abc import Sequence

from pydantic.alias_generators import to_snake

from ..._base.jsonvalue import dumps
from ..._data.histories import StoredHistory
from ..exchange import Reply, Request, Send, Tool
from ..internal_tools import INTERNAL_NAMES
from .conversation import Conversation, clip, result_of
from .form import Form

_REPORT = "Answer the request in a sentence or two, using only the results."
_CHAT = "Reply in a sentence or two. You have called no function for this message."
_MOST_ABILITIES = 20
_LONGEST_DETAIL = 500


async def answer(request: Request, send: Send, instructions: str = "") -> Reply:
    """Report this turn's results, or just talk when there are none."""
    conversation = Conversation(request)
    if not conversation.executions:
        return await _chat(request, conversation, send, instructions or _CHAT)
    if not all(execution.get("success", True) for execution in conversation.executions):
        # A small model reports failures as successes, so it is not asked.
        return Reply(text="\n".join(map(_outcome, conversation.executions)), finish_reason="stop")
    results = (f"Result: {result}" for result in conversation.results())
    question = "\n".join([f"Request: {conversation.prompt}", *results])
    return await send(conversation.messages([instructions or _REPORT], [question]))


def ask_for_values(tool: Tool, form: Form, labels: Sequence[str]) -> str:
    lines = [f"To {spoken(tool.name)}, I need to know more."]
    for label in labels:
        meaning = first_line(form.fields[label].schema.get("description", ""))
        lines.append(f"What is the {spoken(label)}?" + (f" ({meaning})" if meaning else ""))
    return " ".join(lines)


def spoken(name: str) -> str:
    return to_snake(name).replace("_", " ").replace(".", " ").strip()


def first_line(description: str) -> str:
    return description.strip().partition("\n")[0]


async def _chat(
    request: Request, conversation: Conversation, send: Send, instructions: str
) -> Reply:
    functions = [
        each for each in request.listed or request.tools if each.name not in INTERNAL_NAMES
    ]
    abilities = [f"- {first_line(each.description) or spoken(each.name)}" for each in functions]
    system = [instructions]
    if 0 < len(abilities) <= _MOST_ABILITIES:
        system.insert(0, "\n".join(["When asked to, you can:", *abilities]))
    first, last = conversation.messages(system, [conversation.prompt])
    return await send([first, *conversation.dialogue(), last])


def _outcome(execution: StoredHistory) -> str:
    verb = "succeeded" if execution.get("success", True) else "failed"
    detail = result_of(execution)
    if verb == "failed" and isinstance(detail, dict):
        texts = (detail.get(key) for key in ("message", "detail", "error"))
        detail = next((text for text in texts if text and isinstance(text, str)), detail)
    text = detail if isinstance(detail, str) else dumps(detail)
    return f"The call to {execution['operation']['name']} {verb}: {clip(text, _LONGEST_DETAIL)}"
