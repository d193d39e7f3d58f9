"""Run the compiled graph on one thread, through LangGraph's sync or async methods.

Savers support one kind or the other. A driver's own methods are always async, so the facade is
written once; a sync driver's never suspend, and `run_now` runs them without a loop.
"""

from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import GraphOutput, StateSnapshot

from .._base.concurrency import run_sync
from .locking import ThreadLock

T = TypeVar("T")


@dataclass(frozen=True)
class Driver:
    graph: CompiledStateGraph[Any, Any, Any, Any]
    thread_id: str
    is_sync: bool

    @property
    def config(self) -> RunnableConfig:
        return {"configurable": {"thread_id": self.thread_id}}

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

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Hold the thread, or raise `ThreadBusy`."""
        saver: Any = self.graph.checkpointer
        if self.is_sync:
            with ThreadLock(saver, self.thread_id):
                yield
        else:
            async with ThreadLock(saver, self.thread_id):
                yield

    async def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Await a coroutine that may really suspend."""
        return run_sync(coroutine) if self.is_sync else await coroutine

    async def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        if self.is_sync:
            return getattr(self.graph, method)(*args, **kwargs)
        return await getattr(self.graph, f"a{method}")(*args, **kwargs)
