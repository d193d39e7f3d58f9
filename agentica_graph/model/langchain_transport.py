"""Talk to any LangChain chat model, and hand its output on as Chat Completions chunks."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, cast

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.messages.ai import UsageMetadata, add_ai_message_chunks, add_usage
from langchain_core.runnables import Runnable, ensure_config
from langgraph.constants import TAG_NOSTREAM

from ..controllers.redaction import redact
from ..jsonvalue import JsonObject, dumps, to_json
from .assembly import CUT_OFF, FINISHED
from .failures import ProviderError, reported_error
from .manner import Manner
from .models import secrets_of

_FINISH_KEYS = {"finish_reason", "normalized_finish_reason", "stop_reason", "stopReason"}
_FINISH_KEYS |= {"done_reason", "status"}
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_NOT_SENT_BACK = ("tool_calls", "function_call", "refusal", "parsed")


class LangChainTransport:
    def __init__(self, model: BaseChatModel, options: Mapping[str, Any]) -> None:
        self._model = model
        self._options = options
        self._secrets = secrets_of(model, options.get("extra_headers"), options.get("extra_query"))

    def body(self, request: JsonObject, manner: Manner) -> JsonObject:
        return {**request, "stream": manner.stream}

    def retries_itself(self, started: bool) -> bool:
        return not started and bool(getattr(self._model, "max_retries", None))

    async def chunks(self, body: JsonObject) -> AsyncGenerator[JsonObject]:
        usage: UsageMetadata | None = None
        about: JsonObject = {}
        thoughts: list[AIMessageChunk] = []
        try:
            async with aclosing(self._messages(body)) as messages:
                async for message in messages:
                    if message.usage_metadata:
                        usage = add_usage(usage, message.usage_metadata)
                    about |= {k: v for k, v in message.response_metadata.items() if v}
                    if thought := _thought_in(message):
                        thoughts.append(thought)
                    delta = {"content": str(message.text), "tool_calls": _fragments(message)}
                    yield {"choices": [{"index": 0, "delta": delta}]}
        except AssertionError:
            raise  # a scripted model's complaint belongs to the test
        except NotImplementedError as error:
            said = f"{self._model.get_name()} does not support tools. {error}"
            raise ProviderError(said.strip()) from error
        except IncompleteStreamError:
            finish_reason = None
        except Exception as error:
            is_clean = redact(str(error), self._secrets) == str(error)
            raise self._failure(error) from (error if is_clean else None)
        else:
            finish_reason = _finish_reason(about, self._model.require_finish_signal is False)
        last = {"langchain": _stored(thoughts)} if thoughts else {}
        choice = {"index": 0, "delta": last, "finish_reason": finish_reason}
        yield {"choices": [choice], "usage": usage and _openai_usage(usage)}

    def _messages(self, body: JsonObject) -> AsyncGenerator[AIMessage]:
        options = {**self._options, **{key: body[key] for key in body if key == "response_format"}}
        chat = self._model
        if not body["stream"]:
            chat = chat.model_copy(update={"disable_streaming": True})
        model: Runnable[Any, AIMessage] = (
            chat.bind_tools(body["tools"]) if "tools" in body else chat
        )
        tags = [*ensure_config().get("tags", ()), TAG_NOSTREAM]
        stream = model.astream(list(map(_message, body["messages"])), {"tags": tags}, **options)
        return cast(AsyncGenerator[AIMessage], stream)

    def _failure(self, error: Exception) -> ProviderError:
        response = getattr(error, "response", None)
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
        kinds = {kind.__name__ for kind in type(error).__mro__}
        # By name, as each SDK may bring its own HTTP library.
        is_lost = not kinds.isdisjoint({"TransportError", "ConnectionError", "TimeoutError"})
        return reported_error(
            getattr(error, "body", None) or str(error) or type(error).__name__,
            self._secrets,
            source=self._model.get_name(),
            status=status if isinstance(status, int) and status >= 400 else None,
            headers=getattr(response, "headers", None),
            transient=is_lost or getattr(error, "is_retryable", False) or None,
        )


def _finish_reason(metadata: JsonObject, may_lack_one: bool) -> str | None:
    """None if the reply broke off, which shows only where a protocol always gives a reason."""
    reasons = {str(metadata[key]).lower() for key in _FINISH_KEYS & metadata.keys()}
    if not (reasons or may_lack_one) and metadata.get("model_provider") in ("anthropic", "openai"):
        return None
    if reasons & CUT_OFF:
        return "length"
    return min(reasons) if reasons and reasons.isdisjoint(FINISHED) else "stop"


def _thought_in(message: AIMessage) -> AIMessageChunk | None:
    """The reasoning blocks and provider's fields of a message, which must be sent back."""
    content = message.content
    blocks: list[Any] = [
        block
        for block in (content if isinstance(content, list) else ())
        if isinstance(block, dict) and block.get("type") in _THOUGHTS
    ]
    extra = message.additional_kwargs
    fields = {key: extra[key] for key in extra if key not in _NOT_SENT_BACK}
    if not blocks and not fields:
        return None
    metadata = message.response_metadata
    kept = {key: metadata[key] for key in ("model_provider", "output_version") if key in metadata}
    return AIMessageChunk(content=blocks, additional_kwargs=fields, response_metadata=kept)


def _stored(thoughts: Sequence[AIMessageChunk]) -> Any:
    whole = add_ai_message_chunks(*thoughts)
    # A block that only refers to a stored item is refused without the items that followed it.
    blocks = [
        block
        for block in whole.content
        if isinstance(block, dict)
        and (block["type"] != "reasoning" or block.get("encrypted_content") or block.get("extras"))
    ]
    kept = {"blocks": blocks, "fields": whole.additional_kwargs, "about": whole.response_metadata}
    return to_json(kept)


def _message(message: JsonObject) -> BaseMessage:
    stored = message.get("langchain")
    [converted] = convert_to_messages([{k: message[k] for k in message if k != "langchain"}])
    if stored:
        converted.additional_kwargs |= stored["fields"]
        converted.response_metadata = stored["about"]
        if stored["blocks"]:
            words = [{"type": "text", "text": message["content"]}] if message["content"] else []
            converted.content = [*stored["blocks"], *words]
    return converted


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
