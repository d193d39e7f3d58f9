"""One run of one node: what it was given, and what it emitted and spent."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from langgraph.runtime import get_runtime

from .._base.concurrency import running_loop
from .._base.errors import LimitReached
from .._base.jsonvalue import JsonObject
from .._calls.catalogue import Catalogue
from .._data.histories import new_entry, untold
from .._data.state import FORMAT, Counts, State
from .._data.usage import Stage, add_counts, spent_on
from .._model.exchange import Reply
from .bindings import Bindings
from .reporter import Reporter, Speech


@dataclass
class Run:
    """One run of the graph by the facade, which collects its visits.

    Attributes:
        stepping: `validate` takes one step of its subgraph at a time.
        recovering: `execute` records the calls that were started, and starts none.
    """

    stepping: bool = False
    recovering: bool = False
    visits: list["Visit"] = field(default_factory=list)


_run: ContextVar[Run | None] = ContextVar("run", default=None)


@contextmanager
def running(run: Run | None) -> Iterator[None]:
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


def new_counts() -> Counts:
    return {"format": FORMAT, "rounds": 0, "requests": 0, "tokens": 0}


class Visit:
    """A node's run. After it, `update` is what the node changed and `seconds` how long it took."""

    def __init__(self, bindings: Bindings, node: str, stage: Stage, state: State) -> None:
        self.bindings = bindings
        self.node = node
        self.stage = stage
        empty: State = {"histories": [], "stack": [], "calls": [], "need": ""}
        self.given = state
        self.state: State = {**empty, **state}
        self.state["turn"] = state.get("turn") or new_counts()
        self.update: JsonObject = {}
        self.usage: JsonObject = {}
        self.seconds = 0.0
        self.requests = 0
        self.is_sync = False
        self.inner_node: str | None = None  # the step that `validate` took, when stepping
        self.silent: set[str] = set()  # ids of histories that are old news, and get no event
        self.reporter = Reporter(bindings.listeners)
        self.loop = running_loop()
        self.run_context: Mapping[str, Any] = {}
        with suppress(RuntimeError):  # outside a graph, when a node is tested alone
            given: Any = get_runtime().context or {}
            self.run_context = given if isinstance(given, Mapping) else vars(given)
        self._started = time.perf_counter()
        run = _run.get() or Run()
        run.visits.append(self)
        self.stepping, self.recovering = run.stepping, run.recovering

    @cached_property
    def catalogue(self) -> Catalogue:
        return self.bindings.controllers.catalogue()

    @property
    def reselecting(self) -> bool:
        """Whether `call` sent the turn back to `select` for more functions."""
        return self.stage == "select" and bool(self.state["need"])

    @property
    def untold(self) -> list[JsonObject]:
        """The results that the user has not been told about."""
        return untold(self.state["histories"])

    @property
    def counts(self) -> Counts:
        """The turn's counts, with what this visit has spent."""
        counts = self.state["turn"].copy()
        counts["format"] = FORMAT
        counts["requests"] += self.requests
        counts["tokens"] += self.usage.get("aggregate", {}).get("total", 0)
        return counts

    def count_request(self) -> None:
        limits, spent = self.bindings.config.limits, self.counts
        if spent["requests"] >= limits.requests:
            raise LimitReached(f"this turn reached its limit of {limits.requests} model requests")
        if limits.tokens is not None and spent["tokens"] >= limits.tokens:
            raise LimitReached(f"this turn used up its budget of {limits.tokens} tokens")
        self.requests += 1

    def end(self, update: JsonObject) -> None:
        self.update = update
        self.seconds = time.perf_counter() - self._started


class Asking:
    """Follows one question to the model: emits its events, counts its tokens, streams its text."""

    def __init__(self, visit: Visit, *, stream: bool) -> None:
        self._visit = visit
        self._speech: Speech | None = None
        if stream and not visit.reselecting:
            event = new_entry("assistantMessage")
            if visit.stage == "describe":
                event |= {"type": "describe", "executes": visit.untold}
            self._speech = Speech(visit.reporter, event)

    @property
    def shown_as(self) -> str | None:
        return self._speech.id if self._speech and self._speech.started else None

    @property
    def wants_chunks(self) -> bool:
        return self._visit.bindings.listeners.has("response")

    async def on_request(self, event: JsonObject) -> None:
        self._visit.count_request()
        await self._visit.reporter.emit(event)

    def on_text(self, chunk: str) -> None:
        if self._speech:
            self._speech.say(chunk)

    async def on_response(self, event: JsonObject, reply: Reply) -> None:
        visit = self._visit
        spent = spent_on(visit.stage, reply.usage)
        visit.usage = add_counts(visit.usage, spent)
        if visit.bindings.shared_usage is not None:
            visit.bindings.shared_usage.add(spent)
        if self._speech and self._speech.started and reply.mark:
            self._speech.mark_cut_off(reply.mark)
        await self.__aexit__()
        await visit.reporter.emit(event)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._speech:
            await self._speech.finish()
