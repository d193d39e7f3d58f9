"""Talk to any LangChain chat model, and hand its output on as Chat Completions chunks."""

from collections.abc import AsyncGenerator, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, convert_to_messages
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.runnables import Runnable, ensure_config
from langgraph.constants import TAG_NOSTREAM

from ..errors import ModelError
from ..jsonvalue import JsonObject, dumps

_CUT_OFF = ("length", "max_tokens", "incomplete", "content_filter")
_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


class LangChainTransport:
    def __init__(self, model: BaseChatModel, options: Mapping[str, Any]) -> None:
        self._model = model
        self._options = options

    def body(self, request: JsonObject) -> JsonObject:
        return request

    async def chunks(self, body: JsonObject) -> AsyncGenerator[JsonObject]:
        usage: UsageMetadata | None = None
        finish_reason = "stop"
        options = {**self._options, **{key: body[key] for key in body if key == "response_format"}}
        tags = [*ensure_config().get("tags", ()), TAG_NOSTREAM]
        try:
            model: Runnable[Any, AIMessage] = self._model
            if "tools" in body:
                model = self._model.bind_tools(body["tools"])
            messages = convert_to_messages(body["messages"])
            async for message in model.astream(messages, {"tags": tags}, **options):
                if message.usage_metadata:
                    usage = add_usage(usage, message.usage_metadata)
                metadata = message.response_metadata
                if any(str(metadata.get(key)).lower() in _CUT_OFF for key in _FINISH_KEYS):
                    finish_reason = "length"
                delta = {"content": str(message.text), "tool_calls": _fragments(message)}
                yield {"choices": [{"index": 0, "delta": delta}]}
        except AssertionError:
            raise  # a scripted model's complaint belongs to the test
        except Exception as error:
            cause = str(error) or type(error).__name__
            raise ModelError(f"The request to {self._model.get_name()} failed: {cause}") from error
        choice = {"index": 0, "delta": {}, "finish_reason": finish_reason}
        yield {"choices": [choice], "usage": usage and _openai_usage(usage)}


def _fragments(message: AIMessage) -> list[JsonObject]:
    """The raw pieces of the calls. A chunk's `tool_calls` would be completed by guesswork."""
    pieces: list[Mapping[str, Any]]
    if isinstance(message, AIMessageChunk):
        pieces = list(message.tool_call_chunks)
    else:
        whole = [{**call, "args": dumps(call["args"])} for call in message.tool_calls]
        pieces = [
            {**call, "index": index}
            for index, call in enumerate([*whole, *message.invalid_tool_calls])
        ]
    return [
        {
            "index": piece.get("index"),
            "id": piece.get("id"),
            "function": {"name": piece.get("name"), "arguments": piece.get("args")},
        }
        for piece in pieces
    ]


def _openai_usage(usage: UsageMetadata) -> JsonObject:
    cached = usage.get("input_token_details", {}).get("cache_read", 0)
    reasoning = usage.get("output_token_details", {}).get("reasoning", 0)
    return {
        "prompt_tokens": usage["input_tokens"],
        "completion_tokens": usage["output_tokens"],
        "total_tokens": usage["total_tokens"],
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }
