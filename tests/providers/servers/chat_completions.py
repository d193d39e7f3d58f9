"""The Chat Completions protocol, whole and streamed, with the rules that its hosts share.

In this family of servers an error has the provider's words where its source gives them.
"""

import json
import re
from functools import wraps
from typing import ClassVar

from tests.providers.servers.base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    REASONING_TOKENS,
    Heard,
    Provider,
    Refused,
    Said,
    as_events,
    as_json,
    rule,
)

SYSTEM_ROLES = ("system", "developer")
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def path_of(request):
    return request.path.partition("?")[0]


def endpoint_rule(ending, source):
    """A rule for one endpoint of a host that serves several."""

    def marked(check):
        @rule(source)
        @wraps(check)
        def at_endpoint(self, request):
            if path_of(request).endswith(ending):
                check(self, request)

        return at_endpoint

    return marked


def chat_rule(source):
    return endpoint_rule("/chat/completions", source)


def pieces(text):
    """Text as a stream carries it."""
    return [text[start : start + 8] for start in range(0, len(text), 8)]


def thought(number):
    return f"Reasoning of reply {number}, in full."


def thoughts_in(text):
    found = re.fullmatch(r"Reasoning of reply (\d+), in full\.", (text or "").strip())
    return [int(found[1])] if found else []


def media_type(url, otherwise):
    """The type that a data URL names."""
    found = re.match(r"data:([^;,]+)", url or "")
    return found[1] if found else otherwise


def decoded(arguments):
    """The arguments of a past call. These hosts pass broken ones on as they are."""
    try:
        return json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        return {"unparsed": arguments}


def parts_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def located_parts(request):
    """Each `(index of the message, role, index of the part, part)`."""
    for index, message in enumerate(request.body["messages"]):
        for place, part in enumerate(parts_of(message.get("content"))):
            yield index, message["role"], place, part


def calls_of(message):
    return message.get("tool_calls") or []


def functions_of(request):
    """The offered functions. Responses has their fields in the tool itself."""
    tools = request.body.get("tools") or []
    return [tool.get("function", tool) for tool in tools if tool.get("type") == "function"]


def callable_functions(request):
    """As `Heard.tools`. With a `tool_choice` of none, the model has nothing to call."""
    offered = [] if request.body.get("tool_choice") == "none" else functions_of(request)
    return {
        each["name"]: {
            "description": each.get("description") or "",
            "parameters": each.get("parameters") or {"type": "object", "properties": {}},
        }
        for each in offered
    }


def format_of(request):
    """The requested format of the answer, flat as Responses has it."""
    wanted = request.body.get("response_format") or (request.body.get("text") or {}).get("format")
    return {**wanted, **wanted.get("json_schema", {})} if wanted else {}


def check_length(value, limit, param):
    if len(value) > limit:
        kind, an = ("string", "a") if isinstance(value, str) else ("array", "an")
        raise Refused(
            f"Invalid '{param}': {kind} too long. Expected {an} {kind} with maximum length "
            f"{limit}, but got {an} {kind} with length {len(value)} instead.",
            param=param,
            code=f"{kind}_above_max_length",
        )


def check_not_empty(array, param):
    if array == []:
        raise Refused(
            f"Invalid '{param}': empty array. Expected an array with minimum length 1, but got "
            "an empty array instead.",
            param=param,
            code="empty_array",
        )


def check_name(name, limit, param):
    check_length(name, limit, param)
    if not re.fullmatch(r"[a-zA-Z0-9_-]+", name):
        raise Refused(
            f"Invalid '{param}': string does not match pattern. Expected a string that matches "
            "the pattern '^[a-zA-Z0-9_-]+$'.",
            param=param,
            code="invalid_value",
        )


