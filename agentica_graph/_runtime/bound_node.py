"""Make a LangGraph node, for `invoke` and `ainvoke` alike, from a function written once."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.types import Command

from .._base.concurrency import call_for_caller, run_sync, wants_second_argument
from .._base.errors import ConfigurationError, TurnStopped
from .._data.state import State, check_format
from .._data.usage import STAGES, Stage
from .._model.telemetry import node_span
from ..controllers.per_run import using_context
from .bindings import Bindings
from .context import NodeContext
from .updates import settle
from .visit import Visit, running

Returned = Mapping[str, Any] | Command[Any] | None
Node = Callable[..., Returned | Awaitable[Returned]]


class BoundNode(RunnableLambda[State, Any]):
    """Gives a node its context, and settles what it returns.

    It is a `RunnableLambda` because that is where LangGraph looks for a subgraph.
    """

    def __init__(
        self,
        name: str,
        function: Node,
        bindings: Bindings,
        state_keys: Callable[[], Collection[str]],
    ) -> None:
        super().__init__(self.invoke, name=name)
        self.function = function
        self._node = name
        self._stage = stage_of(name, getattr(function, "__name__", ""))
        self._takes_context = _takes_context(name, function)
        self._bindings = bindings
        self._state_keys = state_keys

    @property
    def deps(self) -> list[Runnable[Any, Any]]:
        return [subgraph] if (subgraph := getattr(self.function, "subgraph", None)) else []

    def invoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Any:
        return run_sync(self._visit(input, is_sync=True))

    async def ainvoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await self._visit(input, is_sync=False)

    async def _visit(self, state: State, *, is_sync: bool) -> Any:
        check_format(state)
        visit = Visit(self._bindings, self._node, self._stage, state)
        visit.is_sync = is_sync
        # A graph that a function or a listener runs is no part of this run.
        with using_context(visit.run_context), running(None), node_span(self._node):
            for controller in self._bindings.controllers:
                if not controller.operations:  # as when a turn is resumed in a new process
                    await controller.aopen()
            returned = await self._call(NodeContext(visit))
            command = returned if isinstance(returned, Command) else None
            update = await settle(
                visit, command.update if command else returned, self._state_keys()
            )
        visit.end(update)
        return replace(command, update=update) if command else update

    async def _call(self, ctx: NodeContext) -> Any:
        state = _copy_for_node(ctx.state, ctx)
        arguments = (state, ctx) if self._takes_context else (state,)
        try:
            return await call_for_caller(self.function, *arguments)
        except TurnStopped as stop:
            return {"problem": str(stop)}

    # LangGraph streams a node's output through these; a node has one output.
    stream = Runnable.stream
    astream = Runnable.astream
    transform = Runnable.transform
    atransform = Runnable.atransform


def stage_of(*names: str) -> Stage:
    """The stage that a node's tokens count toward: its own name's, else `call`."""
    return next((stage for name in names for stage in STAGES if stage == name), "call")


def _copy_for_node(state: State, ctx: NodeContext) -> State:
    # Copies, so a node that edits one of these and returns it is still seen to change it.
    copy: State = {**state, "stack": list(state["stack"]), "calls": deepcopy(state["calls"])}
    copy["histories"] = list(state["histories"])
    if ctx.visit.node != "receive" and "prompt" not in state:
        copy["prompt"] = ctx.prompt
    return copy


def _takes_context(name: str, function: Node) -> bool:
    signature, wants = inspect.signature(function), wants_second_argument(function, "ctx")
    try:
        signature.bind(*[None] * (1 + wants))
    except TypeError:
        raise ConfigurationError(
            f"The {name!r} node must be `fn(state)` or `fn(state, ctx)`, not `fn{signature}`."
        ) from None
    return wants
