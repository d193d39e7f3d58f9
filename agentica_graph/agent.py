"""The facade: one conversation with the compiled graph."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver

from . import plans
from .concurrency import run_now, run_sync
from .config import Config
from .content import UserContent, to_contents
from .controllers.base import Controller
from .displayed import Displayed, DisplayedList
from .driver import AsyncDriver, Driver, SyncDriver
from .errors import ConfigurationError
from .events import EventType
from .graph import build_graph
from .histories import History, new_id, typed
from .listeners import Listener
from .model.vendor import Vendor
from .nodes.receive import check_not_empty
from .operations import Operation
from .restoring import SavedHistories, restore
from .runnable import Node
from .state import State
from .turn import Turn
from .usage import TokenUsage
from .visit import Visit, recording


class Agentica(Displayed):
    """An agent in one conversation.

    Args:
        model, controllers, config, nodes, plan: As for `build_graph`.
        histories: A saved conversation to continue: ours, or one of Agentica's.
        token_usage: JSON to start counting from, or a `TokenUsage` to count into.
        checkpointer: Where the conversation is kept. By default in memory.
        thread_id: Which of the checkpointer's conversations this is. By default a new one.
    """

    _default_plan = staticmethod(plans.agentica)

    def __init__(
        self,
        model: BaseChatModel | Vendor,
        controllers: Iterable[Controller] = (),
        *,
        config: Config | None = None,
        nodes: Mapping[str, Node | bool | None] | None = None,
        plan: plans.Plan | None = None,
        histories: SavedHistories | None = None,
        token_usage: TokenUsage | Mapping[str, Any] | None = None,
        checkpointer: BaseCheckpointSaver[Any] | None = None,
        thread_id: str | None = None,
    ) -> None:
        builder = build_graph(
            model, controllers, config=config, nodes=nodes, plan=plan or self._default_plan
        )
        self.graph = builder.compile(InMemorySaver() if checkpointer is None else checkpointer)
        self.config = builder.config
        self.thread_id = new_id() if thread_id is None else str(thread_id)
        self._bindings = builder.bindings
        self._sync = SyncDriver(self.graph, self.thread_id)
        self._async = AsyncDriver(self.graph, self.thread_id)
        self._start: State = {} if histories is None else restore(histories)
        if isinstance(token_usage, TokenUsage):
            self._bindings.shared_usage = token_usage
        elif token_usage is not None:
            self._start["token_usage"] = TokenUsage.from_json(token_usage).to_json()
        self._last_seen: State = {}

    def conversate(self, prompt: UserContent, *, context: Mapping[str, Any] | None = None) -> Turn:
        """Send a message, and return what it led to. `context` holds this run's own values."""
        return run_now(self._conversate(self._sync, prompt, context))

    async def aconversate(
        self, prompt: UserContent, *, context: Mapping[str, Any] | None = None
    ) -> Turn:
        return await self._conversate(self._async, prompt, context)

    def on(self, type: EventType, listener: Listener) -> Self:
        """Call `listener(event)`, sync or async, for every event of this type."""
        self._bindings.listeners.add(type, listener)
        return self

    def off(self, type: EventType, listener: Listener) -> Self:
        self._bindings.listeners.remove(type, listener)
        return self

    @property
    def operations(self) -> Sequence[Operation]:
        return DisplayedList(self._bindings.controllers.catalogue().operations)

    @property
    def state(self) -> State:
        """The plain state. With an async saver, on its loop, it is the last that was seen."""
        try:
            return run_now(self._read_state(self._sync))
        except asyncio.InvalidStateError:
            return self._whole(self._last_seen)

    async def aget_state(self) -> State:
        return await self._read_state(self._async)

    @property
    def histories(self) -> list[History]:
        return DisplayedList(typed(self.state["histories"]))

    @property
    def token_usage(self) -> TokenUsage:
        return self._bindings.shared_usage or TokenUsage.from_json(self.state["token_usage"])

    async def aclose(self) -> None:
        """End the controllers' connections and child processes."""
        for controller in self._bindings.controllers:
            await controller.aclose()

    def close(self) -> None:
        run_sync(self.aclose())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.operations)} operations>"

    async def _conversate(
        self, driver: Driver, prompt: UserContent, context: Mapping[str, Any] | None
    ) -> Turn:
        contents = to_contents(prompt)
        check_not_empty(contents)
        await self._store_start(driver)
        visits: list[Visit] = []
        with recording(visits):
            self._last_seen = await driver.run({"prompt": contents}, context)
        start = len(visits[0].state["histories"]) if visits else 0
        return Turn(typed(self._last_seen["histories"], start), visits, self.graph)

    async def _store_start(self, driver: Driver) -> None:
        """Write `histories=` and `token_usage=` to the thread, before its first turn."""
        if not any(self._start.values()):
            return
        if (await driver.snapshot()).values.get("histories"):
            raise ConfigurationError(
                f"Thread {self.thread_id!r} already holds a conversation. To continue it, leave "
                "out `histories` and `token_usage`; to start from those, use a new `thread_id`."
            )
        await driver.seed(self._start)
        self._start = {}

    async def _read_state(self, driver: Driver) -> State:
        stored: Any = (await driver.snapshot()).values
        self._last_seen = stored
        return self._whole(self._last_seen)

    def _whole(self, stored: State) -> State:
        state: State = {"histories": [], "stack": [], "ready": False, "calls": []}
        state.update(stored)
        if not state["histories"]:
            state.update(self._start)
        state["token_usage"] = state.get("token_usage") or TokenUsage().to_json()
        return state


class MicroAgentica(Agentica):
    """The two-request mode: every function is offered at once, with no selection and no stack."""

    _default_plan = staticmethod(plans.micro)
