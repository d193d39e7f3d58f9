"""A loopback stand-in for a provider: it speaks the protocol, and refuses what the documents do.

The model behind it is scripted. It hears a request, and answers it, in terms that belong to no
protocol, so one conversation can be played against every provider.
"""

import json
import threading
import traceback
from dataclasses import dataclass, field
from email.message import Message
from typing import ClassVar, Literal

from tests.wire import serving

KEY = "test-key-123"
# What every reply reports, where the protocol has a field for it. As in OpenAI's counts, the input
# includes the cached tokens and the output includes the reasoning.
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS, REASONING_TOKENS = 100, 40, 20, 5


@dataclass(frozen=True)
class Answer:
    """What the model does. Each call is a name and the raw text of its arguments.

    `ending` is "length" for the token limit, "refusal" if the model declines (with `text` as its
    words, where the protocol carries them), and "filter" if the provider blocks the reply.
    """

    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    ending: Literal["complete", "length", "refusal", "filter"] = "complete"


@dataclass(frozen=True)
class Failure:
    """An error in place of an answer, in the provider's own form. A 429 asks for a short wait."""

    status: int
    message: str = "Scripted failure."


@dataclass
class Said:
    """One message. The results of parallel calls are one `tool` message each.

    Attributes:
        calls: Each `(name, arguments)`, with the arguments decoded.
        attachments: The media type of each image, sound or file.
        thoughts: The numbers of the replies whose reasoning came back intact in this message.
    """

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: list[tuple[str, dict]] = field(default_factory=list)
    attachments: list[str] = field(default_factory=list)
    thoughts: list[int] = field(default_factory=list)


@dataclass
class Heard:
    """A request as it reaches the model, without whatever the provider's server ignores.

    Attributes:
        tools: By name, each `{"description": ..., "parameters": ...}` in plain JSON Schema.
        output_schema: The JSON schema that the answer is held to, if any.
    """

    system: str
    tools: dict[str, dict]
    messages: list[Said]
    output_schema: dict | None = None


@dataclass(frozen=True)
class Request:
    path: str  # with its query
    headers: Message
    body: dict


@dataclass(frozen=True)
class Response:
    content: bytes
    content_type: str = "application/json"
    status: int = 200
    headers: dict = field(default_factory=dict)


def as_json(body, status=200, headers=None):
    return Response(json.dumps(body).encode(), status=status, headers=headers or {})


def as_events(events, named=False):
    """Server-sent events. With `named`, each is named by its `type`."""
    lines = (
        (f"event: {event['type']}\n" if named else "")
        + f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
        for event in events
    )
    return Response("".join(lines).encode(), "text/event-stream")


class Refused(Exception):
    """Raised by a rule. `fields` go into the error's body, such as `code` or `param`."""

    def __init__(self, message, status=400, **fields):
        super().__init__(message)
        self.status, self.fields = status, fields


def rule(source):
    """Mark a provider's method as a rule: it takes the request, and may raise `Refused`."""

    def marked(check):
        check.source = source
        return check

    return marked


class Provider:
    """One provider with its LangChain client. A subclass writes the protocol and the rules.

    Attributes:
        reasons: Whether the model reasons before each answer.
        requests: Every request. `heard` has those that reached the model: reply `n` answered
            `heard[n - 1]`.
        refusals: Each `(name of the rule, message)` with which a request was refused.
    """

    name: ClassVar[str]
    # What the protocol can express.
    endings: ClassVar[tuple[str, ...]] = ("length",)
    counts_cached_tokens: ClassVar[bool] = False
    counts_reasoning_tokens: ClassVar[bool] = False
    takes_reasoning_back: ClassVar[bool] = True

    def __init__(self, brain, *, reasons=False):
        """`brain(heard)` gives an `Answer` or a `Failure`."""
        self.brain, self.reasons = brain, reasons
        self.requests, self.heard, self.refusals = [], [], []
        self._crashes = []
        self._lock = threading.Lock()

    def model(self, **settings):
        """The real client, as a user would make it, pointed at `self.url`."""
        raise NotImplementedError

    def hear(self, request):
        """The `Heard` of a request that no rule has refused."""
        raise NotImplementedError

    def answer(self, request, answer, number):
        """The `Response` for reply `number`, streamed or whole as the request asks."""
        raise NotImplementedError

    def error(self, request, status, message, **fields):
        """The `Response` for an error."""
        raise NotImplementedError

    @classmethod
    def rules(cls):
        """By name, those of base classes first. A subclass drops a rule by setting it to None."""
        names = dict.fromkeys(name for kind in reversed(cls.__mro__) for name in vars(kind))
        return {name: each for name in names if hasattr(each := getattr(cls, name), "source")}

    def __enter__(self):
        self._serving = serving(self._handle)
        self.url = self._serving.__enter__()
        return self

    def __exit__(self, *_):
        self._serving.__exit__(None, None, None)
        assert not self._crashes, self._crashes[0]

    def _handle(self, handler):
        request = Request(handler.path, handler.headers, handler.body)
        try:
            with self._lock:
                response = self._respond(request)
        except Exception:
            self._crashes.append(traceback.format_exc())
            response = as_json({"error": {"message": "The test server crashed."}}, 400)
        handler.send_response(response.status)
        own = {"content-type": response.content_type, "content-length": len(response.content)}
        for name, value in {**own, **response.headers}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(response.content)

    def _respond(self, request):
        self.requests.append(request)
        for name, check in self.rules().items():
            try:
                check(self, request)
            except Refused as refusal:
                self.refusals.append((name, str(refusal)))
                return self.error(request, refusal.status, str(refusal), **refusal.fields)
        self.heard.append(self.hear(request))
        outcome = self.brain(self.heard[-1])
        if isinstance(outcome, Failure):
            return self.error(request, outcome.status, outcome.message)
        return self.answer(request, outcome, len(self.heard))
