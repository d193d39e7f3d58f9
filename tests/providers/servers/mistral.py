"""Mistral's own endpoint, where reasoning is a chunk of the content."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

from langchain_mistralai import ChatMistralAI

from tests.providers.servers.base import KEY, Refused, rule
from tests.providers.servers.chat_completions import (
    ChatCompletions,
    calls_of,
    functions_of,
    located_parts,
    media_type,
    parts_of,
    pieces,
    thought,
    thoughts_in,
    unanswered_calls,
)

MODELS = "github.com/mistralai/client-python, src/mistralai/client/models"
VALIDATOR = "github.com/mistralai/mistral-common, src/mistral_common/protocol/instruct/validator.py"
PARAMETERS = {
    *("model", "messages", "stream", "stop", "max_tokens", "n", "metadata", "prediction"),
    *("temperature", "top_p", "random_seed", "presence_penalty", "frequency_penalty"),
    *("tools", "tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort"),
    *("prompt_mode", "prompt_cache_key", "safe_prompt", "guardrails", "service_tier"),
}
MESSAGE_KEYS = {
    "system": {"role", "content"},
    "user": {"role", "content"},
    "assistant": {"role", "content", "tool_calls", "prefix"},
    "tool": {"role", "content", "tool_call_id", "name"},
}
CHUNK_KEYS = {
    "text": {"text"},
    "image_url": {"image_url"},
    "document_url": {"document_url", "document_name"},
    "file": {"file_id"},
    "input_audio": {"input_audio"},
    "reference": {"reference_ids"},
    "thinking": {"thinking", "signature", "closed"},
}
MAY_FOLLOW = {
    "system": ("system", "user", "assistant"),
    "user": ("system", "user", "assistant"),
    "assistant": ("user", "assistant", "tool"),
    "tool": ("user", "assistant", "tool"),
}


def thinking(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


def invalid(kind, message, *place):
    return Refused(message, 422, detail=[{"type": kind, "loc": ["body", *place], "msg": message}])


def check_keys(value, known, *place):
    for key in sorted(value.keys() - known):
        raise invalid("extra_forbidden", "Extra inputs are not permitted", *place, key)


def check_tag(tag, known, *place):
    if tag not in known:
        message = f"Input tag '{tag}' does not match any of the expected tags: {', '.join(known)}"
        raise invalid("union_tag_invalid", message, *place)


def out_of_order(message):
    return Refused(message, type="invalid_request_message_order", code="3230")


def check_name(name):
    if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
        raise Refused(
            f"Function name was {name} but must be a-z, A-Z, 0-9, or contain underscores and "
            "dashes, with a maximum length of 64."
        )


class Mistral(ChatCompletions):
    name = "Mistral"
    paths = ("/v1/chat/completions",)
    counts_reasoning_tokens = False
    finish_reasons: ClassVar[dict] = {"length": "length"}

    # `calls_have_results` below covers both directions.
    results_follow_calls = None

    def __init__(self, brain, *, reasons=False, context_is_full=False):
        """With `context_is_full`, the limit that cuts a reply off is the model's own."""
        super().__init__(brain, reasons=reasons)
        if context_is_full:
            self.finish_reasons = {"length": "model_length"}

    def model(self, **settings):
        own = {"model": "mistral-small-latest", "base_url": f"{self.url}/v1", "api_key": KEY}
        if self.reasons:
            own["reasoning_effort"] = "high"
        return ChatMistralAI(**own | settings)

    def said(self, message):
        traces = [
            "".join(each.get("text", "") for each in part["thinking"])
            for part in parts_of(message.get("content"))
            if part["type"] == "thinking"
        ]
        return replace(super().said(message), thoughts=thoughts_in("".join(traces)))

    def attachment(self, part):
        if part["type"] == "document_url":
            return media_type(part["document_url"], "application/pdf")
        return super().attachment(part)

    def message(self, request, answer, number):
        message = {"tool_calls": None, **super().message(request, answer, number)}
        message["content"] = answer.text
        if self.reasons and request.body.get("reasoning_effort") != "none":
            text = parts_of(answer.text or None)
            message["content"] = [{**thinking(thought(number)), "closed": True}, *text]
        for index, call in enumerate(calls_of(message)):
            call["index"] = index
        return message

    def call_id(self, number, index):
        return f"c{number:05}x{index:02}"

    def usage(self):
        usage = super().usage()
        del usage["completion_tokens_details"]
        return usage

    def chunks(self, request, message, finish):
        """The calls come whole, in the chunk that has the ending and the usage."""
        for delta in self.deltas(message):
            yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        calls = {"tool_calls": calls_of(message)} if calls_of(message) else {}
        choice = {"index": 0, "delta": {"content": "", **calls}, "finish_reason": finish}
        yield {"choices": [choice], "usage": self.usage()}

    def deltas(self, message):
        """Lists while it thinks, one list that closes the thinking, and then plain strings."""
        yield {"role": "assistant", "content": ""}
        words = pieces(self.said(message).text)
        if isinstance(message["content"], list):
            for piece in pieces(message["content"][0]["thinking"][0]["text"]):
                yield {"content": [thinking(piece)]}
            closing = {"type": "thinking", "thinking": [], "closed": True}
            yield {"content": [closing, *parts_of(words.pop(0) if words else None)]}
        yield from ({"content": piece} for piece in words)

    def error_body(self, status, message, fields):
        if status in (401, 422):
            return {"detail": fields.get("detail", message)}
        kind = "server_error" if status >= 500 else "invalid_request_error"
        error = {"object": "error", "message": message, "type": kind, "param": None, "code": None}
        if status == 429:
            error |= {"type": "rate_limited", "code": "1300"}
        return {**error, **fields, "raw_status_code": status}

    @rule("docs.mistral.ai/resources/error-glossary, at second hand")
    def api_key(self, request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            raise Refused("Invalid API Key", 401)

    @rule(f"{MODELS}/chatcompletionrequest.py; editor-code-assistant/eca#231")
    def parameters(self, request):
        check_keys(request.body, PARAMETERS)

    @rule("reported in github.com/BerriAI/litellm/issues/30835")
    def message_keys(self, request):
        for index, message in enumerate(request.body["messages"]):
            check_tag(message["role"], MESSAGE_KEYS, "messages", index)
            check_keys(message, MESSAGE_KEYS[message["role"]], "messages", index, message["role"])

    @rule(f"{MODELS}/contentchunk.py")
    def chunk_shapes(self, request):
        # A PDF goes as `document_url`. A file chunk names an upload, and holds no data.
        for index, role, place, part in located_parts(request):
            at = ("messages", index, role, "content", place)
            check_tag(part["type"], CHUNK_KEYS, *at)
            check_keys(part, {"type", *CHUNK_KEYS[part["type"]]}, *at)

    @rule("langchain_mistralai/data/_profiles.py")
    def audio_models(self, request):
        for *_, part in located_parts(request):
            if part["type"] == "input_audio" and "voxtral" not in request.body["model"]:
                raise Refused("Audio input is not enabled for this model", code="3051")

    @rule(VALIDATOR)
    def function_names(self, request):
        for function in functions_of(request):
            check_name(function["name"])
        for message in request.body["messages"]:
            for call in calls_of(message):
                check_name(call["function"]["name"])

    @rule("reported in github.com/OpenHands/OpenHands/issues/8685")
    def content_or_calls(self, request):
        for message in request.body["messages"]:
            if message["role"] == "assistant" and not (message.get("content") or calls_of(message)):
                raise Refused(
                    "Assistant message must have either content or tool_calls, but not none."
                )

    @rule(VALIDATOR)
    def calls_have_results(self, request):
        messages = request.body["messages"]
        results = sum(message["role"] == "tool" for message in messages)
        if unanswered_calls(request) or results != sum(len(calls_of(each)) for each in messages):
            raise out_of_order("Not the same number of function calls and responses")

    @rule(VALIDATOR)
    def role_order(self, request):
        messages = request.body["messages"]
        for before, role in pairwise(message["role"] for message in messages):
            if role not in MAY_FOLLOW[before]:
                raise out_of_order(f"Unexpected role '{role}' after role '{before}'")
        if messages[-1]["role"] == "assistant" and not messages[-1].get("prefix"):
            raise out_of_order(
                "Expected last role User or Tool (or Assistant with prefix True) for serving but "
                "got assistant"
            )

    # The newest published validator has dropped the next two for current models. The hosted API
    # was seen to enforce them, and no source shows that it has stopped.

    @rule("reported in github.com/BerriAI/litellm/issues/17761")
    def no_user_after_result(self, request):
        if ("tool", "user") in pairwise(message["role"] for message in request.body["messages"]):
            raise out_of_order("Unexpected role 'user' after role 'tool'")

    @rule("reported in github.com/nearai/ironclaw/issues/1241")
    def call_ids(self, request):
        for message in request.body["messages"]:
            for call in calls_of(message):
                if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]):
                    raise Refused(
                        f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length "
                        "of 9.",
                        type="invalid_function_call",
                        code="3280",
                    )
