"""Deliver events to the functions that listen for them."""

import asyncio
import copy
import inspect
import logging
from collections.abc import Callable
from typing import Any, get_args

from .._base.concurrency import call_for_caller, has_waiting_caller
from .._base.errors import ConfigurationError
from .._base.jsonvalue import JsonObject
from .._data.events import EVENT_CLASSES, DescribeEvent, EventType, TextEvent, TextStream
from .._data.histories import Entry

Listener = Callable[[Any], object]

logger = logging.getLogger("agentica_graph")

_ROLES = {"userMessage": "user", "assistantMessage": "assistant"}


class Listeners:
    def __init__(self) -> None:
        self._by_type: dict[str, tuple[Listener, ...]] = dict.fromkeys(get_args(EventType), ())

    def add(self, type: EventType, listener: Listener) -> None:
        if not callable(listener):
            raise ConfigurationError(f"A listener is a function of the event, not {listener!r}.")
        if listener not in self._of(type):
            self._by_type[type] += (listener,)

    def remove(self, type: EventType, listener: Listener) -> None:
        self._by_type[type] = tuple(each for each in self._of(type) if each != listener)

    def has(self, type: EventType) -> bool:
        return bool(self._by_type[type])

    async def deliver(self, event: JsonObject) -> Entry | None:
        """Call the listeners in order. Returns the event as they left it, if there are any."""
        listeners = self._by_type[event["type"]]
        if not listeners:
            return None
        # A copy, so that a listener cannot rewrite the state by accident.
        typed = EVENT_CLASSES[event["type"]].model_validate(copy.deepcopy(event))
        for listener in listeners:
            await _call(listener, typed, may_block=has_waiting_caller())
        return typed

    def start_reading(self, event: JsonObject, stream: TextStream) -> list[asyncio.Task[None]]:
        """Start the listeners of a message, which read it while it is being written."""
        kind = event["type"]
        calls: list[tuple[Listener, TextEvent]] = []
        if kind != "userMessage" and (listeners := self._by_type[kind]):
            event_class = DescribeEvent if kind == "describe" else TextEvent
            typed = event_class.of(copy.deepcopy(event), stream)
            calls += [(listener, typed) for listener in listeners]
        if kind in _ROLES and (listeners := self._by_type["text"]):
            header = {"id": event["id"], "created_at": event["created_at"]}
            typed = TextEvent.of({"type": "text", **header, "role": _ROLES[kind]}, stream)
            calls += [(listener, typed) for listener in listeners]
        may_block = not stream.done or has_waiting_caller()
        return [asyncio.create_task(_call(*call, may_block=may_block)) for call in calls]

    def _of(self, type: str) -> tuple[Listener, ...]:
        if type not in self._by_type:
            raise ConfigurationError(
                f"There is no {type!r} event. Choose from {', '.join(self._by_type)}."
            )
        return self._by_type[type]


async def _call(listener: Listener, event: Entry, *, may_block: bool) -> None:
    try:
        if may_block:
            await call_for_caller(listener, event)
        elif inspect.isawaitable(outcome := listener(event)):
            await outcome
    except Exception:
        logger.exception("A listener for %r events failed", event.type)
