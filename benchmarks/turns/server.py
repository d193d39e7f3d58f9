"""A Chat Completions server on loopback. It prints its port, and ends when its input closes.

POST /CLIENT/SCRIPT/NUMBER/chat/completions   the task after NUMBER ms, or the purchase with
                                              that much foresight
GET  /CLIENT                                  that client's requests since it last asked
"""

import asyncio
import bisect
import itertools
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import script, workload
from .script import Body, Reply

_ARGUMENT_CHUNK = 32
_USAGE = {"prompt_tokens": 100, "completion_tokens": 100, "total_tokens": 200}


class Server:
    def __init__(self) -> None:
        self._ids = itertools.count()
        self._requests: dict[str, list[tuple[str, bytes]]] = defaultdict(list)
        self._previous: dict[str, dict[str, str]] = defaultdict(dict)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                length = re.search(r"(?im)^content-length: *(\d+)", head)
                raw = await reader.readexactly(int(length[1]) if length else 0)
                writer.write(await self._respond(head.split()[1], raw))
                await writer.drain()
        writer.close()

    async def _respond(self, path: str, raw: bytes) -> bytes:
        client, *route = path.strip("/").split("/")
        if not route:
            requests = self._requests.pop(client, [])
            return _json("200 OK", [self._summary(client, *each) for each in requests])
        body, number = json.loads(raw), int(route[1])
        try:
            if not body.get("stream"):
                raise script.Refused("Every request must ask for a stream.")
            if route[0] == "purchase":
                reply = script.reply_to_purchase(body, foresight=number)
            else:
                reply = script.reply_to_task(body)
                await asyncio.sleep(number / 1000)
        except script.Refused as refusal:
            return _json("400 Bad Request", {"error": {"message": str(refusal)}})
        self._requests[client].append((reply.stage, raw))
        return _stream(self._chunks(reply, body))

    def _summary(self, client: str, stage: str, raw: bytes) -> Body:
        prompt, previous = script.prompt_of(json.loads(raw)), self._previous[client]
        shared = {name: shared_start(prompt, earlier) for name, earlier in previous.items()}
        previous[stage] = prompt
        return {
            "stage": stage,
            "bytes": len(raw),
            "turns": len(workload.references_in(prompt)),
            "repeated": shared.get(stage, 0) / len(prompt),
            "new": len(prompt) - max(shared.values(), default=0),
        }

    def _chunks(self, reply: Reply, body: Body) -> Iterator[Body]:
        header = {
            "id": f"chatcmpl-{next(self._ids)}",
            "object": "chat.completion.chunk",
            "created": 1_800_000_000,
            "model": body["model"],
        }

        def chunk(finish_reason: str | None = None, **delta: Any) -> Body:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return {**header, "choices": [choice]}

        yield chunk(role="assistant", content="")
        for text in reply.chunks:
            yield chunk(content=text)
        for index, (name, arguments) in enumerate(reply.calls):
            call = {"index": index, "id": f"call_{next(self._ids):024}", "type": "function"}
            yield chunk(tool_calls=[{**call, "function": {"name": name, "arguments": ""}}])
            text = json.dumps(arguments)
            for start in range(0, len(text), _ARGUMENT_CHUNK):
                piece = {"arguments": text[start : start + _ARGUMENT_CHUNK]}
                yield chunk(tool_calls=[{"index": index, "function": piece}])
        yield chunk("tool_calls" if reply.calls else "stop")
        if body.get("stream_options", {}).get("include_usage"):
            yield {**header, "choices": [], "usage": _USAGE}


def shared_start(one: str, other: str) -> int:
    """The length of the common prefix."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect.bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _json(status: str, value: object) -> bytes:
    text = json.dumps(value)
    headers = f"content-type: application/json\r\ncontent-length: {len(text)}"
    return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}".encode()


def _stream(chunks: Iterator[Body]) -> bytes:
    """One write, so that the number of reads does not depend on who is scheduled when."""
    events = (f"data: {each}\n\n" for each in [*map(json.dumps, chunks), "[DONE]"])
    framed = "".join(f"{len(event):x}\r\n{event}\r\n" for event in events)
    headers = "content-type: text/event-stream\r\ntransfer-encoding: chunked"
    return f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{framed}0\r\n\r\n".encode()


async def main() -> None:
    listener = await asyncio.start_server(Server().serve, "127.0.0.1", 0, backlog=4096)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    listener.close()


if __name__ == "__main__":
    asyncio.run(main())
