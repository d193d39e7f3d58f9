"""Send a node's events everywhere they are wanted: listeners, LangGraph's streams, the turn."""

import asyncio
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessageChunk
from langgraph.config import get_config, get_stream_writer
from langgraph.graph.message import push_message

from .._base.jsonvalue import JsonObject
from .._data.content import text_of
from .._data.events import TextStream
from .._data.histories import Entry
from .listeners import Listeners


class Reporter:
    """The events of one visit to a node."""

    def __init__(self, listeners: Listeners) -> None:
        self.listeners = listeners
        self.events: list[JsonObject] = []
        self.spoken: dict[str, JsonObject] = {}
        self.has_callbacks = False
        self._write: Any = None
        with suppress(RuntimeError):  # outside a graph, when a node is tested alone
            self._write = get_stream_writer()
            self.has_callbacks = bool(getattr(get_config()["callbacks"], "handlers", None))

    async def emit(self, event: JsonObject) -> Entry | None:
        """Emit a whole event. Returns it as its listeners left it, if it has any."""
        if event["type"] in ("assistantMessage", "describe"):
            speech = Speech(self, event)
            await speech.finish(event["text"])
            return None
        self.record(event)
        delivered = await self.listeners.deliver(event)
        if event["type"] == "userMessage":
            stream = TextStream()
            stream.write(text_of(event["contents"]), last=True)
            await asyncio.gather(*self.listeners.start_reading(event, stream))
        return delivered

    def record(self, event: JsonObject) -> None:
        self.events.append(event)
        if self._write:
            self._write(event)


class Speech:
    """One message to the user. Nothing is emitted until it has more than white space."""

    def __init__(self, reporter: Reporter, event: JsonObject) -> None:
        self.id: str = event["id"]
        self._reporter = reporter
        self._event = event
        self._stream = TextStream()
        self._readers: list[asyncio.Task[None]] = []

    @property
    def started(self) -> bool:
        return bool(self._stream.chunks)

    def say(self, chunk: str, *, last: bool = False) -> None:
        started = self.started
        if not started:
            chunk = chunk.lstrip()
            if not chunk:
                return
        self._stream.write(chunk, last=last)
        if not started:
            self._readers = self._reporter.listeners.start_reading(self._event, self._stream)
        if chunk and self._reporter.has_callbacks:
            # Requests are hidden from LangGraph's `messages` stream; only this text enters it.
            push_message(AIMessageChunk(content=chunk, id=self.id), state_key=None)

    def mark_cut_off(self, mark: str) -> None:
        self._event = {**self._event, "cut_off": True}
        self.say(mark)

    async def finish(self, chunk: str = "") -> None:
        """End the message, and wait for its listeners so that events stay in order."""
        if self._stream.done:
            return
        self.say(chunk, last=True)
        if self.started:
            event = {**self._event, "text": "".join(self._stream.chunks), "done": True}
            self._reporter.spoken[self.id] = event
            self._reporter.record(event)
            await asyncio.gather(*self._readers)
