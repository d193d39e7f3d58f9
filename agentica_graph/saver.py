"""Reach the checkpointer from inside a node.

This is the only use of `CONFIG_KEY_CHECKPOINTER`, which LangGraph 2 is to remove.
"""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.constants import CONFIG_KEY_CHECKPOINTER


class _Forgetful(BaseCheckpointSaver[int]):
    async def aget_tuple(self, config: RunnableConfig) -> None:
        return None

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
