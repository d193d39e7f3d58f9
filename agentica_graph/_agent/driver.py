"""Run the compiled graph on one thread, through LangGraph's sync or async methods.

Savers support one kind or the other. Both drivers have async methods, so the facade is written
once; the sync driver's never suspend, and `run_now` runs them without a loop.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import GraphOutput, StateSnapshot

from .._base.concurrency import run_sync
from .locking import ThreadLock

T = TypeVar("T")


class Driver(ABC):
    def __init__(self, graph: CompiledStateGraph[Any, Any, Any, Any], thread_id: str) -> None:
        self.graph = graph
        self.thread_id = thread_id
        self.config: RunnableConfig = {"configurable": {"thread_id": thread_id}}

    async def run(
        self,
        input: Any,
        context: Mapping[str, Any] | None,
        at: RunnableConfig | None = None,
        **options: Any,
    ) -> GraphOutput[Any]:
        # Each step is stored before the next begins, so a call's id outlives a crash.
        output: GraphOutput[Any] = await self._call(
            "invoke",
            input,
            at or self.config,
            context=context,
            durability="sync",
            version="v2",
            **options,
        )
        return output

    async def snapshot(self) -> StateSnapshot:
        snapshot: StateSnapshot = await self._call("get_state", self.config)
        return snapshot

    async def update(self, values: Any, as_node: str, at: RunnableConfig | None = None) -> None:
        await self._call("update_state", at or self.config, values, as_node=as_node)

    @abstractmethod
    def locked(self) -> AbstractAsyncContextManager[None]:
        """Hold the thread, or raise `ThreadBusy`."""

    @abstractmethod
    async def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Await a coroutine that may really suspend."""

    @abstractmethod
    async def _call(self, method: str, *args: Any, **kwargs: Any) -> Any: ...

    def _lock(self) -> ThreadLock:
        saver: Any = self.graph.checkpointer
        return ThreadLock(saver, self.thread_id)


class SyncDriver(Driver):
    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        with self._lock():
            yield

    async def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return run_sync(coroutine)

    async def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        return getattr(self.graph, method)(*args, **kwargs)


class AsyncDriver(Driver):
    def locked(self) -> AbstractAsyncContextManager[None]:
        return self._lock()

    async def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return await coroutine

    async def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        return await getattr(self.graph, f"a{method}")(*args, **kwargs)
