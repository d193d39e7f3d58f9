"""Groq. It refuses every key that it does not know, and checks the model's calls itself."""

import json
import re
from dataclasses import replace

import jsonschema_rs
from groq.types import chat as sdk
from groq.types.chat.completion_create_params import CompletionCreateParams
from langchain_groq import ChatGroq

from tests.providers.servers.base import KEY, Refused, as_events, rule
from tests.providers.servers.chat_completions import (
    ChatCompletions,
    callable_functions,
    format_of,
    functions_of,
    located_parts,
    thought,
    thoughts_in,
)
from tests.providers.servers.openai_schemas import openness_faults

PARAMETERS_SOURCE = "groq/types/chat/completion_create_params.py"
# The type of a chunk speaks of `stream_options`, though that of a request lacks it.
PARAMETERS = {*CompletionCreateParams.__annotations__, "stream_options"}
MESSAGE_KEYS = {
    "system": {*sdk.ChatCompletionSystemMessageParam.__annotations__},
    "developer": {*sdk.ChatCompletionSystemMessageParam.__annotations__},
    "user": {*sdk.ChatCompletionUserMessageParam.__annotations__},
    "assistant": {*sdk.ChatCompletionAssistantMessageParam.__annotations__},
    # The type lacks `name`, but no report shows it refused.
    "tool": {*sdk.ChatCompletionToolMessageParam.__annotations__, "name"},
}
VISION_MODELS = ("qwen/qwen3.6-27b", "qwen/qwen3.8-27b")


def is_structured(request):
    return bool(functions_of(request)) or format_of(request).get("type", "text") != "text"


def reasoning_format(request):
    """By default Qwen's reasoning is in the text, unless there are tools or a JSON format."""
    body = request.body
    if body.get("reasoning_effort") == "none" or body.get("include_reasoning") is False:
        return "hidden"
    parsed = is_structured(request) or body.get("include_reasoning") or "gpt-oss" in body["model"]
    return body.get("reasoning_format") or ("parsed" if parsed else "raw")


def call_fault(request, name, arguments):
    """Why Groq fails a reply with this call, if it does."""
    tools, failed = callable_functions(request), "Tool call validation failed: "
    if not tools:
        return "Tool choice is none, but model called a tool"
    try:
        value = json.loads(arguments or "{}")
    except ValueError:
        return "Failed to parse tool call arguments as JSON"
    if request.body.get("disable_tool_validation"):
        return None
    if name not in tools:
        return f"{failed}attempted to call tool '{name}' which was not in request.tools"
    errors = jsonschema_rs.validator_for(tools[name]["parameters"]).iter_errors(value)
    if listed := ", ".join(
        f"`/{'/'.join(map(str, each.instance_path))}`: {each.message}" for each in errors
    ):
        return f"{failed}parameters for tool {name} did not match schema: errors: [{listed}]"
    return None


