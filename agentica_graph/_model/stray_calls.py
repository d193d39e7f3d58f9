"""Calls that did not arrive as calls: written into the text, or refused by the server itself.

One call in JSON, or in Llama's `[pay(amount=5)]`, runs if it is the whole reply. Any other, such as
one in DeepSeek's tags, is asked for again. A call that the server refused is a failed attempt, with
the server's reason as feedback.
"""

import ast
import json
import logging
import re
from collections.abc import Collection, Sequence
from typing import Any

from .._base.jsonvalue import dumps
from .._schema.parsing import UnreadableArguments, parse_json
from .exchange import Reply, Tool, ToolCall
from .failures import ProviderError
from .internal_tools import Dispatcher

CALL_TAGS = (
    *("<tool_call>", "<|tool_call", "[TOOL_CALLS]"),
    *("<function=", "<|python_tag|>", "<|python_start|>"),  # Llama
    *("<\uff5cDSML\uff5c", "<\uff5ctool\u2581call"),  # DeepSeek, with full-width bars
)
AS_TEXT = "The call was written as text, so nothing ran. Make a real function call."

_TAG = re.compile("|".join(map(re.escape, CALL_TAGS)))
_JSON = re.compile(
    r"""(?:```(?:json)?\s*)?(?:\[\s*)?\{\s*["'](?:name|function|type|arguments|param)"""
)
_WRAPPING = re.compile(
    r"(?:<tool_call>|<\|python_(?:tag|start)\|>|\[TOOL_CALLS\]|```(?:json)?)?"
    r"(.*?)(?:</tool_call>|<\|python_end\|>|```)?",
    re.DOTALL,
)
_FUNCTION_TAG = re.compile(r"<function=([\w.-]++)>?\s*(\{.*\})\s*+>?\s*</function>", re.DOTALL)
_PYTHON_LIST = re.compile(r"\[\s*([\w-]+)\(")
_NAME = re.compile(
    r"""(?:["']name["']\s*:\s*["']|<function=|invoke name="|\[(?=[\w-]+\())([^"'<>{(\s]+)"""
)
_UNPARSED = re.compile(r"error parsing tool call|failed to parse JSON: unexpected end")  # Ollama
_ARGUMENTS = re.compile(r"""["'](?:arguments|parameters)["']\s*:""")

logger = logging.getLogger("agentica_graph")


def take_calls_from_text(reply: Reply, tools: Sequence[Tool]) -> None:
    """Remove a call from the reply's words. It may run only if it is all that the reply says."""
    offered = [tool.name for tool in tools]
    offered += [name for tool in tools if isinstance(tool, Dispatcher) for name in tool.reaches]
    start = _start_of_call(reply.text, offered)
    if start is None:
        return
    reply.text, text = reply.text[:start].rstrip(), reply.text[start:].strip()
    calls = _calls_in(text)
    if not tools or reply.calls or calls == []:
        return
    logger.warning(
        "The model wrote a call as text. Check the server's tool-call parser and chat template: "
        "--tool-call-parser for vLLM, --jinja for llama.cpp."
    )
    if calls and len(calls) == 1 and calls[0].name in offered and not reply.text:
        reply.calls = calls
    else:
        reply.calls = _flawed_calls(calls, text, offered, AS_TEXT)


def refused_generation(error: ProviderError, tools: Sequence[Tool]) -> Reply | None:
    """The attempt behind an error of a server that checks calls itself, as Groq's does."""
    if tools and _UNPARSED.search(error.said):
        return Reply(calls=malformed_call(tools))
    if not tools or error.body.get("code") != "tool_use_failed":
        return None
    text = str(error.body.get("failed_generation") or "").strip()
    flaw = f"The model's server refused the call, so nothing ran: {error.said}"
    return Reply(calls=_flawed_calls(_calls_in(text), text, [tool.name for tool in tools], flaw))


def malformed_call(tools: Sequence[Tool]) -> list[ToolCall]:
    """The attempt of which a server says only that it could not read it, as Gemini's does."""
    flaw = "The model's server could not read the call, so nothing ran."
    return _flawed_calls(None, "", [tool.name for tool in tools], flaw)


def _start_of_call(text: str, offered: Collection[str]) -> int | None:
    if tag := _TAG.search(text):
        return tag.start()
    found = _JSON.search(text) if offered else None
    if found and _ARGUMENTS.search(text):
        is_all = not text[: found.start()].strip()
        if is_all or any(name in offered for name in _NAME.findall(text)):
            return found.start()
    return next((call.start() for call in _PYTHON_LIST.finditer(text) if call[1] in offered), None)


def _calls_in(text: str) -> list[ToolCall] | None:
    """The calls, if the text is nothing but whole ones."""
    if tagged := _FUNCTION_TAG.fullmatch(text):
        return [ToolCall(tagged[1], tagged[2])]
    wrapped = _WRAPPING.fullmatch(text)
    text = wrapped[1].strip() if wrapped else text
    if _PYTHON_LIST.match(text):
        return _python_calls(text)
    try:
        value = parse_json(text)
    except UnreadableArguments:
        return None
    calls = [_json_call(item) for item in (value if isinstance(value, list) else [value])]
    return list(filter(None, calls)) if all(calls) else None


def _python_calls(text: str) -> list[ToolCall] | None:
    """Llama's own form, `[pay(amount=5)]`. Only literals are read, and nothing is evaluated."""
    try:
        listed = ast.parse(text, mode="eval").body
        return list(map(_python_call, listed.elts)) if isinstance(listed, ast.List) else None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def _python_call(node: ast.expr) -> ToolCall:
    match node:
        case ast.Call(ast.Name(name), args=[], keywords=keywords):
            arguments = {pair.arg: ast.literal_eval(pair.value) for pair in keywords if pair.arg}
            if len(arguments) == len(keywords):
                return ToolCall(name, json.dumps(arguments))
    raise ValueError("Each argument needs a name of its own.")


def _json_call(value: Any) -> ToolCall | None:
    match value:
        case {"function": dict() as function}:
            return _json_call(function)
        case {"name": str() as name, "arguments": given} | {
            "name": str() as name,
            "parameters": given,
        }:
            return ToolCall(name, given if isinstance(given, str) else dumps(given))
    return None


def _flawed_calls(
    calls: list[ToolCall] | None, text: str, offered: Sequence[str], flaw: str
) -> list[ToolCall]:
    if calls:
        return [ToolCall(call.name, call.arguments, flaw=flaw) for call in calls]
    names = _NAME.findall(text)
    meant = [name for name in names if name in offered] or names[:1]
    only = offered[0] if len(offered) == 1 else ""
    return [ToolCall(name, text, flaw=flaw) for name in dict.fromkeys(meant or [only])]
