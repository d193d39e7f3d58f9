"""Run the compiled graph on one thread, through LangGraph's sync or async methods.

Savers support one kind or the other. Both drivers have async methods, so the facade is written
once; the sync driver's never suspend, and `run_now` runs them without a loop.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import StateSnapshot

from .state import State


class Driver(ABC):
    def __init__(self, graph: CompiledStateGraph[Any, Any, Any, Any], thread_id: str) -> None:
        self.graph = graph
        self.config: RunnableConfig = {"configurable": {"thread_id": thread_id}}

    async def run(self, input: Any, context: Mapping[str, Any] | None) -> State:
        output = await self._call(
            "invoke", input, self.config, context=context, durability="sync", version="v2"
        )
        state: State = output.value
        return state

    async def snapshot(self) -> StateSnapshot:
        snapshot: StateSnapshot = await self._call("get_state", self.config)
        return snapshot

    async def seed(self, state: State) -> None:
        await self._call("update_state", self.config, state, as_node=START)

    @abstractmethod
    async def _call(self, method: str, *args: Any, **kwargs: Any) -> Any: ...


class SyncDriver(Driver):
    async def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        return getattr(self.graph, method)(*args, **kwargs)


class AsyncDriver(Driver):
    async def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        return await getattr(self.graph, f"a{method}")(*args, **kwargs)