class Groq(ChatCompletions):
    name = "Groq"
    paths = ("/openai/v1/chat/completions",)

    # No source says that Groq pairs calls with results.
    results_follow_calls = calls_have_results = None

    def model(self, **settings):
        # The one current model that sees images, and whose reasoning can be turned off.
        own = {"model": "qwen/qwen3.8-27b", "base_url": self.url, "api_key": KEY}
        if not self.reasons:
            own["reasoning_effort"] = "none"
        return ChatGroq(**own | settings)

    def said(self, message):
        said = super().said(message)
        tagged = said.role == "assistant" and re.match(r"(?s)\s*<think>(.*?)</think>\s*", said.text)
        if tagged:
            return replace(said, text=said.text[tagged.end() :], thoughts=thoughts_in(tagged[1]))
        return replace(said, thoughts=thoughts_in(message.get("reasoning")))

    def answer(self, request, answer, number):
        for name, arguments in answer.calls:
            if fault := call_fault(request, name, arguments):
                return self._failed_call(request, fault, name, arguments)
        return super().answer(request, answer, number)

    def _failed_call(self, request, fault, name, arguments):
        generation = f'{{"name": "{name}", "arguments": {arguments}}}'
        fields = {"code": "tool_use_failed", "failed_generation": generation}
        if not request.body.get("stream"):
            return self.error(request, 400, fault, **fields)
        # A stream has begun by now, so the status is in the event.
        return as_events([self.error_body(400, fault, {**fields, "status_code": 400})])

    def message(self, request, answer, number):
        message = super().message(request, answer, number)
        match self.reasons and reasoning_format(request):
            case "parsed":
                message["reasoning"] = thought(number)
            case "raw":
                message["content"] = f"<think>\n{thought(number)}\n</think>\n\n{answer.text}"
        return message

    def call_deltas(self, index, call):
        yield {"tool_calls": [{"index": index, **call}]}

    def last_chunks(self, request, choice):
        first, *rest = super().last_chunks(request, choice)
        return [{**first, "x_groq": {"id": "req_1", "usage": self.usage()}}, *rest]

    def error_body(self, status, message, fields):
        error = super().error_body(status, message, fields)["error"]
        return {"error": {key: value for key, value in error.items() if value is not None}}

    @rule("groq/_client.py")
    def api_key(self, request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            raise Refused("Invalid API Key", 401, code="invalid_api_key")

    @rule(f"{PARAMETERS_SOURCE}; reported in github.com/fanenr/chatbot/issues/21")
    def parameters(self, request):
        for key in sorted(request.body.keys() - PARAMETERS):
            raise Refused(f"property '{key}' is unsupported")

    @rule("reported in github.com/NousResearch/hermes-agent/issues/11089")
    def message_keys(self, request):
        for index, message in enumerate(request.body["messages"]):
            for key in sorted(message.keys() - MESSAGE_KEYS[message["role"]]):
                raise Refused(
                    f"'messages.{index}' : for 'role:{message['role']}' the following must be "
                    f"satisfied[('messages.{index}' : property '{key}' is unsupported)]"
                )

    @rule("groq/types/chat/chat_completion_content_part_param.py")
    def part_types(self, request):
        # A document part holds JSON. There is none for a file or a sound.
        for index, role, place, part in located_parts(request):
            others = ("image_url", "document") if role in ("user", "tool") else ()
            if part["type"] not in ("text", *others):
                raise Refused(
                    f"'messages.{index}' : for 'role:{role}' the following must be satisfied"
                    f"[('messages.{index}.content.{place}.type' : value is not one of the "
                    "allowed values)]"
                )

    @rule("console.groq.com/docs/vision.md")
    def vision_models(self, request):
        for index, _, _, part in located_parts(request):
            if part["type"] == "image_url" and request.body["model"] not in VISION_MODELS:
                param = f"messages[{index}].content"
                raise Refused(f"{param} must be a string", param=param)

    @rule(PARAMETERS_SOURCE)
    def number_of_tools(self, request):
        if len(functions_of(request)) > 128:
            raise Refused("'tools' : maximum number of items is 128")

    @rule(f"console.groq.com/docs/reasoning; {PARAMETERS_SOURCE}")
    def reasoning_options(self, request):
        body = request.body
        if body.get("reasoning_format") == "raw" and is_structured(request):
            raise Refused("`reasoning_format` cannot be `raw` with tool use or JSON mode")
        if body.get("reasoning_format") and body.get("include_reasoning") is not None:
            raise Refused("cannot specify both `include_reasoning` and `reasoning_format`")
        if "gpt-oss" in body["model"] and body.get("reasoning_effort") in ("none", "default"):
            raise Refused("`reasoning_effort` must be one of `low`, `medium`, or `high`")

    @rule("reported in github.com/agno-agi/agno/issues/1065")
    def no_format_with_tools(self, request):
        kind = format_of(request).get("type", "text")
        if kind != "text" and functions_of(request):
            raise Refused(f"`response_format` {kind} cannot be combined with tool/function calling")

    @rule("console.groq.com/docs/structured-outputs")
    def strict_output_schema(self, request):
        wanted = format_of(request)
        for fault in openness_faults(wanted["schema"]) if wanted.get("strict") else ():
            raise Refused(f"invalid JSON schema for response_format: {fault}")
