"""The protocol of the Responses API: items in and items out, whole or streamed."""

from dataclasses import dataclass

from tests.providers.servers.base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    REASONING_TOKENS,
    Heard,
    Provider,
    Said,
    as_events,
    as_json,
)
from tests.providers.servers.chat_completions import (
    SYSTEM_ROLES,
    callable_functions,
    decoded,
    format_of,
    functions_of,
    media_type,
    pieces,
    thought,
)
from tests.providers.servers.openai_schemas import strict_if_possible

INCOMPLETE = {"length": "max_output_tokens", "filter": "content_filter"}
USAGE = {
    "input_tokens": INPUT_TOKENS,
    "input_tokens_details": {"cached_tokens": CACHED_TOKENS, "cache_write_tokens": 0},
    "output_tokens": OUTPUT_TOKENS,
    "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}


@dataclass(frozen=True)
class Issued:
    """An item that the server sent, with the whole `output` of its reply."""

    item: dict
    output: list[dict]
    number: int
    stored: bool


def is_stored(request):
    return request.body.get("store") is not False


def input_of(request):
    """The request's own items, each with its `type`."""
    given = request.body.get("input") or []
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    return [{"type": "message" if "role" in item else "item_reference", **item} for item in items]


def item_parts(item):
    """The parts of a message or of a function's output."""
    content = item.get("output" if item["type"] == "function_call_output" else "content")
    kind = "output_text" if item.get("role") == "assistant" else "input_text"
    return [{"type": kind, "text": content}] if isinstance(content, str) else content or []


def text_of(item):
    return "".join(part.get("text") or part.get("refusal") or "" for part in item_parts(item))


def attachment_of(part):
    match part["type"]:
        case "input_image":
            return media_type(part.get("image_url"), "image/*")
        case "input_audio":
            return media_type(part.get("audio_url"), "audio/*")
        case "input_file":
            return media_type(part.get("file_data"), "application/pdf")
    return None


class Responses(Provider):
    """A host of Responses. It remembers what it sent, as the real one does."""

    # Part of every id and seal, so that one host cannot read another's.
    host = "openai"

    def __init__(self, brain, **settings):
        super().__init__(brain, **settings)
        self.issued, self.conversations = {}, {}

    def model_behind(self, request):
        return request.body["model"]

    def conversation(self, request):
        """The items that the model reads: those of the previous response, then the request's."""
        earlier = self.conversations.get(request.body.get("previous_response_id"), [])
        return earlier + [
            self.issued[item["id"]].item if item["type"] == "item_reference" else item
            for item in input_of(request)
        ]

    def origin(self, reasoning):
        """The `Issued` of a reasoning item that came back, found by its seal or else its id."""
        if seal := reasoning.get("encrypted_content"):
            issued = self.issued.values()
            return next((it for it in issued if it.item.get("encrypted_content") == seal), None)
        return self.issued.get(reasoning.get("id"))

    def hear(self, request):
        system, messages = [request.body.get("instructions")], []
        for item in self.conversation(request):
            if item.get("role") in SYSTEM_ROLES:
                system.append(text_of(item))
            elif item.get("role") == "user" or item["type"] == "function_call_output":
                attached = [kind for part in item_parts(item) if (kind := attachment_of(part))]
                messages.append(Said(item.get("role", "tool"), text_of(item), [], attached))
            elif item["type"] in ("reasoning", "message", "function_call"):
                self._hear_reply_item(item, messages)
        tools = callable_functions(request)
        for function in functions_of(request):
            if function.get("strict") is None and (tool := tools.get(function["name"])):
                tool["parameters"] = strict_if_possible(tool["parameters"])
        schema = format_of(request).get("schema")
        return Heard("\n\n".join(filter(None, system)), tools, messages, schema)

    def _hear_reply_item(self, item, messages):
        """A reply is several items: its reasoning, its text and its calls, in that order."""
        said = messages[-1] if messages and messages[-1].role == "assistant" else None
        if not said or (item["type"] != "function_call" and (said.text or said.calls)):
            messages.append(said := Said("assistant"))
        if item["type"] == "reasoning":
            said.thoughts += [origin.number] if (origin := self.origin(item)) else []
        elif item["type"] == "message":
            said.text = text_of(item)
        else:
            said.calls.append((item["name"], decoded(item["arguments"])))

    def answer(self, request, answer, number):
        output = list(self._output(request, answer, number))
        reason = INCOMPLETE.get(answer.ending)
        if reason and output and "status" in output[-1]:
            output[-1]["status"] = "incomplete"
        response = {
            "id": f"resp_{self.host}_{number}",
            "object": "response",
            "created_at": 1,
            "model": self.model_behind(request),
            "status": "incomplete" if reason else "completed",
            "error": None,
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "parallel_tool_calls": request.body.get("parallel_tool_calls", True),
            "store": is_stored(request),
            "text": {"format": {"type": "text"}, **(request.body.get("text") or {})},
            "tool_choice": request.body.get("tool_choice", "auto"),
            "tools": request.body.get("tools") or [],
            "usage": USAGE,
        }
        for item in output:
            self.issued[item["id"]] = Issued(item, output, number, is_stored(request))
        if is_stored(request):
            self.conversations[response["id"]] = self.conversation(request) + output
        if not request.body.get("stream"):
            return as_json(response)
        events = enumerate(events_of(response))
        return as_events(({**event, "sequence_number": n} for n, event in events), named=True)

    def _output(self, request, answer, number):
        tag, reasoning = f"{self.host}_{number}", request.body.get("reasoning") or {}
        if self.reasons and reasoning.get("effort") != "none":
            summary = [{"type": "summary_text", "text": thought(number)}]
            yield {
                "id": f"rs_{tag}",
                "type": "reasoning",
                "summary": summary if reasoning.get("summary") else [],
                "encrypted_content": f"gAAAAA_sealed_{tag}_whole",
            }
        if answer.text or answer.ending == "refusal":
            part = {"type": "output_text", "text": answer.text, "annotations": [], "logprobs": []}
            if answer.ending == "refusal":
                part = {"type": "refusal", "refusal": answer.text}
            yield {
                "id": f"msg_{tag}",
                "type": "message",
                "role": "assistant",
                "status": "completed",
                "phase": "commentary" if answer.calls else "final_answer",
                "content": [part],
            }
        for index, (name, arguments) in enumerate(answer.calls):
            yield {
                "id": f"fc_{tag}_{index}",
                "type": "function_call",
                "status": "completed",
                "call_id": f"call_{number}_{index}",
                "name": name,
                "arguments": arguments,
            }


def events_of(response):
    begun = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    yield {"type": "response.created", "response": response | begun}
    yield {"type": "response.in_progress", "response": response | begun}
    for index, item in enumerate(response["output"]):
        opening, inner = ITEM_STREAMS[item["type"]](item)
        yield {"type": "response.output_item.added", "output_index": index, "item": item | opening}
        for kind, fields in inner:
            place = {"output_index": index, "item_id": item["id"]}
            yield {"type": f"response.{kind}", **place, **fields}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}


