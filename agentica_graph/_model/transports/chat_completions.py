"""The Chat Completions protocol. Requests are already in its form, but for our own fields."""

from collections.abc import Iterable
from typing import Any

from ..._base.jsonvalue import JsonObject
from ..attachments import IMAGE_URL, IMAGES, PDF, UPLOADED, WAV_AND_MP3
from ..quirks import ServerQuirks
from .base import OUR_FIELDS, reasoning_of_format_1
from .direct import ErrorInBody

ATTACHMENTS = (*IMAGES, IMAGE_URL, PDF, UPLOADED, *WAV_AND_MP3)


def format_message(message: JsonObject, reasoning_key: str = "reasoning_content") -> JsonObject:
    if OUR_FIELDS.isdisjoint(message):
        return message
    sent = {key: value for key, value in message.items() if key not in OUR_FIELDS}
    if reasoning := reasoning_of_format_1(message):
        sent[reasoning_key] = reasoning
    if thoughts := message.get("thinking_parts"):
        words = [{"type": "text", "text": message["content"]}] if message["content"] else []
        sent["content"] = [*thoughts, *words]
    return sent


def ask_for_usage(body: JsonObject, quirks: ServerQuirks, model: Any) -> None:
    """A stream reports none unless it is asked to."""
    if not (body.get("stream") and quirks.stream_usage):
        body.pop("stream_options", None)
    elif getattr(model, "stream_usage", False) is not False:
        body.setdefault("stream_options", {"include_usage": True})


def read_chunk(chunk: Any, is_whole: bool) -> Iterable[JsonObject]:
    if isinstance(chunk, dict) and not chunk.get("error") and chunk.get("object") != "error":
        choices = chunk.get("choices")
        if choices and choices[0].get("error"):
            raise ErrorInBody(choices[0])
        if choices or not is_whole:
            return (chunk,)
    raise ErrorInBody(chunk)
