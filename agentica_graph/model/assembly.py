"""Put a reply together from Chat Completions chunks, keeping the raw text of its arguments."""

from dataclasses import dataclass, field
from typing import Any

from ..jsonvalue import JsonObject, dumps, to_json
from .exchange import Reply, ToolCall

CUT_OFF = frozenset(
    {"length", "max_tokens", "model_length", "model_context_window_exceeded", "incomplete"}
    | {"content_filter", "refusal", "error", "abort", "aborted", "insufficient_system_resource"}
)
FINISHED = frozenset(
    {"stop", "tool_calls", "function_call", "tool_use", "end_turn", "stop_sequence", "completed"}
    | {"tool_call", "complete", "eos", "eos_token"}
)
# What a transport yields last, if its server marked the end of the reply.
END: JsonObject = {}

_CALL_KEYS = frozenset({"index", "id", "type", "function"})
_SENT_BACK = frozenset(
    {"reasoning", "reasoning_content", "reasoning_details", "reasoning_text", "reasoning_opaque"}
    | {"extra_content", "thinking_blocks", "langchain"}
)


@dataclass
class _PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    fields: JsonObject = field(default_factory=dict)

    def is_ended_by(self, call_id: str, name: str, arguments: str, *, indexed: bool) -> bool:
        """Whether a fragment starts another call, though it has no index of its own."""
        if call_id and self.id and call_id != self.id:
            return bool(name) or not arguments  # some servers give each fragment a new id
        if not (name and self.name):
            return False
        return bool(self.arguments) and name != self.name if indexed or call_id else True


class Assembly:
    def __init__(self, *, keeps_chunks: bool = False) -> None:
        self.chunks: list[JsonObject] = []
        self.started = False
        self._keeps_chunks = keeps_chunks
        self._text: list[str] = []
        self._calls: list[_PartialCall] = []
        self._fields: dict[str, list[Any]] = {}
        self._finish_reason: str | None = None
        self._usage: JsonObject | None = None
        self._ended = False

    @property
    def broke_off(self) -> bool:
        """Whether the stream just stopped, with no call that could be reported as cut off."""
        return not (self._ended or self._finish_reason or self._calls)

    def add(self, chunk: JsonObject) -> str:
        """Take a chunk, or a whole completion. Returns the text that it adds."""
        if chunk is END:
            self._ended = True
            return ""
        self.started = True
        if self._keeps_chunks:
            self.chunks.append(chunk)
        self._usage = chunk.get("usage") or self._usage
        choices = chunk.get("choices")
        if not choices or (choice := choices[0]).get("index"):
            return ""
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = choice.get("delta") or choice.get("message") or {}
        for place, fragment in enumerate(delta.get("tool_calls") or ()):
            self._add_fragment(fragment, fragment.get("index") if choice.get("delta") else place)
        if not _SENT_BACK.isdisjoint(delta):
            for key in _SENT_BACK.intersection(delta):
                if delta[key] is not None:
                    self._fields.setdefault(key, []).append(delta[key])
        text = delta.get("content") or delta.get("refusal") or ""
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        self._text.append(text)
        return text

    def reply(self) -> Reply:
        fields = {key: _joined(pieces) for key, pieces in self._fields.items()}
        calls = [
            ToolCall(call.name, "".join(call.arguments), call.id, vendor_fields=call.fields)
            for call in self._calls
        ]
        if calls:
            calls[-1].cut_off = self._is_cut_off(calls[-1])
            if "extra_content" in fields:  # a signature belongs on the first call
                calls[0].vendor_fields.setdefault("extra_content", fields.pop("extra_content"))
        return Reply(to_json("".join(self._text)), calls, self._finish_reason, self._usage, fields)

    def _is_cut_off(self, call: ToolCall) -> bool:
        reason = (self._finish_reason or "").lower()
        if reason in CUT_OFF or reason in FINISHED:
            return reason in CUT_OFF
        # With no known reason, only the arguments' own closing brace shows that they are whole.
        return not ((reason or self._ended) and call.arguments.strip())

    def _add_fragment(self, fragment: JsonObject, index: int | None) -> None:
        function = fragment.get("function") or {}
        call_id, name = str(fragment.get("id") or ""), function.get("name") or ""
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else dumps(arguments)
        call = next((each for each in reversed(self._calls) if index in (None, each.index)), None)
        if call is None and self._calls and not (call_id or name or arguments):
            call = self._calls[-1]  # a signature in a delta of its own
        if call is None or call.is_ended_by(call_id, name, arguments, indexed=index is not None):
            call = _PartialCall(index)
            self._calls.append(call)
        call.id = call.id or call_id
        call.name = call.name or name
        if arguments:
            call.arguments.append(arguments)
        for key in fragment.keys() - _CALL_KEYS:
            if fragment[key] is not None:
                call.fields[key] = fragment[key]


def _joined(pieces: list[Any]) -> Any:
    """A field as the provider would have sent it without streaming."""
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    if len(pieces) == 1 or not all(isinstance(piece, list) for piece in pieces):
        return pieces[-1]
    blocks: list[Any] = []
    for block in (block for piece in pieces for block in piece):
        if blocks and _continues(block, blocks[-1]):
            texts = {key: (blocks[-1].get(key) or "") + block[key] for key in _texts(block)}
            blocks[-1] = blocks[-1] | {key: block[key] for key in block if block[key]} | texts
        else:
            blocks.append(block)
    return blocks


def _texts(block: JsonObject) -> list[str]:
    return [key for key in ("text", "summary", "thinking") if isinstance(block.get(key), str)]


def _continues(block: Any, last: Any) -> bool:
    if not (isinstance(block, dict) and isinstance(last, dict) and _texts(last)):
        return False
    return not last.get("signature") and all(block.get(k) == last.get(k) for k in ("type", "index"))


def completion_of(reply: Reply) -> JsonObject:
    """The reply as one chat completion."""
    message: JsonObject = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in reply.calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
    return {"object": "chat.completion", "choices": [choice], "usage": reply.usage}