class ChatCompletions(Provider):
    """A host of Chat Completions. The defaults are OpenAI's."""

    paths: ClassVar[tuple[str, ...]]
    longest_name: ClassVar[int] = 64
    wait_headers: ClassVar[dict] = {"retry-after": "0"}
    finish_reasons: ClassVar[dict] = {"length": "length", "filter": "content_filter"}
    counts_cached_tokens = True
    counts_reasoning_tokens = True

    def hear(self, request):
        messages = request.body["messages"]
        return Heard(
            "\n\n".join(self.said(each).text for each in messages if each["role"] in SYSTEM_ROLES),
            callable_functions(request),
            [self.said(each) for each in messages if each["role"] not in SYSTEM_ROLES],
            format_of(request).get("schema"),
        )

    def said(self, message):
        parts = parts_of(message.get("content"))
        words = [part[part["type"]] for part in parts if part["type"] in ("text", "refusal")]
        functions = [call["function"] for call in calls_of(message)]
        return Said(
            message["role"],
            "".join(words) or message.get("refusal") or "",
            [(each["name"], decoded(each["arguments"])) for each in functions],
            [kind for part in parts if (kind := self.attachment(part))],
        )

    def attachment(self, part):
        """The media type of a part, unless it is text."""
        value = part.get(part["type"])
        match part["type"]:
            case "image_url":
                return media_type(value if isinstance(value, str) else value["url"], "image/*")
            case "input_audio":
                return f"audio/{value['format'] if isinstance(value, dict) else '*'}"
            case "file":
                return media_type((value or part).get("file_data"), "application/pdf")
        return None

    def answer(self, request, answer, number):
        message = self.message(request, answer, number)
        finish = self.finish_reasons.get(answer.ending, "tool_calls" if answer.calls else "stop")
        head = {"id": f"chatcmpl-{number}", "created": 1, "model": self.model_behind(request)}
        if not request.body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            whole = {"object": "chat.completion", "choices": [choice], "usage": self.usage()}
            return as_json({**head, **whole})
        head["object"] = "chat.completion.chunk"
        chunks = self.chunks(request, message, finish)
        return as_events([*({**head, **chunk} for chunk in chunks), "[DONE]"])

    def model_behind(self, request):
        return request.body["model"]

    def message(self, request, answer, number):
        """The reply as a whole message."""
        message = {"role": "assistant", "content": answer.text or None}
        if answer.ending == "refusal" and "refusal" in self.endings:
            message |= {"content": None, "refusal": answer.text}
        if answer.calls:
            message["tool_calls"] = [
                {
                    "id": self.call_id(number, index),
                    "type": "function",
                    "function": {"name": name, "arguments": arguments},
                }
                for index, (name, arguments) in enumerate(answer.calls)
            ]
        return message

    def call_id(self, number, index):
        return f"call_{number}_{index}"

    def usage(self):
        return {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "completion_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        }

    def chunks(self, request, message, finish):
        for delta in self.deltas(message):
            yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield from self.last_chunks(request, {"index": 0, "delta": {}, "finish_reason": finish})

    def deltas(self, message):
        yield {"role": "assistant", "content": None if message["content"] is None else ""}
        for key in ("reasoning_content", "reasoning", "content", "refusal"):
            yield from ({key: piece} for piece in pieces(message.get(key) or ""))
        for index, call in enumerate(calls_of(message)):
            yield from self.call_deltas(index, call)

    def call_deltas(self, index, call):
        opening = {**call, "function": {**call["function"], "arguments": ""}}
        yield {"tool_calls": [{"index": index, **opening}]}
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def last_chunks(self, request, choice):
        yield {"choices": [choice]}
        if (request.body.get("stream_options") or {}).get("include_usage"):
            yield {"choices": [], "usage": self.usage()}

    def error(self, request, status, message, **fields):
        headers = self.wait_headers if status == 429 else {}
        return as_json(self.error_body(status, message, fields), status, headers)

    def error_body(self, status, message, fields):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        error = {"message": message, "type": kind, "param": None, "code": None}
        if status == 429:
            error |= {"type": "requests", "code": "rate_limit_exceeded"}
        return {"error": error | fields}

    @rule("the path that each provider's client posts to")
    def known_path(self, request):
        if path_of(request) not in self.paths:
            raise Refused(f"Invalid URL (POST {path_of(request)})", 404)

    @rule("openai/types/shared_params/function_definition.py, and its like for each host")
    def function_names(self, request):
        for index, function in enumerate(functions_of(request)):
            check_name(function["name"], self.longest_name, f"tools[{index}].name")

    @chat_rule("openai/types/chat/chat_completion_assistant_message_param.py, and its like")
    def content_or_calls(self, request):
        for index, message in enumerate(request.body["messages"]):
            if message.get("content") is None and not calls_of(message):
                raise Refused(
                    "Invalid value for 'content': expected a string, got null.",
                    param=f"messages.[{index}].content",
                )

    @chat_rule("reported in github.com/langchain-ai/langgraph-supervisor-py/issues/122")
    def results_follow_calls(self, request):
        waiting = []
        for index, message in enumerate(request.body["messages"]):
            if message["role"] != "tool":
                waiting = [call["id"] for call in calls_of(message)]
            elif message.get("tool_call_id") in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                raise Refused(
                    "Invalid parameter: messages with role 'tool' must be a response to a "
                    "preceeding message with 'tool_calls'.",
                    param=f"messages.[{index}].role",
                )

    @chat_rule("reported in github.com/BloomLabsInc/genkit-plugins/issues/225")
    def calls_have_results(self, request):
        if missing := unanswered_calls(request):
            raise Refused(
                "An assistant message with 'tool_calls' must be followed by tool messages "
                "responding to each 'tool_call_id'. The following tool_call_ids did not have "
                f"response messages: {', '.join(missing)}",
                param="messages",
            )


def unanswered_calls(request):
    """The ids of the first message's calls that the messages right after it do not answer."""
    waiting = []
    for message in request.body["messages"]:
        if message["role"] == "tool":
            waiting = [each for each in waiting if each != message.get("tool_call_id")]
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in calls_of(message)]
    return waiting