def _reasoning_stream(item):
    events, place = [], {"summary_index": 0}
    for part in item["summary"]:
        events += [
            ("reasoning_summary_part.added", {**place, "part": {**part, "text": ""}}),
            *(
                ("reasoning_summary_text.delta", {**place, "delta": d})
                for d in pieces(part["text"])
            ),
            ("reasoning_summary_text.done", {**place, "text": part["text"]}),
            ("reasoning_summary_part.done", {**place, "part": part}),
        ]
    # Only the finished item has the whole seal: openai/types/responses/response_reasoning_item.py.
    return {"summary": [], "encrypted_content": item["encrypted_content"][:12]}, events


def _message_stream(item):
    [part], place = item["content"], {"content_index": 0}
    kind, key = part["type"], "refusal" if part["type"] == "refusal" else "text"
    within = place if kind == "refusal" else {**place, "logprobs": []}
    return {"status": "in_progress", "content": []}, [
        ("content_part.added", {**place, "part": {**part, key: ""}}),
        *((f"{kind}.delta", {**within, "delta": piece}) for piece in pieces(part[key])),
        (f"{kind}.done", {**within, key: part[key]}),
        ("content_part.done", {**place, "part": part}),
    ]


def _call_stream(item):
    return {"status": "in_progress", "arguments": ""}, [
        *(("function_call_arguments.delta", {"delta": each}) for each in pieces(item["arguments"])),
        ("function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}),
    ]


# For each kind of item: how it differs when it opens, and the events until it is done.
ITEM_STREAMS = {
    "reasoning": _reasoning_stream,
    "message": _message_stream,
    "function_call": _call_stream,
}
