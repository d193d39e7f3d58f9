"""A local Ollama. It has no keys and refuses little: it drops what it does not know."""

import base64
import json
import re

from langchain_ollama import ChatOllama

from tests.providers.servers.base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Heard,
    Provider,
    Refused,
    Response,
    Said,
    as_json,
    rule,
)
from tests.providers.servers.native_replies import object_in, pieces

GO_TYPES = "github.com/ollama/ollama: api/types.go"
# The fields of its structs, as github.com/ollama/ollama/issues/17142 lists them. `items` and
# `$defs` have no type there, so all that is in them is kept.
ROOT_FIELDS = ("type", "$defs", "items", "required", "properties")
PROPERTY_FIELDS = ("anyOf", "type", "items", "description", "enum", "properties", "required")
IMAGE_STARTS = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"RIFF": "image/webp"}


def _kept(schema, fields=PROPERTY_FIELDS):
    kept = {key: value for key, value in schema.items() if key in fields and value is not None}
    if "properties" in kept:
        kept["properties"] = {name: _kept(each) for name, each in kept["properties"].items()}
    if "anyOf" in kept:
        kept["anyOf"] = [_kept(each) for each in kept["anyOf"]]
    return kept


def _image_type(encoded):
    """An image is bare base64, so its bytes tell what it is."""
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:
        return None
    return next((kind for start, kind in IMAGE_STARTS.items() if data.startswith(start)), None)


def _functions(owner, key):
    return [each["function"] for each in owner.get(key) or ()]


def _must_be(kind, value, field):
    if value is not None and not isinstance(value, kind):
        found = {str: "string", list: "array", dict: "object", bool: "bool"}.get(type(value))
        raise Refused(f"json: cannot unmarshal {found or 'number'} into Go struct field {field}")


def _check_properties(schema):
    _must_be(list, schema.get("required"), "ToolProperty.required")
    for each in [*(schema.get("properties") or {}).values(), *(schema.get("anyOf") or ())]:
        _must_be(dict, each, "ToolFunctionParameters.properties")
        _check_properties(each)


class Ollama(Provider):
    """A model that can see, think and call tools.

    Attributes:
        unmatched: The text of each result that had no `tool_name` or `tool_call_id`. That is no
            error, but the model has only their order to go by.
    """

    name = "Ollama"
    # As `prompt_eval_cached_count`, which the Python client does not keep.
    counts_cached_tokens = True

    def __init__(self, brain, *, reasons=False):
        super().__init__(brain, reasons=reasons)
        self.unmatched = []

    def model(self, **settings):
        own = {"model": "qwen3.5", "base_url": self.url, "reasoning": self.reasons}
        return ChatOllama(**{**own, **settings})

    def hear(self, request):
        system, messages = [], []
        for message in request.body["messages"]:
            role, text = message["role"].lower(), message.get("content") or ""
            if role == "system":
                system.append(text)
                continue
            if role == "tool" and not (message.get("tool_name") or message.get("tool_call_id")):
                self.unmatched.append(text)
            called = _functions(message, "tool_calls")
            calls = [(each["name"], each.get("arguments") or {}) for each in called]
            images = [_image_type(each) for each in message.get("images") or ()]
            thought = re.fullmatch(r"Thought (\d+), in full\.", message.get("thinking") or "")
            messages.append(Said(role, text, calls, images, [int(thought[1])] if thought else []))
        tools = {
            each["name"]: {
                "description": each.get("description", ""),
                "parameters": _kept(each.get("parameters") or {}, ROOT_FIELDS),
            }
            for each in _functions(request.body, "tools")
        }
        form = request.body.get("format")
        return Heard("\n\n".join(system), tools, messages, form if isinstance(form, dict) else None)

    def answer(self, request, answer, number):
        thinks = self.reasons and request.body.get("think") is not False
        thinking = f"Thought {number}, in full." if thinks else ""
        calls = [
            {
                "id": f"call_{number}_{index}",
                "function": {"index": index, "name": name, "arguments": object_in(arguments)},
            }
            for index, (name, arguments) in enumerate(answer.calls)
        ]
        ending = {
            "done": True,
            "done_reason": "length" if answer.ending == "length" else "stop",
            "prompt_eval_count": INPUT_TOKENS,
            "prompt_eval_cached_count": CACHED_TOKENS,
            "eval_count": OUTPUT_TOKENS,
        }

        def line(**fields):
            message = {"role": "assistant", "content": "", **{k: v for k, v in fields.items() if v}}
            start = {"model": request.body["model"], "created_at": "2026-01-01T00:00:00Z"}
            return {**start, "message": message, "done": False}

        streamed = request.body.get("stream") is not False
        lines = [line(thinking=piece) for piece in pieces(thinking)]
        lines += [line(content=piece) for piece in pieces(answer.text)]
        if any(call["function"]["arguments"] is None for call in calls):
            # The server parses calls itself, and fails on one that was cut off:
            # github.com/ollama/ollama/issues/14570. A stream that has begun ends with the error.
            failure = "failed to parse JSON: unexpected end of JSON input"
            if not (streamed and lines):
                return self.error(request, 500, failure)
            lines.append({"error": failure})
        elif streamed:
            lines += [*(line(tool_calls=[call]) for call in calls), {**line(), **ending}]
        else:
            whole = line(content=answer.text, thinking=thinking, tool_calls=calls)
            return as_json({**whole, **ending})
        content = "".join(json.dumps(each) + "\n" for each in lines)
        return Response(content.encode(), "application/x-ndjson")

    def error(self, request, status, message, **fields):
        """Ollama has no way to ask for a wait."""
        return as_json({"error": message, **fields}, status)

    @rule(GO_TYPES)
    def message_types(self, request):
        """Content is one string, and arguments are an object."""
        for message in request.body["messages"]:
            _must_be(str, message.get("content"), "ChatRequest.messages.content")
            for call in _functions(message, "tool_calls"):
                _must_be(dict, call.get("arguments"), "ToolCallFunction.arguments")

    @rule(GO_TYPES)
    def tool_types(self, request):
        for function in _functions(request.body, "tools"):
            schema = function.get("parameters") or {}
            _must_be(str, schema.get("type"), "ToolFunctionParameters.type")
            _check_properties(schema)

    @rule("reported in github.com/ollama/ollama/issues/11320")
    def images_only(self, request):
        for message in request.body["messages"]:
            if not all(map(_image_type, message.get("images") or ())):
                raise Refused("failed to process inputs: image: unknown format", 500)
