"""Reach the checkpointer from inside a node.

This is the only use of `CONFIG_KEY_CHECKPOINTER`, which LangGraph 2 is to remove.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER


def current_saver() -> tuple[BaseCheckpointSaver[Any], str] | None:
    """The checkpointer and the thread of the running graph, if it has them."""
    with suppress(RuntimeError):  # outside a graph, when a node is tested alone
        settings = get_config()["configurable"]
        if saver := settings.get(CONFIG_KEY_CHECKPOINTER):
            return saver, settings["thread_id"]
    return None


class _Forgetful(BaseCheckpointSaver[int]):
    async def aget_tuple(self, config: RunnableConfig) -> None:
        return None

    async def alist(self, *_: Any, **__: Any) -> AsyncIterator[CheckpointTuple]:
        nothing: tuple[CheckpointTuple, ...] = ()
        for checkpoint in nothing:  # a replay from an old checkpoint looks for the subgraph's
            yield checkpoint

    async def aput(self, config: RunnableConfig, *_: Any, **__: Any) -> RunnableConfig:
        return config

    async def aput_writes(self, *_: Any, **__: Any) -> None:
        return None


_FORGETFUL = _Forgetful()


def unsaved() -> RunnableConfig:
    """The config of a subgraph run that leaves no checkpoints.

    `compile(checkpointer=False)` would hide the subgraph from `xray`, and fails under
    `durability="sync"`.
    """
    return {"configurable": {CONFIG_KEY_CHECKPOINTER: _FORGETFUL}}
