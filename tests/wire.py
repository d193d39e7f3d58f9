"""Real HTTP servers on loopback: a scripted Chat Completions server, and a base for others."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_openai import ChatOpenAI

from agentica_graph.testing import ScriptedReply

USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 20,
    "total_tokens": 120,
    "prompt_tokens_details": {"cached_tokens": 10},
    "completion_tokens_details": {"reasoning_tokens": 5},
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def _respond(self):
        self.raw_body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.body = json.loads(self.raw_body) if self.raw_body else None
        self.server.respond(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _respond

    def send_json(self, body, status=200, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        own = {"content-type": "application/json", "content-length": len(data)}
        for name, value in {**own, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def send_events(self, chunks):
        """Stream server-sent events. `chunks` may be a generator that waits between them."""
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            data = f"data: {chunk if isinstance(chunk, str) else json.dumps(chunk)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def serving(respond):
    """Serve `respond(handler)` on a free loopback port, and yield the URL."""
    server = _Server(("127.0.0.1", 0), Handler)
    server.respond = respond
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def delta(finish_reason=None, **fields):
    choice = {"index": 0, "delta": fields, "finish_reason": finish_reason}
    return {"id": "reply", "object": "chat.completion.chunk", "choices": [choice]}


def chunks_of(reply):
    """A scripted reply as OpenAI streams it: word by word, with arguments in pieces."""
    yield delta(role="assistant", content="")
    for word in re.findall(r"\s*\S+\s*", reply.text):
        yield delta(content=word)
    for index, (name, arguments) in enumerate(reply.calls):
        header = {"id": f"call_{index}", "type": "function"}
        yield delta(tool_calls=[{"index": index, **header, "function": {"name": name}}])
        for start in range(0, len(arguments), 16):
            piece = {"arguments": arguments[start : start + 16]}
            yield delta(tool_calls=[{"index": index, "function": piece}])
    called = reply.calls and reply.finish_reason == "stop"
    yield delta("tool_calls" if called else reply.finish_reason)
    yield {"choices": [], "usage": USAGE}
    yield "[DONE]"


def completion(content=None, tool_calls=None, finish_reason="stop", **fields):
    """A whole reply, as a server that does not stream sends it."""
    message = {"role": "assistant", "content": content, "tool_calls": tool_calls, **fields}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return 200, {"id": "reply", "object": "chat.completion", "choices": [choice], "usage": USAGE}


def completion_of(reply):
    called = [
        {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": text}}
        for index, (name, text) in enumerate(reply.calls)
    ]
    reason = "tool_calls" if called and reply.finish_reason == "stop" else reply.finish_reason
    return completion(reply.text or None, called or None, reason)


def tool_names(body):
    return [tool["function"]["name"] for tool in body.get("tools", ())]


def results_in(body):
    return [json.loads(each["content"]) for each in body["messages"] if each["role"] == "tool"]


def malformations(body):
    """What OpenAI, or a stricter server, would refuse in a request."""
    messages, waiting, seen = body["messages"], set(), set()
    roles = [message["role"] for message in messages]
    if roles[0] not in ("system", "developer") or "system" in roles[1:]:
        yield "there must be one system message, first"
    if roles[-1] not in ("user", "tool"):
        yield "the last message must be the user's or a result"
    if body.get("tools") == [] or len(set(tool_names(body))) != len(tool_names(body)):
        yield "tools must be left out, or distinct"
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield "a result has no call"
            waiting.discard(message["tool_call_id"])
            continue
        if waiting:
            yield "a call has no result"
        for call in message.get("tool_calls", ()):
            if call["id"] in seen or not re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]):
                yield "a call has a repeated id or a bad name"
            json.loads(call["function"]["arguments"])
            waiting.add(call["id"])
            seen.add(call["id"])
    if waiting:
        yield "a call has no result"


class ModelServer:
    """Answers each request from a script, and refuses a malformed one as a provider would.

    A reply is a `ScriptedReply`, an iterable of raw chunks, a `(status, body[, headers])` tuple,
    or a function of the request's body that gives one of those. After the listed replies,
    `otherwise` answers. `check` finds what is malformed.
    """

    client = ChatOpenAI

    def __init__(self, *replies, otherwise=None, check=malformations):
        self.replies, self.otherwise, self._check = list(replies), otherwise, check
        self.requests, self.headers, self.faults = [], [], []
        self._lock = threading.Lock()

    def __enter__(self):
        self._serving = serving(self._respond)
        self.url = self._serving.__enter__() + "/v1"
        return self

    def __exit__(self, error_type, *_):
        self._serving.__exit__(None, None, None)
        assert not self.faults
        assert error_type or not self.replies, "some replies were not used"

    def model(self, **settings):
        own = {"model": "scripted", "api_key": "test-key-123", "max_retries": 0}
        return self.client(base_url=self.url, **{**own, **settings})

    def _respond(self, handler):
        if handler.path.endswith("/responses") and self._check is malformations:
            handler.send_json({"error": {"message": "Not Found"}}, 404)
            return
        with self._lock:
            self.requests.append(handler.body)
            self.headers.append(handler.headers)
            reply = self.replies.pop(0) if self.replies else self.otherwise
        faults = [*self._check(handler.body), *(["no reply is left"] if reply is None else [])]
        if faults:
            self.faults += faults
            reply = (400, {"error": {"message": "; ".join(faults)}})
        if callable(reply):
            reply = reply(handler.body)
        if isinstance(reply, ScriptedReply) and not handler.body.get("stream"):
            reply = completion_of(reply)
        if isinstance(reply, tuple):
            handler.send_json(reply[1], reply[0], *reply[2:])
        else:
            handler.send_events(chunks_of(reply) if isinstance(reply, ScriptedReply) else reply)
