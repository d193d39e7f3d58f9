"""The facade: one conversation with the compiled graph."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver

from .. import plans
from .._base.concurrency import run_now, run_sync
from .._base.displayed import Displayed, DisplayedList
from .._base.errors import ConfigurationError
from .._calls.approval import Decisions, PendingCall
from .._data.config import Config
from .._data.content import UserContent
from .._data.events import EventType
from .._data.histories import History, short_id, typed
from .._data.operations import Operation
from .._data.restoring import SavedHistories, restore
from .._data.state import State
from .._data.usage import TokenUsage
from .._model.models import ChatModel
from .._model.vendor import Vendor
from .._runtime.bound_node import Node
from .._runtime.listeners import Listener
from ..controllers.base import Controller
from .build_graph import build_graph
from .conversation import Context, Conversation, checked_input
from .driver import AsyncDriver, SyncDriver
from .steps import Stepping, Steps
from .turn import Turn

if TYPE_CHECKING:
    from ..display import Drawing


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
        model: ChatModel | Vendor | str,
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
        self.thread_id = short_id() if thread_id is None else str(thread_id)
        self._bindings = builder.bindings
        self._sync = SyncDriver(self.graph, self.thread_id)
        self._async = AsyncDriver(self.graph, self.thread_id)
        start: State = {} if histories is None else restore(histories)
        if isinstance(token_usage, TokenUsage):
            self._bindings.shared_usage = token_usage
        elif token_usage is not None:
            start["token_usage"] = TokenUsage.from_json(token_usage).to_json()
        self._conversation = Conversation(start, self._bindings)

    def conversate(self, prompt: UserContent, *, context: Context = None) -> Turn:
        """Send a message, and return what it led to. `context` holds this run's own values."""
        return run_now(self._conversation.send(self._sync, prompt, context))

    async def aconversate(self, prompt: UserContent, *, context: Context = None) -> Turn:
        return await self._conversation.send(self._async, prompt, context)

    def resume(self, approve: Decisions | None = None, *, context: Context = None) -> Turn:
        """Go on with a turn that was paused, or that a crash or an error cut short.

        Args:
            approve: True or False for every pending call, or a decision for each by its id: True,
                False, a reason for refusing, or a dict of arguments to run it with.
        """
        return run_now(self._conversation.resume(self._sync, approve, context))

    async def aresume(self, approve: Decisions | None = None, *, context: Context = None) -> Turn:
        return await self._conversation.resume(self._async, approve, context)

    def steps(self, prompt: UserContent, *, context: Context = None) -> Steps:
        """The turn one node at a time, for `for` or `async for`."""
        stepping = Stepping(self._conversation, self._sync, self._async, self._bindings, context)
        return Steps(stepping, checked_input(prompt, self._bindings))

    asteps = steps

    def draw(self, *, xray: bool = False) -> "Drawing":
        """The graph as a picture. With `xray`, the validation subgraph is shown open."""
        return self.graph.draw(xray=xray)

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
        self._look()
        return self._conversation.state

    async def aget_state(self) -> State:
        await self._conversation.look(self._async)
        return self._conversation.state

    @property
    def pending(self) -> list[PendingCall]:
        """The calls that wait for approval."""
        self._look()
        return self._conversation.pending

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

    def _look(self) -> None:
        try:
            run_now(self._conversation.look(self._sync))
        except asyncio.InvalidStateError:  # an async saver, on its own loop
            if not self._conversation.is_seen:
                raise ConfigurationError(
                    "With an async checkpointer, call `await agent.aget_state()` first."
                ) from None


class MicroAgentica(Agentica):
    """The two-request mode: every function is offered at once, with no selection and no stack."""

    _default_plan = staticmethod(plans.micro)
