"""Put a reply together from Chat Completions chunks, keeping the raw text of its arguments."""

from dataclasses import dataclass, field

from ..errors import ModelError
from ..jsonvalue import JsonObject, dumps, to_json
from .exchange import Reply, ToolCall

_FINISHED = ("stop", "tool_calls", "function_call")


@dataclass
class _PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Assembly:
    def __init__(self) -> None:
        self.chunks: list[JsonObject] = []
        self._text: list[str] = []
        self._calls: list[_PartialCall] = []
        self._finish_reason: str | None = None
        self._usage: JsonObject | None = None

    def add(self, chunk: JsonObject) -> str:
        """Take a chunk, or a whole completion. Returns the text that it adds."""
        self.chunks.append(chunk)
        if error := chunk.get("error"):
            message = error.get("message", error) if isinstance(error, dict) else error
            raise ModelError(f"The model's server reported an error: {message}")
        self._usage = chunk.get("usage") or self._usage
        if not chunk.get("choices"):
            return ""
        choice = chunk["choices"][0]
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        delta = choice.get("delta") or choice.get("message") or {}
        for place, fragment in enumerate(delta.get("tool_calls") or ()):
            self._add_fragment({**fragment, "index": place} if "message" in choice else fragment)
        text: str = delta.get("content") or delta.get("refusal") or ""
        self._text.append(text)
        return text

    def reply(self) -> Reply:
        calls = [ToolCall(call.name, "".join(call.arguments), call.id) for call in self._calls]
        if calls and self._finish_reason not in _FINISHED:
            calls[-1].cut_off = True
        return Reply(to_json("".join(self._text)), calls, self._finish_reason, self._usage)

    def _add_fragment(self, fragment: JsonObject) -> None:
        index, call_id = fragment.get("index"), fragment.get("id") or ""
        call = next((each for each in reversed(self._calls) if index in (None, each.index)), None)
        if call is None or (call_id and call.id and call_id != call.id):
            call = _PartialCall(index)
            self._calls.append(call)
        function = fragment.get("function") or {}
        call.id = call.id or call_id
        call.name = call.name or function.get("name") or ""
        arguments = function.get("arguments")
        if arguments is not None:
            call.arguments.append(arguments if isinstance(arguments, str) else dumps(arguments))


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
