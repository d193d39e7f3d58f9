"""What a LangChain message holds for its provider: stored as JSON, and put back in its order."""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.messages.ai import add_ai_message_chunks

from ..._base.jsonvalue import JsonObject, to_json
from .base import OUR_FIELDS

_CALLS = ("tool_use", "function_call")
# The calls' arguments are in the histories, and their pieces would be slow to join.
_NOT_KEPT = ("refusal", "input_json_delta", "tool_call", "tool_call_chunk", "invalid_tool_call")
_ARGUMENTS = ("input", "partial_json", "arguments")
_FIELDS_NOT_KEPT = ("tool_calls", "function_call", "refusal", "parsed")
_ABOUT = ("model_provider", "model_name", "output_version")
_BYTES = "bytes_in_base64"


def stored_form(received: Sequence[AIMessage], about: JsonObject) -> Any:
    """The blocks and fields of a reply, if they hold more than its words and calls."""
    pieces = [(list(_blocks_to_store(message)), _fields_to_store(message)) for message in received]
    if not any(fields or any(map(_is_opaque, blocks)) for blocks, fields in pieces):
        return None
    whole = add_ai_message_chunks(
        *(AIMessageChunk(content=[*blocks], additional_kwargs=fields) for blocks, fields in pieces)
    )
    blocks = [
        {key: value for key, value in block.items() if key != "index"}
        for block in whole.content
        if isinstance(block, dict)
    ]
    kept = {key: about[key] for key in _ABOUT if key in about}
    stored = {"blocks": blocks, "fields": whole.additional_kwargs, "about": kept}
    return to_json(_encode_bytes(stored))


def to_message(message: JsonObject) -> BaseMessage:
    [converted] = convert_to_messages(
        [{key: message[key] for key in message if key not in OUR_FIELDS}]
    )
    if stored := _decode_bytes(message.get("langchain")):
        converted.additional_kwargs |= stored["fields"]
        converted.response_metadata = stored["about"]
        if stored["blocks"]:
            blocks = _with_words(stored["blocks"], message["content"])
            converted.content = list(_with_calls(blocks, message.get("tool_calls", ())))
    return converted


def refusal_in(message: AIMessage) -> str:
    blocks = message.content if isinstance(message.content, list) else ()
    words = [block.get("refusal") for block in blocks if isinstance(block, dict)]
    words.append(message.additional_kwargs.get("refusal"))
    if (details := message.response_metadata.get("stop_details") or {}).get("type") == "refusal":
        words.append(details.get("explanation"))
    return "".join(text for text in words if isinstance(text, str))


def _blocks_to_store(message: AIMessage) -> Iterator[JsonObject]:
    for block in message.content if isinstance(message.content, list) else [message.content]:
        if isinstance(block, str):
            yield from [{"type": "text", "text": block, "index": "lc_text"}] if block else ()
        elif block.get("type") in _CALLS:
            yield {key: value for key, value in block.items() if key not in _ARGUMENTS}
        elif block.get("type") not in _NOT_KEPT:
            yield block


def _fields_to_store(message: AIMessage) -> JsonObject:
    fields = message.additional_kwargs
    return {key: fields[key] for key in fields if key not in _FIELDS_NOT_KEPT}


def _is_opaque(block: JsonObject) -> bool:
    return block.get("type") not in ("text", *_CALLS) or "extras" in block or "phase" in block


def _with_words(blocks: list[JsonObject], words: str | None) -> list[JsonObject]:
    """The history has the words that count: they may have been joined with others, or edited."""
    texts = [block for block in blocks if block.get("type") == "text"]
    if not words or words.split() == "".join(block["text"] for block in texts).split():
        return blocks
    others = [block for block in blocks if block.get("type") != "text"]
    place = next(
        (at for at, block in enumerate(others) if block.get("type") in _CALLS), len(others)
    )
    signed = texts[-1] if texts else {"type": "text"}
    return [*others[:place], {**signed, "text": words}, *others[place:]]


def _with_calls(blocks: list[JsonObject], calls: Sequence[JsonObject]) -> Iterator[JsonObject]:
    """A call keeps its place among the blocks. The client appends those that have none."""
    arguments = {call["id"]: call["function"]["arguments"] for call in calls}
    for block in blocks:
        if block.get("type") not in _CALLS:
            yield block
        elif text := arguments.pop(block.get("call_id") or block.get("id"), None):
            is_text = block["type"] == "function_call"
            yield {**block, "arguments": text} if is_text else {**block, "input": json.loads(text)}


def _encode_bytes(value: Any) -> Any:
    """Bedrock's redacted reasoning is bytes."""
    if isinstance(value, dict):
        return {key: _encode_bytes(member) for key, member in value.items()}
    if isinstance(value, bytes):
        return {_BYTES: base64.b64encode(value).decode()}
    return list(map(_encode_bytes, value)) if isinstance(value, list) else value


def _decode_bytes(value: Any) -> Any:
    if isinstance(value, dict):
        if _BYTES in value:
            return base64.b64decode(value[_BYTES])
        return {key: _decode_bytes(member) for key, member in value.items()}
    return list(map(_decode_bytes, value)) if isinstance(value, list) else value
